//go:build !wasm

package fakehost

import (
	"maps"
	"testing"

	"example.com/plugin/bindings"
	"example.com/plugin/gaugebox"
)

// Report is what one collection gave: its Records, Help and Warnings.
type Report struct {
	bindings.Report
	t testing.TB
}

// Value looks up the series with exactly these labels. Of a histogram or a summary it finds
// NAME_count and NAME_sum.
func (r Report) Value(name string, labels gaugebox.Labels) (value float64, found bool) {
	for _, record := range r.Records {
		has := gaugebox.Labels{}
		for _, label := range record.Labels {
			has[label.Name] = label.Value
		}
		for _, metric := range record.Metrics {
			if value, found := samples(metric)[name]; found && maps.Equal(has, labels) {
				return value, true
			}
		}
	}
	return 0, false
}

// Expect fails the test unless the series has this value.
func (r Report) Expect(name string, labels gaugebox.Labels, want float64) {
	r.t.Helper()
	if got, found := r.Value(name, labels); !found {
		r.t.Errorf("there is no %s with the labels %v; warnings: %q", name, labels, r.Warnings)
	} else if got != want {
		r.t.Errorf("%s is %v, and should be %v", name, got, want)
	}
}

func samples(metric bindings.Metric) map[string]float64 {
	switch name, value := metric.Name, metric.Value; value.Tag() {
	case bindings.ValueCounter:
		return map[string]float64{name: value.Counter()}
	case bindings.ValueGauge:
		return map[string]float64{name: value.Gauge()}
	case bindings.ValueHistogram:
		histogram := value.Histogram()
		return map[string]float64{name + "_count": histogram.Count, name + "_sum": histogram.Sum}
	case bindings.ValueSummary:
		summary := value.Summary()
		return map[string]float64{name + "_count": summary.Count, name + "_sum": summary.Sum}
	default:
		return map[string]float64{name: value.Untyped()}
	}
}
