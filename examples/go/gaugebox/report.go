package gaugebox

import (
	"fmt"
	"maps"
	"slices"

	"example.com/plugin/bindings"
)

type (
	// Labels maps names to values.
	Labels map[string]string
	// Histogram has cumulative buckets in rising order. The host adds the infinite one.
	Histogram = bindings.Histogram
	Bucket    = bindings.Bucket
	Summary   = bindings.Summary
	Quantile  = bindings.Quantile
)

// Report is what one call returns. It is not safe for concurrent use.
type Report struct {
	raw       bindings.Report
	described map[string]bool
}

// Record starts the record of one thing, such as a disk or a queue. The labels may be nil.
func (r *Report) Record(labels Labels) Record { return r.record(labels, false) }

// FinishedRecord starts the record of a thing that is gone. Report it once: the host keeps serving
// it for the source's retain time.
func (r *Report) FinishedRecord(labels Labels) Record { return r.record(labels, true) }

// Warn says, by an error or a string, what could not be measured. It marks the source degraded.
func (r *Report) Warn(warning any) {
	if err, ok := warning.(error); ok {
		warning = describe(err)
	}
	r.raw.Warnings = append(r.raw.Warnings, valid(fmt.Sprint(warning)))
}

func (r *Report) record(labels Labels, finished bool) Record {
	record := bindings.MetricRecord{Finished: finished}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		label := bindings.Label{Name: valid(name), Value: valid(labels[name])}
		record.Labels = append(record.Labels, label)
	}
	r.raw.Records = append(r.raw.Records, record)
	return Record{r, len(r.raw.Records) - 1}
}

// Record holds the metrics of one thing, which share its labels.
type Record struct {
	report *Report
	index  int
}

// Counter adds a total that only rises. Its name should end in _total.
func (r Record) Counter(name, help string, value float64) {
	r.add(name, help, bindings.MakeValueCounter(value))
}

// Gauge adds a level that rises and falls.
func (r Record) Gauge(name, help string, value float64) {
	r.add(name, help, bindings.MakeValueGauge(value))
}

// Histogram adds a histogram.
func (r Record) Histogram(name, help string, value Histogram) {
	value.Buckets = slices.Clone(value.Buckets)
	r.add(name, help, bindings.MakeValueHistogram(value))
}

// Summary adds a summary.
func (r Record) Summary(name, help string, value Summary) {
	value.Quantiles = slices.Clone(value.Quantiles)
	r.add(name, help, bindings.MakeValueSummary(value))
}

func (r Record) add(name, help string, value bindings.Value) {
	name, raw := valid(name), &r.report.raw
	if help != "" && !r.report.described[name] {
		r.report.described[name] = true
		raw.Help = append(raw.Help, bindings.MetricHelp{Name: name, Help: valid(help)})
	}
	record := &raw.Records[r.index]
	record.Metrics = append(record.Metrics, bindings.Metric{Name: name, Value: value})
}
