"""Runs a plugin in a unit test, with no gaugebox and no .wasm. test_plugin.py shows how."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any
from unittest import mock

from . import libraries
from .fake_host import Connection, File, Imports, Machine
from .native_wit import Interface
from .source import Event, Source
from .values import to_bytes, to_text
from .wit import Err, files, host, model, source


class PluginError(Exception):
    """The line with which the plugin failed a call."""


class FakeHost(Machine):
    """A machine on which everything is granted. The helper's functions ask the newest one."""

    def __init__(self) -> None:
        super().__init__()
        Interface.fake_host = Imports(self)

    def write(self, path: str, content: bytes | str) -> None:
        self.files.setdefault(path, File()).content = to_bytes(content)

    def append(self, path: str, content: bytes | str) -> None:
        self.files.setdefault(path, File()).content += to_bytes(content)

    def rename(self, path: str, new_path: str) -> None:
        self.files[new_path] = self.files.pop(path)

    def remove(self, path: str) -> None:
        del self.files[path]

    def link(self, path: str, target: str) -> None:
        """Sets what `read_link` gives. Reads do not follow it."""
        self.links[path] = target

    def add_removed_directory(
        self,
        path: str,
        readings: Mapping[str, bytes | str],
        *,
        inode: int = 1,
        appeared_at: float | None = None,
        removed_at: float = 0,
    ) -> None:
        """Has the next `watch_directories` give it. `readings` maps files, with any `{}`."""
        last = [files.LastReading(file, to_bytes(readings[file]), removed_at) for file in readings]
        removed = files.RemovedDirectory(path, inode, appeared_at, removed_at, last)
        self.removed_directories.append(removed)

    def reply(
        self,
        url: str,
        body: bytes | str = b"",
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        method: str = "GET",
    ) -> None:
        """Answers each request for this very URL. `requests` lists what was sent."""
        pairs = [host.Header(name.lower(), value) for name, value in (headers or {}).items()]
        self.replies[f"{method} {url}"] = host.HttpResponse(status, pairs, to_bytes(body))

    def serve(
        self, address: str, answer: Callable[[bytes], bytes | None], greeting: bytes = b""
    ) -> None:
        """Accepts streams. `answer` gives the reply to each write, or None to hang up.

        A dict's `get` makes a script: `serve("db:11211", {b"stats\\r\\n": b"END\\r\\n"}.get)`.
        """
        address = address.removeprefix("unix:")
        self.servers[address] = Connection(address, answer, greeting)

    def fail(self, subject: str, error: host.IoError | None = None) -> None:
        """Makes a path, URL or address give an error, until it is deleted from `faults`."""
        self.faults[subject.removeprefix("unix:")] = error or host.IoError_Denied("not granted")

    def start(self, plugin: type[Source], /, **config: object) -> Instance:
        """Starts an instance, which gets the state that the one before it saved."""
        self.listings = None
        instance = plugin()
        with _sandbox(self):
            instance.init(json.dumps(config))
        return Instance(self, instance)


@dataclasses.dataclass
class Instance:
    _machine: Machine
    _source: Source

    def collect(self, scheduled: bool = True) -> Collected:
        self._machine.kept_next_tick = False
        with _sandbox(self._machine):
            report = self._source.get_metrics(source.CallInfo("test", scheduled, 5000))
        return Collected(report.records, report.warnings)

    def post(self, *events: Event) -> None:
        """Posts one batch."""
        batch: list[Any] = [
            SimpleNamespace(kind=each.kind, labels=_pairs(each.labels), fields=_pairs(each.fields))
            for each in events
        ]
        with _sandbox(self._machine):
            self._source.on_events(batch)


@dataclasses.dataclass
class Collected:
    records: list[model.MetricRecord]
    warnings: list[str]

    def value(self, metric: str, /, **labels: object) -> Any:
        """Gives the number, histogram or summary of the one series with these labels, or None."""
        wanted = {(name, to_text(value)) for name, value in labels.items()}
        found = [
            each.value.value
            for record in self.records
            if wanted <= {(label.name, label.value) for label in record.labels}
            for each in record.metrics
            if each.name == metric
        ]
        if len(found) > 1:
            raise LookupError(f"{len(found)} series of {metric} have the labels {labels}")
        return found[0] if found else None


def _pairs(values: Mapping[str, object]) -> list[SimpleNamespace]:
    return [SimpleNamespace(name=name, value=value) for name, value in values.items()]


@contextlib.contextmanager
def _sandbox(machine: Machine) -> Iterator[None]:
    """Adapts the libraries only during a call, so the test itself keeps its real sockets."""
    Interface.fake_host = Imports(machine)
    loaded = [library for library in libraries.ADAPTERS if library in sys.modules]
    replacements = [each for library in loaded for each in libraries.replacements(library)]
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, machine.environment, clear=True))
        for owner, name, value in replacements:
            patches.enter_context(mock.patch.object(owner, name, value, create=True))
        try:
            yield
        except Err as error:
            raise PluginError(error.value) from None
