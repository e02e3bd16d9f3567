// Tests of the helper and its fake host. They are kept here so that no new project inherits them.
package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/plugin/gaugebox"
	"example.com/plugin/gaugebox/events"
	"example.com/plugin/gaugebox/fakehost"
)

func startProbe(t *testing.T, action, target string) *fakehost.Host {
	host := fakehost.New(t)
	host.Start(fmt.Sprintf(`{"do": %q, "target": %q}`, action, target))
	return host
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || err.Error() != want {
		t.Errorf("the error is %v, and should be %s", err, want)
	}
}

func add(n float64) events.Event {
	return events.Event{Kind: "add", Fields: map[string]float64{"n": n}}
}

func TestABatchIsAppliedWholeOrNotAtAll(t *testing.T) {
	host := startProbe(t, "events", "")
	if err := host.Post(add(1), add(2)); err != nil {
		t.Fatal(err)
	}
	err := host.Post(add(4), events.Event{Kind: "other"}, add(8))
	expectError(t, err, "event 2 of 3: out of cheese")
	host.Collect().Expect("probe_events_total", nil, 3)
}

func TestEventsOutliveAFailedCollection(t *testing.T) {
	host := startProbe(t, "read", "/a")
	if err := host.Post(add(5)); err != nil {
		t.Fatal(err)
	}
	_, err := host.TryCollect()
	expectError(t, err, "/a: not found")
	host.WriteFile("/a", "")
	host.Collect()
	host.Start(`{"do": "events"}`)
	host.Collect().Expect("probe_events_total", nil, 5)
}

func TestTailGivesWholeLinesWithoutTheirEnds(t *testing.T) {
	host := fakehost.New(t)
	host.WriteFile("/log", "a\r\n\nb\nc")
	var position gaugebox.Position
	var lines []string
	keep := func(line []byte) { lines = append(lines, string(line)) }
	log, err := gaugebox.Tail("/log", &position, keep)
	if err != nil || log.SizeBytes != 7 || !slices.Equal(lines, []string{"a", "", "b"}) {
		t.Errorf("Tail gave %q, %v, %v", lines, log, err)
	}
	host.Faults["/log"] = fakehost.Denied
	_, err = gaugebox.Tail("/log", &position, keep)
	if !errors.Is(err, fs.ErrPermission) || position.Offset != 6 {
		t.Errorf("Tail gave %v, at %v", err, position)
	}
}

func TestTheFakeListsDirectories(t *testing.T) {
	host := startProbe(t, "list", "/files")
	host.WriteFile("/files/a", "abc")
	host.WriteFile("/files/below/b", "")
	report := host.Collect()
	report.Expect("probe_entries", nil, 2)
	report.Expect("probe_size_bytes", gaugebox.Labels{"name": "a"}, 3)
}

func TestTheFakeGivesRemovedDirectoriesOnceAndNotDuringAFault(t *testing.T) {
	host := startProbe(t, "watch", "/jobs")
	peak := gaugebox.LastReading{File: "/jobs{}/peak", Bytes: []byte("7"), ReadAt: 4}
	host.RemovedDirectories = []gaugebox.RemovedDirectory{
		{Path: "/a", AppearedAt: 3, RemovedAt: 5, Readings: []gaugebox.LastReading{peak}},
	}
	host.Faults["/jobs"] = fakehost.Denied
	_, err := host.TryCollect()
	expectError(t, err, "/jobs: permission denied")

	clear(host.Faults)
	report := host.Collect()
	report.Expect("probe_appeared_at", gaugebox.Labels{"path": "/a"}, 3)
	report.Expect("probe_read_at", gaugebox.Labels{"path": "/a", "file": peak.File, "text": "7"}, 4)
	if again, err := gaugebox.WatchDirectories(gaugebox.Watch{Root: "/jobs"}); len(again) > 0 {
		t.Errorf("the next call gave %v, %v", again, err)
	}
}

func TestEachFileAndDiskOfABatchHasItsOwnResult(t *testing.T) {
	host := fakehost.New(t)
	host.WriteFile("/a/x", "1")
	host.WriteFile("/b/x", "22")
	host.WriteFile("/b/y", "3")
	files, err := gaugebox.ReadInDirectories([]string{"/a", "/b"}, []string{"{}/x", "{}/y"})
	const want = "[[{[49] <nil>} {[] /a/y: not found}] [{[50 50] <nil>} {[51] <nil>}]]"
	if err != nil || fmt.Sprint(files) != want {
		t.Errorf("the files are %v, %v", files, err)
	}

	host.Disks["/data"] = gaugebox.DiskUsage{SizeBytes: 9}
	host.Faults["/hung"] = fakehost.TimedOut
	disks := gaugebox.GetDiskUsages([]string{"/hung", "/data"})
	expectError(t, disks[0].Err, "/hung: no answer in time")
	if disks[1].Err != nil || disks[1].Value.SizeBytes != 9 {
		t.Errorf("the second disk is %v", disks[1])
	}
}

func TestDirectoriesChangeWithANewEntryOrInstanceOrIfMissing(t *testing.T) {
	host := fakehost.New(t)
	var answers []bool
	askTwice := func() {
		for range 2 {
			answers = append(answers, gaugebox.DirectoriesChanged([]string{"/jobs"}))
		}
	}
	askTwice()
	for _, path := range []string{"/jobs/a", "/jobs/b"} {
		host.WriteFile(path, "")
		askTwice()
	}
	host.Start("{}")
	askTwice()
	if !slices.Equal(answers, []bool{true, true, true, false, true, false, true, false}) {
		t.Errorf("the answers are %v", answers)
	}
}

func TestTheFakeTellsWhetherTheLastCollectionKeptTheTick(t *testing.T) {
	host := fakehost.New(t)
	for _, action := range []string{"batches", "events"} {
		host.Start(fmt.Sprintf(`{"do": %q}`, action))
		host.Collect()
		if host.KeptNextTick != (action == "batches") {
			t.Errorf("after %s, KeptNextTick is %v", action, host.KeptNextTick)
		}
	}
}

func TestAConnectionFailsAsANetConnDoes(t *testing.T) {
	host := fakehost.New(t)
	host.Servers["/run/shout"] = strings.ToUpper
	conn, err := gaugebox.Dial("unix", "/run/shout")
	if err != nil {
		t.Fatal(err)
	}
	buffer := make([]byte, 8)
	if _, err := conn.Read(buffer); !err.(net.Error).Timeout() {
		t.Errorf("silence gave %v", err)
	}
	fmt.Fprint(conn, "hello")
	conn.SetDeadline(time.Unix(1, 0))
	if _, err := conn.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a past deadline gave %v", err)
	}
	conn.SetDeadline(time.Time{})
	host.HangUp("/run/shout")
	if rest, err := io.ReadAll(conn); string(rest) != "HELLO" || err != nil {
		t.Errorf("reading to the end gave %q, %v", rest, err)
	}
	conn.Close()
	if _, err := conn.Read(buffer); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed connection gave %v", err)
	}
}

func TestErrorsQuoteNoSecrets(t *testing.T) {
	for _, action := range []string{"get", "library", "cloned-transport"} {
		host := startProbe(t, action, "https://ann:secret@web.test/a?token=secret")
		_, err := host.TryCollect()
		expectError(t, err, "https://web.test/a: connection refused")
	}
	for _, password := range []string{"se/cret", "se#cret", "se?cret"} {
		_, err := startProbe(t, "get", "https://ann:"+password+"@web.test/").TryCollect()
		expectError(t, err, "a request: connection refused")
	}
}

func TestAClonedTransportPostsThroughTheHost(t *testing.T) {
	host := fakehost.New(t)
	host.Replies["https://web.test/a?b"] = gaugebox.Response{Status: 201, Body: []byte("made")}
	client := http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
	response, err := client.Post("https://web.test/a?b", "text/plain", strings.NewReader("make"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != 201 || string(body) != "made" {
		t.Errorf("the response is %s, %q", response.Status, body)
	}
	if sent := host.Requests[0]; sent.Method != "POST" || string(sent.Body) != "make" {
		t.Errorf("the request is %v", sent)
	}
}

func TestEachStartedRequestGetsItsOwnAnswer(t *testing.T) {
	fakehost.New(t).Replies["http://a/"] = gaugebox.Response{Status: 204}
	up, down := gaugebox.StartGet("http://a/", nil), gaugebox.StartGet("http://b/?key=k", nil)
	_, err := down.Wait()
	expectError(t, err, "http://b/: connection refused")
	for range 2 {
		if response, err := up.Wait(); response.Status != 204 {
			t.Errorf("got %v and %v", response, err)
		}
	}
}
