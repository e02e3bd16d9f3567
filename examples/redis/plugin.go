package main

import (
	"strconv"
	"strings"

	"example.com/plugin/gaugebox"
	"github.com/gomodule/redigo/redis"
)

type Config struct{ Address, User, Password string }

// names maps INFO's fields to redis_exporter's names. Those that end in _total are counters.
var names = map[string]string{
	"uptime_in_seconds": "uptime_in_seconds", "connected_slaves": "connected_slaves",
	"connected_clients": "connected_clients", "blocked_clients": "blocked_clients",
	"used_memory": "memory_used_bytes", "total_commands_processed": "commands_processed_total",
	"maxmemory": "memory_max_bytes", "total_connections_received": "connections_received_total",
	"keyspace_hits": "keyspace_hits_total", "keyspace_misses": "keyspace_misses_total",
	"expired_keys": "expired_keys_total", "evicted_keys": "evicted_keys_total",
	"maxclients": "max_clients", "rejected_connections": "rejected_connections_total",
	"keys": "db_keys", "expires": "db_keys_expiring", "calls": "commands_total",
}

var conn redis.Conn // It stays open from call to call.

func fetchInfo(config Config) (info string, err error) {
	if conn != nil {
		if info, err = redis.String(conn.Do("INFO", "all")); err == nil {
			return info, nil
		}
		conn.Close() // The server may have restarted, so a new connection gets a try.
	}
	if conn, err = redis.Dial("tcp", config.Address, redis.DialContextFunc(gaugebox.DialContext),
		redis.DialUsername(config.User), redis.DialPassword(config.Password)); err != nil {
		return "", err
	}
	return redis.String(conn.Do("INFO", "all"))
}

func collect(_ gaugebox.Call, config Config, _ *struct{}, report *gaugebox.Report) error {
	server, up := report.Record(nil), 1.0
	info, err := fetchInfo(config)
	if err != nil {
		report.Warn(err)
		up = 0
	}
	server.Gauge("redis_up", "Whether the server answered INFO.", up)
	for line := range strings.SplitSeq(info, "\r\n") {
		key, values, _ := strings.Cut(line, ":")
		if command, found := strings.CutPrefix(key, "cmdstat_"); found {
			add(report.Record(gaugebox.Labels{"cmd": command}), values)
		} else if strings.HasPrefix(key, "db") {
			add(report.Record(gaugebox.Labels{"db": key}), values)
		} else if names[key] != "" {
			add(server, key+"="+values)
		}
	}
	return nil
}

// add records the known fields of a list such as "keys=3,expires=1".
func add(record gaugebox.Record, fields string) {
	for field := range strings.SplitSeq(fields, ",") {
		key, text, _ := strings.Cut(field, "=")
		if value, err := strconv.ParseFloat(text, 64); err == nil && names[key] != "" {
			metric := record.Gauge
			if strings.HasSuffix(names[key], "_total") {
				metric = record.Counter
			}
			metric("redis_"+names[key], "INFO's field "+key+".", value)
		}
	}
}

func init() { gaugebox.Export(gaugebox.Plugin[Config, struct{}]{Name: "redis", Collect: collect}) }

func main() {} // Go requires it, but it never runs.
