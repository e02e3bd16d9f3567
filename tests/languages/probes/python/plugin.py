"""Takes the place of plugin.py. Does what `config.do` says."""

import collections
import datetime
import decimal
import functools
import pathlib
import sys
import urllib.request
from dataclasses import dataclass, field

import redis
import requests

import gaugebox

is_first_call = True
stream = None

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
    events: float = 0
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
        case "overlap":
            paths = ["/open/200", "/open/404", "/closed"]
            pending = {path: gaugebox.start_get(config.target + path) for path in paths}
            for path, request in pending.items():
                try:
                    record = report.record(path=path, body=request.result().body.decode())
                    record.gauge("probe_status", "Status.", request.result().status)
                except OSError as error:
                    report.warn(error)
        case "library":
            response = requests.get(config.target, timeout=3)
            record.gauge("probe_status", "Status.", response.status_code)
            record.gauge("probe_bytes", "Bytes.", len(response.content))
        case "urllib":
            with urllib.request.urlopen(config.target, timeout=3) as response:
                record.gauge("probe_status", "Status.", response.status)
                record.gauge("probe_bytes", "Bytes.", len(response.read()))
        case "redis":
            record.gauge("probe_answer", "Answer.", int(redis_client(config.target).get("answer")))
        case "part":
            part = gaugebox.read_part(config.target, 199990, 100)
            record.gauge("probe_bytes", "Bytes.", len(part.bytes))
            record.gauge("probe_size_bytes", "Size.", part.size_bytes)
            record.gauge("probe_inode", "Inode.", part.inode)
        case "link":
            report.record(text=gaugebox.read_link(config.target)).gauge("probe_link", "Link.", 1)
        case "watch":
            watch(config.target, report)
        case "batches":
            batches(config.target, report)
        case "stream":
            report.record(text=ping(config.target)).gauge("probe_reply", "Reply.", 1)
        case "peer":
            peer = gaugebox.get_peer(config.target)
            record.gauge("probe_not_after", "Expiry.", peer.certificates[0].not_after)
            record.gauge("probe_trusted", "Trusted.", peer.distrust is None)
            for name in peer.certificates[0].names:
                report.record(name=name).gauge("probe_name", "Name.", 1)
        case "clock":
            record.gauge("probe_tick_seconds", "Tick.", gaugebox.get_clock_status().tick_seconds)
        case "events":
            record.counter("probe_events_total", "Events.", state.events)
        case "kinds":
            print("hello from the probe")
            record = report.record(text=config.target)
            record.histogram("probe_seconds", "Times.", 3, 1.5, {0.5: 1, 1: 2})
            record.summary("probe_size", "Sizes.", 2, 7, {0.5: 3})
            record.gauge("probe_timeout_seconds", "Timeout.", call.timeout)
            report.finished_record(text="gone").gauge("probe_last", "Last value.", 1)
            report.warn("just so you know")
        case "bad-line":
            position, given = gaugebox.Position(), []
            for _ in range(2):
                try:
                    gaugebox.tail(
                        config.target, position, lambda line: given.append(line) or int(line)
                    )
                except ValueError as error:
                    report.warn(error)
            record.gauge("probe_lines", "Lines given.", len(given))
        case "odd":
            do_odd_things(report)
            record.gauge("probe_odd", "Odd.", True)
        case "late-import":
            import colorsys

            record.gauge("probe_hue", "Hue.", colorsys.rgb_to_hsv(1, 0, 0)[0])
        case "late-codec":
            b"text".decode("koi8-r-absent")  # With `requests`, every real one is loaded.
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


def on_event(config, state, event):
    if event.kind != "add":
        raise ValueError("out of cheese")
    state.events += event.fields["n"]


def watch(root: str, report: gaugebox.Report) -> None:
    for removed in gaugebox.watch_directories(
        root,
        parents=[""],
        directories={"/old": [], "/named": [pathlib.Path(root, "note")]},
        signals=[root + "{}/state"],
        files=[root + "{}/peak"],
    ):
        record = report.finished_record(path=removed.path)
        record.gauge("probe_inode", "Inode.", removed.inode)
        record.gauge("probe_appeared_at", "Appearance.", removed.appeared_at)
        record.gauge("probe_removed_at", "Removal.", removed.removed_at)
        for reading in removed.readings:
            record = report.finished_record(
                path=removed.path, file=reading.file, text=reading.bytes
            )
            record.gauge("probe_read_at", "Reading.", reading.read_at)


def batches(root: str, report: gaugebox.Report) -> None:
    gaugebox.keep_next_tick()
    if gaugebox.directories_changed([root]):
        report.record().gauge("probe_changed", "A change.", 1)
    for usage in gaugebox.get_disk_usages([root + "/absent", root]):
        if isinstance(usage, OSError):
            report.warn(usage)
        else:
            report.record().gauge("probe_size_bytes", "Size.", usage.size_bytes)
    a, b = gaugebox.read_in_directories(["a", "b"], [root + "/{}/x", root + "/{}/y"])
    for place, content in enumerate(a + b):
        if isinstance(content, OSError):
            report.warn(content)
        else:
            report.record(text=content).gauge("probe_place", "Place.", place)


def ping(address):
    global stream
    stream = stream or gaugebox.connect(address)
    try:
        stream.write("ping\n")
        return stream.read_line().removesuffix(b"\n")
    except OSError:
        stream.close()
        stream = None
        raise


@functools.cache
def redis_client(address):
    if address.startswith("/"):
        return redis.Redis(unix_socket_path=address)
    host, _, port = address.rpartition(":")
    return redis.Redis(host, int(port))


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


Source = gaugebox.plugin(
    "probe", "0.1.0", "Tests the helper", collect, Config, State, start, on_event=on_event
)
