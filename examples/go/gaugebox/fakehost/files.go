//go:build !wasm

package fakehost

import (
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/plugin/bindings"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

var notFound = bindings.MakeIoErrorNotFound()

type file struct {
	text  string
	inode uint64
}

// WriteFile replaces a file's text, or makes the file.
func (h *Host) WriteFile(path, text string) { h.open(path).text = text }

// AppendFile adds to a file's text, or makes the file.
func (h *Host) AppendFile(path, text string) { h.open(path).text += text }

// Rename moves a file, as a rotation does.
func (h *Host) Rename(from, to string) {
	h.t.Helper()
	moved, found := h.files[from]
	if !found {
		h.t.Fatalf("there is no %s to rename", from)
	}
	h.Remove(from)
	h.files[to] = moved
}

// Remove deletes a file.
func (h *Host) Remove(path string) { delete(h.files, path) }

func (h *Host) open(path string) *file {
	if h.files[path] == nil {
		h.lastInode++
		h.files[path] = &file{inode: h.lastInode}
	}
	return h.files[path]
}

func (c calls) ReadFiles(paths []string) (results []wit.Result[[]byte, bindings.IoError]) {
	for _, path := range paths {
		contents := func(file *file) []byte { return []byte(file.text) }
		results = append(results, answer(c, c.files, path, notFound, contents))
	}
	return results
}

func (c calls) ReadLinks(paths []string) (results []wit.Result[string, bindings.IoError]) {
	for _, path := range paths {
		results = append(results, answer(c, c.Links, path, notFound, same))
	}
	return results
}

func (c calls) ReadPart(
	path string, offset uint64, mostBytes uint32,
) wit.Result[bindings.FilePart, bindings.IoError] {
	return answer(c, c.files, path, notFound, func(file *file) bindings.FilePart {
		size := uint64(len(file.text))
		part := file.text[min(offset, size):min(offset+uint64(mostBytes), size)]
		return bindings.FilePart{Bytes: []byte(part), SizeBytes: float64(size), Inode: file.inode}
	})
}

// ReadLines starts a new or shorter file from 0. Unlike the real host, it does not first finish the
// file that was rotated away.
func (c calls) ReadLines(
	path string, start bindings.Position,
) wit.Result[bindings.Lines, bindings.IoError] {
	return answer(c, c.files, path, notFound, func(file *file) bindings.Lines {
		mark, size := strconv.FormatUint(file.inode, 10), uint64(len(file.text))
		if start.Mark != "" && start.Mark != mark || start.Offset > size {
			start.Offset = 0
		}
		rest := file.text[start.Offset:]
		lines := rest[:strings.LastIndexByte(rest, '\n')+1]
		next := bindings.Position{Offset: start.Offset + uint64(len(lines)), Mark: mark}
		return bindings.Lines{Bytes: []byte(lines), Next: next, SizeBytes: float64(size)}
	})
}

func (c calls) ReadInDirectories(
	directories, files []string,
) wit.Result[bindings.JoinedFiles, bindings.IoError] {
	var paths []string
	for _, directory := range directories {
		for _, file := range files {
			paths = append(paths, strings.Replace(file, "{}", directory, 1))
		}
	}
	var joined bindings.JoinedFiles
	for _, content := range c.ReadFiles(paths) {
		if content.IsErr() {
			joined.Lengths = append(joined.Lengths, wit.Err[uint32](content.Err()))
			continue
		}
		joined.Bytes = append(joined.Bytes, content.Ok()...)
		length := uint32(len(content.Ok()))
		joined.Lengths = append(joined.Lengths, wit.Ok[uint32, bindings.IoError](length))
	}
	return wit.Ok[bindings.JoinedFiles, bindings.IoError](joined)
}

func (c calls) DirectoriesChanged(paths []string) bool {
	before := c.listings
	c.listings = map[string][]bindings.DirEntry{}
	for _, path := range paths {
		entries := c.ListDir(path)
		if entries.IsErr() {
			c.listings = nil
			return true
		}
		c.listings[path] = entries.Ok()
	}
	return before == nil || !maps.EqualFunc(before, c.listings, slices.Equal)
}

func (c calls) WatchDirectories(
	watch bindings.Watch,
) wit.Result[[]bindings.RemovedDirectory, bindings.IoError] {
	if fault, found := c.Faults[watch.Root]; found {
		return wit.Err[[]bindings.RemovedDirectory](fault)
	}
	var given []bindings.RemovedDirectory
	for _, removed := range c.RemovedDirectories {
		appearedAt := wit.None[float64]()
		if removed.AppearedAt != 0 {
			appearedAt = wit.Some(removed.AppearedAt)
		}
		given = append(given, bindings.RemovedDirectory{
			Path: removed.Path, Inode: removed.Inode, Readings: removed.Readings,
			AppearedAt: appearedAt, RemovedAt: removed.RemovedAt,
		})
	}
	c.RemovedDirectories = nil
	return ok(given)
}

func (c calls) StatFiles(
	paths []string,
) (results []wit.Result[bindings.FileInfo, bindings.IoError]) {
	tree := c.tree()
	for _, path := range paths {
		results = append(results, answer(c, tree, path, notFound, same))
	}
	return results
}

func (c calls) ListDir(directory string) wit.Result[[]bindings.DirEntry, bindings.IoError] {
	tree, directory := c.tree(), path.Clean(directory)
	var entries []bindings.DirEntry
	for _, child := range slices.Sorted(maps.Keys(tree)) {
		if child != directory && path.Dir(child) == directory {
			entry := bindings.DirEntry{Name: path.Base(child), IsDir: tree[child].IsDir}
			if file, found := c.files[child]; found {
				entry.Inode = file.inode
			}
			entries = append(entries, entry)
		}
	}
	list := func(bindings.FileInfo) []bindings.DirEntry { return entries }
	return answer(c, tree, directory, notFound, list)
}

// tree describes every file and link, and the directories that lead to them.
func (c calls) tree() map[string]bindings.FileInfo {
	tree := map[string]bindings.FileInfo{}
	for name := range c.Links {
		tree[name] = bindings.FileInfo{Links: 1}
	}
	for name, file := range c.files {
		tree[name] = bindings.FileInfo{SizeBytes: float64(len(file.text)), Links: 1}
	}
	for _, name := range slices.Collect(maps.Keys(tree)) {
		for name != path.Dir(name) {
			name = path.Dir(name)
			tree[name] = bindings.FileInfo{IsDir: true}
		}
	}
	return tree
}

func (c calls) GetDiskUsage(mountPoint string) wit.Result[bindings.DiskUsage, bindings.IoError] {
	return answer(c, c.Disks, mountPoint, notFound, same)
}

func (c calls) GetDiskUsages(
	mountPoints []string,
) (results []wit.Result[bindings.DiskUsage, bindings.IoError]) {
	for _, mountPoint := range mountPoints {
		results = append(results, c.GetDiskUsage(mountPoint))
	}
	return results
}
