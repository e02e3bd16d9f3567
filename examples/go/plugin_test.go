package main

import (
	"testing"

	"example.com/plugin/gaugebox"
	"example.com/plugin/gaugebox/fakehost"
)

const testConfig = `{"path": "/app.log"}`

var testLabels = gaugebox.Labels{"path": "/app.log"}

func TestCountsThroughARotationAndARestart(t *testing.T) {
	host := fakehost.New(t)
	host.WriteFile("/app.log", "ERROR one\nfine\nERROR half")
	host.Start(testConfig)
	host.Collect().Expect("logcount_matches_total", testLabels, 1)

	host.AppendFile("/app.log", " a line\n")
	host.Collect().Expect("logcount_matches_total", testLabels, 2)

	host.Rename("/app.log", "/app.log.1")
	host.WriteFile("/app.log", "ERROR three\n")
	host.Start(testConfig)
	report := host.Collect()
	report.Expect("logcount_matches_total", testLabels, 3)
	report.Expect("logcount_file_size_bytes", testLabels, 12)
}

func TestWarnsOfAMissingLogAndGivesNoCount(t *testing.T) {
	host := fakehost.New(t)
	host.Start(testConfig)
	report := host.Collect()
	if _, found := report.Value("logcount_matches_total", testLabels); found {
		t.Error("a log that was never read has a count")
	}
	if len(report.Warnings) != 1 {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}
