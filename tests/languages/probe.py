"""Takes the place of plugin.py. Does what `config.do` says."""

import collections
import datetime
import decimal
import pathlib
import sys
from dataclasses import dataclass, field

import gaugebox

is_first_call = True

try:
    gaugebox.read_file("/absent")
except RuntimeError as error:
    early_error = error


@dataclass
class Config:
    do: str = ""
    target: str = ""


@dataclass
class State:
    calls: int = 0
    seen: dict[str, int] = field(default_factory=dict)
    names: tuple[str, ...] = ("a", "b")


def start(config):
    if config.do == "fail-init":
        raise RuntimeError("out of cheese")


def collect(config, state, report, call):
    global is_first_call
    record = report.record()
    match config.do:
        case "fail":
            raise RuntimeError("out of cheese")
        case "fail-once":
            state.calls += 1
            if is_first_call:
                is_first_call = False
                raise RuntimeError("out of cheese")
            record.counter("probe_calls_total", "Calls.", state.calls)
        case "read":
            record.gauge("probe_bytes", "Bytes.", len(gaugebox.read_file(config.target)))
        case "list":
            entries = gaugebox.list_dir(config.target)
            record.gauge("probe_entries", "Entries.", len(entries))
            for entry in entries:
                size = gaugebox.stat(f"{config.target}/{entry.name}").size_bytes
                report.record(name=entry.name).gauge("probe_size_bytes", "Size.", size)
        case "get":
            response = gaugebox.get(config.target, {"Accept": "text/plain"})
            record.gauge("probe_status", "Status.", response.status)
            record.gauge("probe_bytes", "Bytes.", len(response.body))
        case "kinds":
            print("hello from the probe")
            record = report.record(text=config.target)
            record.histogram("probe_seconds", "Times.", 3, 1.5, {0.5: 1, 1: 2})
            record.summary("probe_size", "Sizes.", 2, 7, {0.5: 3})
            record.gauge("probe_timeout_seconds", "Timeout.", call.timeout)
            report.finished_record(text="gone").gauge("probe_last", "Last value.", 1)
            report.warn("just so you know")
        case "odd":
            do_odd_things(report)
            record.gauge("probe_odd", "Odd.", True)
        case "late-import":
            import colorsys

            record.gauge("probe_hue", "Hue.", colorsys.rgb_to_hsv(1, 0, 0)[0])
        case "late-codec":
            b"text".decode("koi8-r")
        case "string-value":
            record.gauge("probe_text", "Text.", "12")
        case "bad-state":
            state.calls = {1}
        case "int-key":
            state.seen[200] = 1
        case "tuple":
            record.gauge("probe_tuple", "Kept.", state.names == ("a", "b"))
        case "early-host":
            raise early_error
        case "no-help":
            record.gauge("probe_helpless", 3)
        case "exit":
            sys.exit("out of cheese")


def do_odd_things(report):
    record = report.record(number=7, surrogate="a\ud800", raw=b"a\xff", path=pathlib.Path("/a"))
    record.gauge("probe_big", "Lone \udc00.", 2**70)
    record.gauge("probe_decimal", None, decimal.Decimal("1.5"))
    record.gauge("probe_absent", "Left out.", None)
    print("lone \ud800, and no newline", end="")

    # The standard library imports a module for each of these on first use.
    assert datetime.datetime.strptime("2001-02-03 +0000", "%Y-%m-%d %z").year == 2001
    assert collections.Counter("abb").most_common(1) == [("b", 2)]
    for encoding in ["cp1252", "idna", "latin-1", "unicode_escape", "utf-8-sig", "utf-16"]:
        assert "é".encode(encoding).decode(encoding) == "é"


Source = gaugebox.plugin("probe", "0.1.0", "Tests the helper", collect, Config, State, start)
