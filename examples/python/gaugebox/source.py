"""Makes the WIT's exports of a plugin's functions, and keeps its config and state."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from .errors import ask
from .report import Report
from .schema import from_json, to_json
from .values import to_text
from .wit import Err, host, model, source

if TYPE_CHECKING:
    from wit_world.exports import events

Config = TypeVar("Config")
State = TypeVar("State")
T = TypeVar("T")

_HELPER = os.path.dirname(__file__)
PROJECT = os.path.dirname(_HELPER) + "/"


@dataclasses.dataclass(frozen=True)
class Call:
    source: str
    scheduled: bool  # False for an extra call, made for a reader or before a stop.
    timeout: float  # In seconds.


@dataclasses.dataclass(frozen=True)
class Event:
    """What an application posted. It can hold anything, so bound how many labels you keep."""

    kind: str
    labels: dict[str, str] = dataclasses.field(default_factory=dict)
    fields: dict[str, float] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Empty:
    """The config or state of a plugin that has none."""


def plugin(
    name: str,
    version: str,
    description: str,
    collect: Callable[[Config, State, Report, Call], object],
    config_type: type[Config],
    state_type: type[State],
    start: Callable[[Config], object] = lambda config: None,
    *,
    on_event: Callable[[Config, State, Event], object] | None = None,
) -> type[Source]:
    """Gives the class that plugin.py must name `Source`.

    The two types are dataclasses of str, int, float, bool, list, tuple, dict, Literal, unions and
    dataclasses. What `collect` does to the state is kept, across restarts too, unless it raises.
    `start` runs once in each instance. A module's top-level code runs in the build, with no host.

    With `on_event` the plugin takes events. If it raises, the whole batch is refused and the state
    is as before. A ValueError's text goes to the sender as it is.
    """
    info = source.PluginInfo(to_text(name), to_text(version), to_text(description))

    class Plugin(Source):
        definition = Definition(info, config_type, state_type, start, collect, on_event)

    return Plugin


@dataclasses.dataclass(frozen=True)
class Definition:
    info: source.PluginInfo
    config_type: type
    state_type: type
    start: Callable[[Any], object]
    collect: Callable[[Any, Any, Report, Call], object]
    on_event: Callable[[Any, Any, Event], object] | None


class Source:
    """One instance of a plugin. Its public methods are those of the WIT.

    The state is held as JSON. Each call gets a copy, so one that fails leaves nothing behind.
    """

    definition: ClassVar[Definition]

    def init(self, config: str) -> source.PluginInfo:
        return _guarded(lambda: self._start(config))

    def get_metrics(self, call: source.CallInfo) -> model.Report:
        details = Call(call.source, call.scheduled, call.timeout_ms / 1000)
        return _guarded(lambda: self._collect(details))

    def on_events(self, batch: list[events.Event]) -> None:
        _guarded(lambda: self._apply(batch))

    def _start(self, config_json: str) -> source.PluginInfo:
        self._config = from_json(self.definition.config_type, json.loads(config_json), "config")
        state_type = self.definition.state_type
        try:
            state = from_json(state_type, json.loads(host.load_state() or "{}"), "state", lax=True)
        except (TypeError, ValueError) as error:
            print(f"starting afresh, as the saved state cannot be read: {error}", file=sys.stderr)
            state = state_type()
        self._state_json = json.dumps(to_json(state))
        _require_sync(self.definition.start(self._config))
        return self.definition.info

    def _collect(self, call: Call) -> model.Report:
        state, report = self._decode(self._state_json), Report()
        _require_sync(self.definition.collect(self._config, state, report, call))
        state_json = self._encode(state)
        finished = report._finish()
        if state_json != "{}":
            ask("saved state", host.save_state, state_json.encode())
        self._state_json = state_json
        return finished

    def _apply(self, batch: list[events.Event]) -> None:
        if self.definition.on_event is None:
            raise TypeError("the plugin has no `on_event`")
        state = self._decode(self._state_json)
        for number, posted in enumerate(batch, start=1):
            labels = {label.name: label.value for label in posted.labels}
            event = Event(posted.kind, labels, {field.name: field.value for field in posted.fields})
            try:
                _require_sync(self.definition.on_event(self._config, state, event))
            except BaseException as error:
                raise _RefusedEvent(f"event {number} of {len(batch)}") from error
        self._state_json = self._encode(state)

    def _decode(self, state_json: str) -> object:
        return from_json(self.definition.state_type, json.loads(state_json), "state")

    def _encode(self, state: object) -> str:
        state_json = json.dumps(to_json(state))
        self._decode(state_json)  # Refuse what would not load again.
        return state_json


class _RefusedEvent(Exception):
    """Says which event of a batch its cause is about."""


def _guarded(function: Callable[[], T]) -> T:
    """Turns any exception into the WIT's error, where it would stop the instance."""
    try:
        return function()
    except _RefusedEvent as refusal:
        cause = refusal.__cause__ or refusal
        traceback.print_exception(cause)
        message = f"{refusal}: {cause if type(cause) is ValueError else _one_line(cause)}"
    except BaseException as error:
        traceback.print_exception(error)
        message = _one_line(error)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    raise Err(to_text(message))


def _one_line(error: BaseException) -> str:
    """Names the error, and the last line of the author's that led to it."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file.startswith(PROJECT) and not file.startswith((f"{_HELPER}/", f"{PROJECT}.venv/")):
            place = f" ({file.removeprefix(PROJECT)}:{line})"
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}{place}"


def _require_sync(result: object) -> None:
    if hasattr(result, "send"):
        raise TypeError("collect, start and on_event must be plain functions: no async or yield")
