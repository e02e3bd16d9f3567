package gaugebox

import (
	"bytes"

	"example.com/plugin/bindings"
)

type (
	DirEntry = bindings.DirEntry
	FileInfo = bindings.FileInfo
	FilePart = bindings.FilePart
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
