// Package gaugebox makes a Go program a gaugebox plugin: call [Export] from an init function.
//
// For the rest of the host's interface, such as GetDiskUsage or many files in one ReadFiles, call
// the bindings package directly. Strings given to it must be valid UTF-8.
package gaugebox

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"example.com/plugin/bindings"
	witRuntime "go.bytecodealliance.org/pkg/wit/runtime"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

// Plugin is a source of metrics. Config is decoded from the source's config table. State is kept
// as JSON between calls and restarts; struct{} keeps nothing. Each field of the two must be
// exported, or tagged `json:"-"`.
type Plugin[Config, State any] struct {
	Name, Version, Description string
	// Config holds the defaults. A list or map that is given replaces its default whole.
	Config Config
	// Start, if set, runs once in each instance. An error fails the source.
	Start func(config Config) error
	// Collect reports everything that is current. An error or a panic withdraws the source's
	// series and undoes the changes to state; for a partial result use [Report.Warn].
	Collect func(call Call, config Config, state *State, report *Report) error
}

// Call says why, and for whom, Collect is called.
type Call struct {
	// Source is the name that the operator gave this source.
	Source string
	// Scheduled is false for an extra call. Take samples only on scheduled calls.
	Scheduled bool
	Timeout   time.Duration
}

// Export makes plugin the one that the host calls.
func Export[Config, State any](plugin Plugin[Config, State]) {
	var saved []byte
	bindings.Init = func(config string) wit.Result[bindings.PluginInfo, string] {
		return enter(func() (bindings.PluginInfo, error) {
			info := bindings.PluginInfo{
				Name: plugin.Name, Version: plugin.Version, Description: plugin.Description,
			}
			seen := map[reflect.Type]bool{}
			if err := cmp.Or(
				requireExported(reflect.TypeFor[Config](), "Config", seen),
				requireExported(reflect.TypeFor[State](), "State", seen),
				decodeConfig(config, &plugin.Config),
			); err != nil {
				return info, err
			}
			saved = bindings.LoadState().SomeOr(nil)
			if plugin.Start == nil {
				return info, nil
			}
			return info, plugin.Start(plugin.Config)
		})
	}
	bindings.GetMetrics = func(info bindings.CallInfo) wit.Result[bindings.Report, string] {
		return enter(func() (bindings.Report, error) {
			timeout := time.Duration(info.TimeoutMs) * time.Millisecond
			call := Call{info.Source, info.Scheduled, timeout}
			state, report := decodeState[State](&saved), &Report{described: map[string]bool{}}
			err := plugin.Collect(call, plugin.Config, state, report)
			if err == nil && unsafe.Sizeof(*state) > 0 {
				err = saveState(state, &saved)
			}
			return report.raw, err
		})
	}
}

// requireExported refuses a field that JSON would silently skip.
func requireExported(kind reflect.Type, name string, seen map[reflect.Type]bool) error {
	switch reflect.New(kind).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler: // Such as time.Time.
		return nil
	}
	if seen[kind] {
		return nil
	}
	seen[kind] = true
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return requireExported(kind.Elem(), name, seen)
	case reflect.Struct:
		for i := range kind.NumField() {
			field := kind.Field(i)
			if field.Tag.Get("json") == "-" || field.Name == "_" {
				continue
			}
			name := name + "." + field.Name
			if !field.IsExported() && !(field.Anonymous && field.Type.Kind() == reflect.Struct) {
				return fmt.Errorf("%s is unexported: capitalize it, or tag it `json:\"-\"`", name)
			}
			if err := requireExported(field.Type, name, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func decodeConfig[Config any](text string, config *Config) error {
	var given Config
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&given)
	if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) {
		key := strings.ToLower(wrong.Field) // Keys match in any case.
		return fmt.Errorf("config: %s must be %s, not %s", key, wrong.Type, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("config: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	dropDefaults(reflect.ValueOf(config).Elem(), reflect.ValueOf(given))
	return json.Unmarshal([]byte(text), config)
}

// dropDefaults clears what is given, as JSON would merge it with a default slice or map.
func dropDefaults(defaults, given reflect.Value) {
	switch {
	case given.IsZero() || defaults.IsZero():
	case given.Kind() == reflect.Pointer && defaults.CanSet():
		dropDefaults(defaults.Elem(), given.Elem())
	case given.Kind() == reflect.Struct:
		for i := range given.NumField() {
			dropDefaults(defaults.Field(i), given.Field(i))
		}
	case defaults.CanSet():
		defaults.SetZero()
	}
}

func decodeState[State any](saved *[]byte) *State {
	state := new(State)
	if *saved == nil {
		return state
	}
	if err := json.Unmarshal(*saved, state); err != nil {
		fmt.Fprintln(os.Stderr, "starting afresh, as the saved state cannot be read:", err)
		*saved = nil
		return new(State)
	}
	return state
}

func saveState(state any, saved *[]byte) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("saved state: %w", err)
	}
	if _, err = unwrap("saved state", bindings.SaveState(encoded)); err == nil {
		*saved = encoded
	}
	return err
}

// enter runs an export's body, and turns its error or panic into the WIT's err.
func enter[T any](body func() (T, error)) (result wit.Result[T, string]) {
	setInExport(true)
	defer setInExport(false)
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic: %v\n%s", cause, debug.Stack())
			result = wit.Err[T](valid(fmt.Sprintf("panic: %v%s", cause, placeInMain())))
		}
	}()
	value, err := body()
	if err != nil {
		return wit.Err[T](valid(err.Error()))
	}
	return wit.Ok[T, string](value)
}

func placeInMain() string {
	for depth := 0; ; depth++ {
		pc, file, line, ok := runtime.Caller(depth)
		if !ok {
			return ""
		}
		if strings.HasPrefix(runtime.FuncForPC(pc).Name(), "main.") {
			return fmt.Sprintf(" (%s:%d)", path.Base(file), line)
		}
	}
}

// The garbage collector reads the clock, which traps while the host is allocating an argument or a
// result in our memory. So it runs only inside an export, and never during a host call.
var gc struct {
	sync.Mutex // Pausing yields, and no other goroutine may resume meanwhile.
	inExport   bool
	stats      runtime.MemStats
}

func init() {
	setInExport(false)
	bindings.BeforeHostCall, bindings.AfterHostCall = pauseGC, resumeGC
}

func setInExport(inExport bool) {
	pauseGC()
	gc.inExport = inExport
	resumeGC()
}

func pauseGC() {
	gc.Lock()
	// What the host allocates never starts a collection, so one may be overdue.
	if runtime.ReadMemStats(&gc.stats); gc.stats.HeapAlloc >= gc.stats.NextGC {
		runtime.GC()
	}
	debug.SetGCPercent(-1) // This also waits for a collection that is under way.
}

func resumeGC() {
	witRuntime.Unpin() // Or all that the host returned would stay until the next export.
	if gc.inExport {
		debug.SetGCPercent(100)
	}
	gc.Unlock()
}

// valid repairs text, as the host traps on a string that is not UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

type (
	// Labels maps names to values.
	Labels map[string]string
	// Histogram has cumulative buckets in rising order. The host adds the infinite one.
	Histogram = bindings.Histogram
	Bucket    = bindings.Bucket
	Summary   = bindings.Summary
	Quantile  = bindings.Quantile
	DirEntry  = bindings.DirEntry
	FileInfo  = bindings.FileInfo
	Header    = bindings.Header
	Response  = bindings.HttpResponse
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

// Get is [Request] for the method GET.
func Get(url string, headers map[string]string) (Response, error) {
	return Request("GET", url, headers, nil)
}

// Request sends an HTTP request to a URL granted in allow.http. Any status is a success.
func Request(method, url string, headers map[string]string, body []byte) (Response, error) {
	request := bindings.HttpRequest{Method: valid(method), Url: valid(url), Body: body}
	for name, value := range headers {
		request.Headers = append(request.Headers, Header{Name: valid(name), Value: valid(value)})
	}
	return unwrap(url, bindings.SendRequest(request))
}

// Error is a failed call to the host. Where they apply, errors.Is matches it with fs.ErrNotExist,
// fs.ErrPermission and os.ErrDeadlineExceeded.
type Error struct {
	// Subject is the path or URL.
	Subject string
	Cause   string
	kind    error
}

func (e *Error) Error() string { return e.Subject + ": " + e.Cause }
func (e *Error) Unwrap() error { return e.kind }

func unwrap[T any](subject string, result wit.Result[T, bindings.IoError]) (none T, _ error) {
	if result.IsOk() {
		return result.Ok(), nil
	}
	switch cause := result.Err(); cause.Tag() {
	case bindings.IoErrorNotFound:
		return none, &Error{subject, "not found", fs.ErrNotExist}
	case bindings.IoErrorDenied:
		return none, &Error{subject, cause.Denied(), fs.ErrPermission}
	case bindings.IoErrorTooLarge:
		const tooLarge = "over a size limit, which `gaugebox status` names"
		return none, &Error{subject, tooLarge, nil}
	case bindings.IoErrorTimedOut:
		return none, &Error{subject, "no answer in time", os.ErrDeadlineExceeded}
	case bindings.IoErrorUnreachable:
		return none, &Error{subject, cause.Unreachable(), nil}
	default:
		return none, &Error{subject, cause.Other(), nil}
	}
}
