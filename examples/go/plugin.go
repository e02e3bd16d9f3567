package main

import (
	"bytes"

	"example.com/plugin/gaugebox"
)

type Config struct{ Path, Match string }
type State struct{ Offset, Matches int } // It outlives restarts.

func collect(_ gaugebox.Call, config Config, state *State, report *gaugebox.Report) error {
	record := report.Record(gaugebox.Labels{"path": config.Path})
	if log, err := gaugebox.ReadFile(config.Path); err != nil {
		report.Warn(err)
	} else {
		if len(log) < state.Offset { // It was rotated.
			state.Offset = 0
		}
		end := state.Offset + bytes.LastIndexByte(log[state.Offset:], '\n') + 1
		for line := range bytes.Lines(log[state.Offset:end]) {
			if bytes.Contains(line[:len(line)-1], []byte(config.Match)) {
				state.Matches++
			}
		}
		state.Offset = end
		record.Gauge("logcount_file_size_bytes", "Size of the log.", float64(len(log)))
	}
	record.Counter("logcount_matches_total", "Lines that held the text.", float64(state.Matches))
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
