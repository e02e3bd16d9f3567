package gaugebox

import (
	"bytes"
	"strings"

	"example.com/plugin/bindings"
)

type (
	DirEntry  = bindings.DirEntry
	DiskUsage = bindings.DiskUsage
	FileInfo  = bindings.FileInfo
	FilePart  = bindings.FilePart
	// Position is how far a log has been read. Embed it in the state, beside what was counted.
	Position = bindings.Position
)

// ReadFile reads a whole file. Paths are absolute, and must be granted in allow.read.
func ReadFile(path string) ([]byte, error) {
	return unwrap(path, bindings.ReadFiles([]string{valid(path)})[0])
}

// ListDir lists, in name order, those entries that are granted or lead to granted files.
func ListDir(path string) ([]DirEntry, error) { return unwrap(path, bindings.ListDir(valid(path))) }

// Stat describes a file or a directory.
func Stat(path string) (FileInfo, error) {
	return unwrap(path, bindings.StatFiles([]string{valid(path)})[0])
}

// ReadPart reads mostBytes from offset on, or fewer at the end of the file.
func ReadPart(path string, offset uint64, mostBytes uint32) (FilePart, error) {
	return unwrap(path, bindings.ReadPart(valid(path), offset, mostBytes))
}

// ReadLink gives the target of a symbolic link. Only the link need be granted.
func ReadLink(path string) (string, error) {
	return unwrap(path, bindings.ReadLinks([]string{valid(path)})[0])
}

// Result is the outcome of one item in a batch.
type Result[T any] struct {
	Value T
	Err   error
}

// GetDiskUsages gives a result for each mount point. One that hangs costs only its own. It needs
// allow.disk-usage or allow.read.
func GetDiskUsages(mountPoints []string) []Result[DiskUsage] {
	results := make([]Result[DiskUsage], len(mountPoints))
	for i, usage := range bindings.GetDiskUsages(allValid(mountPoints)) {
		results[i].Value, results[i].Err = unwrap(mountPoints[i], usage)
	}
	return results
}

// DirectoriesChanged tells whether an entry may have come, gone or been replaced in any of these
// directories since this instance last asked. Ask first, and list them if it is true. It is true if
// other paths were given then, and whenever the host cannot tell. Only a directory's parent tells
// that it has been replaced, so give that too.
func DirectoriesChanged(paths []string) bool { return bindings.DirectoriesChanged(allValid(paths)) }

// ReadInDirectories reads the same files in each directory, and gives results[directory][file]. In
// each file's path the first {} stands for a directory. The call as a whole fails only if the batch
// is too large. The contents share their memory, so clone any that you keep.
func ReadInDirectories(directories, files []string) ([][]Result[[]byte], error) {
	raw := bindings.ReadInDirectories(allValid(directories), allValid(files))
	joined, err := unwrap("files in many directories", raw)
	if err != nil {
		return nil, err
	}
	results, rest := make([][]Result[[]byte], len(directories)), joined.Bytes
	for i, directory := range directories {
		results[i] = make([]Result[[]byte], len(files))
		for j, file := range files {
			if length := joined.Lengths[i*len(files)+j]; length.IsOk() {
				end := length.Ok()
				results[i][j].Value, rest = rest[:end:end], rest[end:]
			} else {
				_, results[i][j].Err = unwrap(strings.Replace(file, "{}", directory, 1), length)
			}
		}
	}
	return results, nil
}

// LogInfo describes a log as [Tail] left it.
type LogInfo struct {
	SizeBytes float64
	// UnreadBytes is above 0 if time ran short. The next call reads on.
	UnreadBytes float64
}

// Tail gives onLine each new line of a log, without its line end, and follows rotations. Even after
// an error, position is just past the last line that onLine got. A line shares the memory of a
// whole batch, so clone one that you keep.
func Tail(path string, position *Position, onLine func(line []byte)) (LogInfo, error) {
	for {
		batch, err := unwrap(path, bindings.ReadLines(valid(path), *position))
		if err != nil {
			return LogInfo{}, err
		}
		for line := range bytes.Lines(batch.Bytes) {
			onLine(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))
		}
		*position = batch.Next
		if !batch.HasMore {
			return LogInfo{batch.SizeBytes, batch.UnreadBytes}, nil
		}
	}
}
