//go:build !wasm

// Package fakehost runs the exported plugin in a unit test, against a machine that is in memory.
// Everything is granted. There is one host at a time, so such tests cannot be parallel.
package fakehost

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/plugin/bindings"
	"example.com/plugin/gaugebox"
	"example.com/plugin/gaugebox/events"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

// Host is the plugin's surroundings. Change its fields between calls.
type Host struct {
	// Links maps a symbolic link's path to its target.
	Links map[string]string
	// Replies maps a URL to its response. Any other URL is unreachable.
	Replies map[string]gaugebox.Response
	// Servers maps an address to a function that answers each write. Any other is unreachable.
	Servers map[string]func(written string) (answer string)
	// Peers maps HOST:PORT to its certificates.
	Peers map[string]gaugebox.Peer
	// Disks maps a mount point to its usage.
	Disks map[string]bindings.DiskUsage
	// RemovedDirectories is what the next WatchDirectories gives, which empties it.
	RemovedDirectories []gaugebox.RemovedDirectory
	// Faults maps a path, a URL or an address to the error of every call about it.
	Faults map[string]bindings.IoError
	Clock  gaugebox.ClockStatus
	// State is what the plugin saved with its last report.
	State []byte
	// Requests has every HTTP request so far.
	Requests []bindings.HttpRequest
	// KeptNextTick says whether the last collection called KeepNextTick.
	KeptNextTick bool

	t         testing.TB
	files     map[string]*file
	lastInode uint64
	// listings has the entries of the directories that DirectoriesChanged was last asked about.
	listings map[string][]bindings.DirEntry
	// mutex guards streams and Requests, which client libraries reach from several goroutines.
	mutex   sync.Mutex
	streams []*stream

	// tasks maps an id to a bindings.FinishedTask that is not yet waited for.
	tasks    sync.Map
	lastTask atomic.Uint32
}

// These are for [Host.Faults].
var (
	Denied   = bindings.MakeIoErrorDenied("permission denied")
	TimedOut = bindings.MakeIoErrorTimedOut()
	TooLarge = bindings.MakeIoErrorTooLarge()
)

// New makes an empty host, which from now on answers the plugin's calls.
func New(t testing.TB) *Host {
	host := &Host{
		Links:   map[string]string{},
		Replies: map[string]gaugebox.Response{},
		Servers: map[string]func(string) string{},
		Peers:   map[string]gaugebox.Peer{},
		Disks:   map[string]bindings.DiskUsage{},
		Faults:  map[string]bindings.IoError{},
		t:       t,
		files:   map[string]*file{},
	}
	bindings.Host = calls{host}
	return host
}

// Start starts the plugin with a config in JSON, or fails the test. Calling it again is a restart
// from the saved state, except that the plugin's package variables keep their values.
func (h *Host) Start(config string) {
	h.t.Helper()
	if err := h.TryStart(config); err != nil {
		h.t.Fatal("the plugin did not start:", err)
	}
}

// TryStart is [Host.Start] for a start that may fail.
func (h *Host) TryStart(config string) error {
	h.listings = nil
	return errorOf(bindings.Init(config))
}

// Collect makes a scheduled call, and fails the test if that fails.
func (h *Host) Collect() Report {
	h.t.Helper()
	report, err := h.TryCollect()
	if err != nil {
		h.t.Fatal("the collection failed:", err)
	}
	return report
}

// TryCollect is [Host.Collect] for a call that may fail.
func (h *Host) TryCollect() (Report, error) {
	before := h.State
	h.KeptNextTick = false
	call := bindings.CallInfo{Source: "test", Scheduled: true, TimeoutMs: 10_000}
	result := bindings.GetMetrics(call)
	if err := errorOf(result); err != nil {
		h.State = before
		return Report{t: h.t}, err
	}
	return Report{result.Ok(), h.t}, nil
}

// Post gives the plugin one batch of events, and returns its refusal.
func (h *Host) Post(batch ...events.Event) error {
	raw := make([]bindings.Event, len(batch))
	for i, event := range batch {
		raw[i].Kind = event.Kind
		for name, value := range event.Labels {
			raw[i].Labels = append(raw[i].Labels, bindings.Label{Name: name, Value: value})
		}
		for name, value := range event.Fields {
			raw[i].Fields = append(raw[i].Fields, bindings.Field{Name: name, Value: value})
		}
	}
	return errorOf(bindings.OnEvents(raw))
}

func errorOf[T any](result wit.Result[T, string]) error {
	if result.IsOk() {
		return nil
	}
	return errors.New(result.Err())
}

// calls has the methods that answer the plugin, which keeps them out of a test's sight.
type calls struct{ *Host }

func (c calls) PageSize() uint32 { return 4096 }

func (c calls) KeepNextTick() { c.KeptNextTick = true }

func (c calls) GetClockStatus() wit.Result[bindings.ClockStatus, bindings.IoError] {
	return ok(c.Clock)
}

func (c calls) LoadState() wit.Option[[]byte] {
	if c.State == nil {
		return wit.None[[]byte]()
	}
	return wit.Some(c.State)
}

func (c calls) SaveState(state []byte) wit.Result[wit.Unit, bindings.IoError] {
	c.State = state
	return ok(wit.Unit{})
}

func ok[T any](value T) wit.Result[T, bindings.IoError] {
	return wit.Ok[T, bindings.IoError](value)
}

// answer converts the key's entry in table, unless the key has a fault or is missing.
func answer[Entry, T any](
	c calls, table map[string]Entry, key string, missing bindings.IoError, convert func(Entry) T,
) wit.Result[T, bindings.IoError] {
	if fault, found := c.Faults[key]; found {
		return wit.Err[T](fault)
	}
	entry, found := table[key]
	if !found {
		return wit.Err[T](missing)
	}
	return ok(convert(entry))
}

func same[T any](value T) T { return value }
