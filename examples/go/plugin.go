package main

import (
	"bytes"

	"example.com/plugin/gaugebox"
)

type Config struct{ Path, Match string }

// State outlives restarts.
type State struct {
	gaugebox.Position
	Matches int
}

func collect(_ gaugebox.Call, config Config, state *State, report *gaugebox.Report) error {
	match := []byte(config.Match)
	log, err := gaugebox.Tail(config.Path, &state.Position, func(line []byte) {
		if bytes.Contains(line, match) {
			state.Matches++
		}
	})
	record := report.Record(gaugebox.Labels{"path": config.Path})
	if err != nil {
		report.Warn(err)
	} else {
		record.Gauge("logcount_file_size_bytes", "Size of the log.", log.SizeBytes)
	}
	// A count of 0 is true only of a log that was read to its end.
	if matches := float64(state.Matches); matches > 0 || (err == nil && log.UnreadBytes == 0) {
		record.Counter("logcount_matches_total", "Lines that held the text.", matches)
	}
	return nil
}

func init() {
	gaugebox.Export(gaugebox.Plugin[Config, State]{
		Name: "logcount", Version: "0.1.0", Collect: collect,
		Description: "Counts the lines of a log that hold some text",
		Config:      Config{Path: "/var/log/syslog", Match: "ERROR"},
	})
}

func main() {} // Go requires it, but it never runs.
