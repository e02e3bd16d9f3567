package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/plugin/gaugebox"
	"example.com/plugin/gaugebox/fakehost"
)

const address = "cache:6379"

const info = "# Memory\r\nused_memory:1024\r\nused_memory_human:1.00K\r\n\r\n" +
	"# Stats\r\nkeyspace_hits:7\r\n\r\n" +
	"# Commandstats\r\ncmdstat_config|get:calls=21,usec=175,usec_per_call=8.33\r\n\r\n" +
	"# Keyspace\r\ndb2:keys=3,expires=1,avg_ttl=0\r\n"

func serve(command string) string {
	switch {
	case command == "*3\r\n$4\r\nAUTH\r\n$3\r\nann\r\n$6\r\nsesame\r\n":
		return "+OK\r\n"
	case strings.Contains(command, "AUTH"):
		return "-WRONGPASS invalid username-password pair\r\n"
	}
	return fmt.Sprintf("$%d\r\n%s\r\n", len(info), info)
}

func start(t *testing.T, password string) *fakehost.Host {
	conn = nil
	host := fakehost.New(t)
	host.Servers[address] = serve
	host.Start(fmt.Sprintf(`{"address": %q, "user": "ann", "password": %q}`, address, password))
	return host
}

func TestReportsInfo(t *testing.T) {
	report := start(t, "sesame").Collect()
	report.Expect("redis_up", nil, 1)
	report.Expect("redis_memory_used_bytes", nil, 1024)
	report.Expect("redis_keyspace_hits_total", nil, 7)
	report.Expect("redis_commands_total", gaugebox.Labels{"cmd": "config|get"}, 21)
	report.Expect("redis_db_keys", gaugebox.Labels{"db": "db2"}, 3)
	report.Expect("redis_db_keys_expiring", gaugebox.Labels{"db": "db2"}, 1)
}

func TestKeepsItsConnectionUntilTheServerRestarts(t *testing.T) {
	host := start(t, "sesame")
	host.Collect()
	host.Collect()
	host.HangUp(address)
	host.Collect().Expect("redis_up", nil, 1)
	if host.Connections() != 2 {
		t.Errorf("it connected %d times", host.Connections())
	}
}

func TestWarnsWhileTheServerIsDown(t *testing.T) {
	host := start(t, "sesame")
	host.Collect()
	host.HangUp(address)
	delete(host.Servers, address)
	report := host.Collect()
	report.Expect("redis_up", nil, 0)
	if !slices.Equal(report.Warnings, []string{address + ": connection refused"}) {
		t.Errorf("the warnings are %q", report.Warnings)
	}

	host.Servers[address] = serve
	host.Collect().Expect("redis_up", nil, 1)
}

func TestIsDownWithAWrongPassword(t *testing.T) {
	start(t, "barley").Collect().Expect("redis_up", nil, 0)
}
