// A plugin that exercises the Go helper. It replaces plugin.go in a project named probe.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"time"

	"example.com/plugin/bindings"
	"example.com/plugin/gaugebox"
	"example.com/plugin/gaugebox/events"
)

type Config struct {
	Do     string `json:"do"`
	Target string `json:"target"`
}

type State struct {
	Calls  float64 `json:"calls"`
	Events float64 `json:"events"`
}

var (
	hasFailed bool
	stream    net.Conn
	replies   *bufio.Reader
)

func start(config Config) error {
	switch config.Do {
	case "fail-init":
		panic("out of cheese")
	case "unexported":
		return become(gaugebox.Plugin[struct{}, struct{ Items []struct{ hidden int } }]{}, "{}")
	case "defaults":
		defaults := lists{Items: []Config{{"a", "b"}}, Map: map[string]int{"a": 1}, Kept: 1}
		plugin := gaugebox.Plugin[lists, struct{}]{Config: defaults, Collect: reportLists}
		return become(plugin, `{"items": [{"do": "c"}], "map": {"b": 2}}`)
	}
	return nil
}

// become starts a plugin of other types in the probe's place.
func become[C, S any](plugin gaugebox.Plugin[C, S], config string) error {
	gaugebox.Export(plugin)
	if result := bindings.Init(config); !result.IsOk() {
		return errors.New(result.Err())
	}
	return nil
}

type lists struct {
	Items   []Config
	Map     map[string]int
	Kept    int
	Since   time.Time
	skipped int `json:"-"`
}

func reportLists(_ gaugebox.Call, config lists, _ *struct{}, report *gaugebox.Report) error {
	got := fmt.Sprint(config.Items, config.Map, config.Kept, config.skipped)
	if got != "[{c }] map[b:2] 1 0" {
		return errors.New(got)
	}
	report.Record(nil).Gauge("probe_defaults", "Replaced whole.", 1)
	return nil
}

func collect(call gaugebox.Call, config Config, state *State, report *gaugebox.Report) error {
	switch config.Do {
	case "fail":
		panic("out of cheese")
	case "fail-once":
		state.Calls++
		if !hasFailed {
			hasFailed = true
			panic("out of cheese")
		}
		report.Record(nil).Counter("probe_calls_total", "Calls.", state.Calls)
	case "read":
		contents, err := gaugebox.ReadFile(config.Target)
		if err != nil {
			return err
		}
		report.Record(nil).Gauge("probe_bytes", "Length.", float64(len(contents)))
	case "list":
		return list(config.Target, report)
	case "get":
		response, err := gaugebox.Get(config.Target, map[string]string{"Accept": "text/plain"})
		if err != nil {
			return err
		}
		record := report.Record(nil)
		record.Gauge("probe_status", "Status.", float64(response.Status))
		record.Gauge("probe_bytes", "Length.", float64(len(response.Body)))
	case "overlap":
		overlap(config.Target, report)
	case "library":
		return fetch(http.Get, config.Target, report)
	case "cloned-transport":
		client := http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
		return fetch(client.Get, config.Target, report)
	case "bare-dial":
		_, err := net.Dial("tcp", config.Target)
		return err
	case "part":
		return part(config.Target, report)
	case "link":
		target, err := gaugebox.ReadLink(config.Target)
		report.Record(gaugebox.Labels{"text": target}).Gauge("probe_link", "Target.", 1)
		return err
	case "watch":
		return watch(config.Target, report)
	case "batches":
		return batches(config.Target, report)
	case "stream":
		reply, err := ping(config.Target)
		report.Record(gaugebox.Labels{"text": reply}).Gauge("probe_reply", "Reply.", 1)
		return err
	case "peer":
		return peer(config.Target, report)
	case "clock":
		clock, err := gaugebox.GetClockStatus()
		report.Record(nil).Gauge("probe_tick_seconds", "Tick.", clock.TickSeconds)
		return err
	case "events":
		report.Record(nil).Counter("probe_events_total", "Added.", state.Events)
	case "kinds":
		kinds(call, config.Target, report)
	case "odd":
		return odd(report)
	case "churn":
		churn(config.Target, 200) // More than fits in a source's memory.
		report.Record(nil).Gauge("probe_churn", "Survived.", 1)
	case "nil-pointer":
		var missing *State
		missing.Calls++
	case "bad-state":
		state.Calls = math.NaN()
	}
	return nil
}

func onEvent(_ Config, state *State, event events.Event) error {
	if event.Kind != "add" {
		return errors.New("out of cheese")
	}
	state.Events += event.Fields["n"]
	return nil
}

func fetch(get func(string) (*http.Response, error), url string, report *gaugebox.Report) error {
	response, err := get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	record := report.Record(nil)
	record.Gauge("probe_status", "Status.", float64(response.StatusCode))
	record.Gauge("probe_bytes", "Length.", float64(len(body)))
	return err
}

func part(path string, report *gaugebox.Report) error {
	part, err := gaugebox.ReadPart(path, 199_990, 100)
	record := report.Record(nil)
	record.Gauge("probe_bytes", "Length.", float64(len(part.Bytes)))
	record.Gauge("probe_size_bytes", "Size.", part.SizeBytes)
	record.Gauge("probe_inode", "Inode.", float64(part.Inode))
	return err
}

func batches(root string, report *gaugebox.Report) error {
	gaugebox.KeepNextTick()
	if gaugebox.DirectoriesChanged([]string{root}) {
		report.Record(nil).Gauge("probe_changed", "A change.", 1)
	}
	for _, disk := range gaugebox.GetDiskUsages([]string{root + "/absent", root}) {
		if disk.Err != nil {
			report.Warn(disk.Err)
		} else {
			report.Record(nil).Gauge("probe_size_bytes", "Size.", disk.Value.SizeBytes)
		}
	}
	paths := []string{root + "/{}/x", root + "/{}/y"}
	results, err := gaugebox.ReadInDirectories([]string{"a", "b"}, paths)
	for i, files := range results {
		for j, file := range files {
			if file.Err != nil {
				report.Warn(file.Err)
			} else {
				labels := gaugebox.Labels{"text": string(file.Value)}
				report.Record(labels).Gauge("probe_place", "Place.", float64(2*i+j))
			}
		}
	}
	return err
}

func watch(root string, report *gaugebox.Report) error {
	removed, err := gaugebox.WatchDirectories(gaugebox.Watch{
		Root:    root,
		Parents: []string{""},
		Directories: []gaugebox.WatchedDirectory{
			{Path: "/old"}, {Path: "/named", MoreFiles: []string{root + "/note"}},
		},
		Signals: []string{root + "{}/state"},
		Files:   []string{root + "{}/peak"},
	})
	for _, directory := range removed {
		record := report.FinishedRecord(gaugebox.Labels{"path": directory.Path})
		record.Gauge("probe_inode", "Inode.", float64(directory.Inode))
		record.Gauge("probe_removed_at", "Removal.", directory.RemovedAt)
		if directory.AppearedAt != 0 {
			record.Gauge("probe_appeared_at", "Appearance.", directory.AppearedAt)
		}
		for _, reading := range directory.Readings {
			labels := gaugebox.Labels{
				"path": directory.Path, "file": reading.File, "text": string(reading.Bytes),
			}
			report.FinishedRecord(labels).Gauge("probe_read_at", "Reading.", reading.ReadAt)
		}
	}
	return err
}

func ping(address string) (reply string, err error) {
	if stream == nil {
		if stream, err = gaugebox.Dial("tcp", address); err != nil {
			return "", err
		}
		replies = bufio.NewReader(stream)
	}
	if _, err = io.WriteString(stream, "ping\n"); err == nil {
		reply, err = replies.ReadString('\n')
	}
	if err != nil {
		stream.Close()
		stream = nil
	}
	return strings.TrimSuffix(reply, "\n"), err
}

func peer(address string, report *gaugebox.Report) error {
	peer, err := gaugebox.GetPeer(address)
	if err != nil {
		return err
	}
	trusted := 0.0
	if peer.Distrust == "" {
		trusted = 1
	}
	record := report.Record(nil)
	record.Gauge("probe_not_after", "Expiry.", peer.Certificates[0].NotAfter)
	record.Gauge("probe_trusted", "Trust.", trusted)
	for _, name := range peer.Certificates[0].Names {
		report.Record(gaugebox.Labels{"name": name}).Gauge("probe_name", "Name.", 1)
	}
	return nil
}

func list(directory string, report *gaugebox.Report) error {
	entries, err := gaugebox.ListDir(directory)
	if err != nil {
		return err
	}
	report.Record(nil).Gauge("probe_entries", "Entries.", float64(len(entries)))
	for _, entry := range entries {
		info, err := gaugebox.Stat(directory + "/" + entry.Name)
		if err != nil {
			return err
		}
		record := report.Record(gaugebox.Labels{"name": entry.Name})
		record.Gauge("probe_size_bytes", "Size.", info.SizeBytes)
	}
	return nil
}

func kinds(call gaugebox.Call, text string, report *gaugebox.Report) {
	fmt.Println("hello from the probe")
	record := report.Record(gaugebox.Labels{"text": text})
	report.FinishedRecord(gaugebox.Labels{"text": "gone"}).Gauge("probe_last", "Last.", 1)
	buckets := []gaugebox.Bucket{{UpperBound: 0.5, Count: 1}, {UpperBound: 1, Count: 2}}
	histogram := gaugebox.Histogram{Count: 3, Sum: 1.5, Buckets: buckets}
	record.Histogram("probe_seconds", "Times.", histogram)
	quantiles := []gaugebox.Quantile{{Rank: 0.5, Value: 3}}
	record.Summary("probe_size", "Sizes.", gaugebox.Summary{Count: 2, Sum: 7, Quantiles: quantiles})
	record.Gauge("probe_timeout_seconds", "Timeout.", call.Timeout.Seconds())
	report.Warn("just so you know")
}

func odd(report *gaugebox.Report) error {
	_, err := gaugebox.ReadFile("/absent/\xff")
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("an unexpected result: %v", err)
	}
	churn("/absent", 20)
	report.Record(gaugebox.Labels{"text": "a\xffb\xed\xa0\x80"}).Gauge("probe_repaired", "\xff", 1)
	report.Record(nil).Gauge("probe_odd", "Survived.", 1)
	return nil
}

// churn makes 1 MiB of garbage a round, amid host calls from many goroutines.
func churn(path string, rounds int) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			time.Sleep(time.Millisecond)
			for range rounds {
				runtime.KeepAlive(make([]byte, 256<<10))
				_, _ = gaugebox.ReadFile(path)
			}
		})
	}
	group.Wait()
}

func init() {
	gaugebox.Export(gaugebox.Plugin[Config, State]{
		Name: "probe", Version: "0.1.0", Start: start, Collect: collect, OnEvent: onEvent,
	})
}

func main() {}

func overlap(base string, report *gaugebox.Report) {
	pending := map[string]gaugebox.Pending{}
	for _, path := range []string{"/open/200", "/open/404", "/closed"} {
		pending[path] = gaugebox.StartGet(base+path, nil)
	}
	for path, request := range pending {
		if response, err := request.Wait(); err != nil {
			report.Warn(err.Error())
		} else {
			labels := gaugebox.Labels{"path": path, "body": string(response.Body)}
			report.Record(labels).Gauge("probe_status", "Status.", float64(response.Status))
		}
	}
}
