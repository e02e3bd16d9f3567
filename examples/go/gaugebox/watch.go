package gaugebox

import "example.com/plugin/bindings"

type (
	Watch            = bindings.Watch
	WatchedDirectory = bindings.WatchedDirectory
	LastReading      = bindings.LastReading
)

// RemovedDirectory is what the host last knew of a directory that it followed.
type RemovedDirectory struct {
	// Path is what follows the watch's root.
	Path string
	// Inode is 0 if it was gone before the host could look.
	Inode uint64
	// Both are in seconds since 1970. AppearedAt is 0 if the host did not see it appear.
	AppearedAt, RemovedAt float64
	// Readings has one for each of its signals and files that was ever read.
	Readings []LastReading
}

// WatchDirectories has the host follow directories between calls, and gives those that have been
// removed, oldest first. Call it once in each Collect, after looking at which directories there
// are.
func WatchDirectories(watch Watch) ([]RemovedDirectory, error) {
	repaired := Watch{
		Root:       valid(watch.Root),
		Parents:    allValid(watch.Parents),
		Signals:    allValid(watch.Signals),
		Files:      allValid(watch.Files),
		CallsEarly: watch.CallsEarly,
	}
	for _, named := range watch.Directories {
		named.Path, named.MoreFiles = valid(named.Path), allValid(named.MoreFiles)
		repaired.Directories = append(repaired.Directories, named)
	}
	given, err := unwrap(watch.Root, bindings.WatchDirectories(repaired))
	var removed []RemovedDirectory
	for _, raw := range given {
		removed = append(removed, RemovedDirectory{
			raw.Path, raw.Inode, raw.AppearedAt.SomeOr(0), raw.RemovedAt, raw.Readings,
		})
	}
	return removed, err
}

func allValid(paths []string) (repaired []string) {
	for _, path := range paths {
		repaired = append(repaired, valid(path))
	}
	return repaired
}
