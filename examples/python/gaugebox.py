"""Turns a `collect` function into a gaugebox plugin.

For the rest of wit/metrics.wit, use the raw bindings: `gaugebox.host.get_disk_usage("/")`. They
raise `componentize_py_types.Err`, and stop the instance if an argument has the wrong type.
"""

import codecs
import dataclasses
import functools
import importlib
import inspect
import io
import json
import linecache
import os
import re
import sys
import traceback
import typing
from collections.abc import Callable, Mapping
from importlib.machinery import BuiltinImporter, FrozenImporter
from typing import Any, Literal, NoReturn, Self, SupportsFloat

from componentize_py_types import Err, Ok
from wit_world import exports
from wit_world.exports import source
from wit_world.imports import host as host
from wit_world.imports import model

# Only what is imported during the build is in the .wasm. The standard library imports these late.
_LATE_IMPORTS = """
    _strptime ast difflib heapq locale unicodedata warnings encodings.ascii encodings.cp437
    encodings.cp1252 encodings.idna encodings.latin_1 encodings.punycode encodings.unicode_escape
    encodings.utf_8_sig encodings.utf_16 encodings.utf_16_be encodings.utf_16_le encodings.utf_32
    encodings.utf_32_be encodings.utf_32_le encodings.hex_codec
"""
_PROJECT = os.path.dirname(__file__) + "/"
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclasses.dataclass(frozen=True)
class Call:
    source: str
    scheduled: bool  # False for an extra call, made for a reader or before a stop.
    timeout: float  # In seconds.


class Record:
    """The metrics of one thing. A counter or gauge of None is left out."""

    def __init__(self, metrics: list[model.Metric], help: dict[str, str]) -> None:
        self._metrics, self._help = metrics, help

    def counter(self, name: str, help: str, value: SupportsFloat | None) -> Self:
        if value is None:
            return self
        return self._add(name, help, model.Value_Counter(_number(name, value)))

    def gauge(self, name: str, help: str, value: SupportsFloat | None) -> Self:
        if value is None:
            return self
        return self._add(name, help, model.Value_Gauge(_number(name, value)))

    def histogram(
        self, name: str, help: str, count: float, sum: float, buckets: Mapping[float, float]
    ) -> Self:
        """`buckets` maps each finite bound to how many observations were at most that."""
        rows = [model.Bucket(*pair) for pair in _sorted_pairs(name, buckets)]
        value = model.Histogram(_number(name, count), _number(name, sum), rows)
        return self._add(name, help, model.Value_Histogram(value))

    def summary(
        self, name: str, help: str, count: float, sum: float, quantiles: Mapping[float, float]
    ) -> Self:
        """`quantiles` maps ranks, from 0 to 1, to values."""
        rows = [model.Quantile(*pair) for pair in _sorted_pairs(name, quantiles)]
        value = model.Summary(_number(name, count), _number(name, sum), rows)
        return self._add(name, help, model.Value_Summary(value))

    def _add(self, name: str, help: str, value: model.Value) -> Self:
        self._metrics.append(model.Metric(_text(name), value))
        if help:
            self._help[name] = help
        return self


class Report:
    """What one call returns."""

    def __init__(self) -> None:
        self._records: list[model.MetricRecord] = []
        self._help: dict[str, str] = {}
        self._warnings: list[str] = []

    def record(self, /, **labels: object) -> Record:
        """Starts the record of one thing, such as a disk or a queue."""
        return self._start(labels, finished=False)

    def finished_record(self, /, **labels: object) -> Record:
        """Starts the record of a thing that is gone. Report it once: the host keeps serving it."""
        return self._start(labels, finished=True)

    def warn(self, warning: object) -> None:
        """Says what could not be measured this time, which marks the source degraded."""
        self._warnings.append(_text(warning))

    def _start(self, labels: Mapping[str, object], finished: bool) -> Record:
        pairs = [model.Label(_text(name), _text(value)) for name, value in labels.items()]
        self._records.append(model.MetricRecord(pairs, [], finished))
        return Record(self._records[-1].metrics, self._help)

    def _finish(self) -> model.Report:
        help = [model.MetricHelp(_text(name), _text(text)) for name, text in self._help.items()]
        return model.Report([each for each in self._records if each.metrics], help, self._warnings)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """Like the functions below, it raises an OSError that names its subject and the cause."""
    return _unwrap(path, host.read_files([_text(os.fspath(path))])[0])


def stat(path: str | os.PathLike[str]) -> host.FileInfo:
    """Gives `is_dir`, `size_bytes`, `modified` (seconds since 1970) and `links`."""
    return _unwrap(path, host.stat_files([_text(os.fspath(path))])[0])


def list_dir(path: str | os.PathLike[str]) -> list[host.DirEntry]:
    """Gives the `name`, `is_dir` and `inode` of each entry that is granted."""
    return _ask(path, host.list_dir, _text(os.fspath(path)))


def request(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes | str = b""
) -> host.HttpResponse:
    """Gives `status`, `headers` (each a `name` and a `value`) and `body`, whatever the status."""
    pairs = [host.Header(_text(name), _text(value)) for name, value in (headers or {}).items()]
    content = _text(body).encode() if isinstance(body, str) else bytes(memoryview(body))
    message = host.HttpRequest(_text(method), _text(url), pairs, content, timeout_ms=0)
    return _ask(url, host.send_request, message)


def get(url: str, headers: Mapping[str, str] | None = None) -> host.HttpResponse:
    return request("GET", url, headers)


@dataclasses.dataclass
class Empty:
    """The config or state of a plugin that has none."""


def plugin[Config, State](
    name: str,
    version: str,
    description: str,
    collect: Callable[[Config, State, Report, Call], object],
    config_type: type[Config],
    state_type: type[State],
    start: Callable[[Config], object] = lambda config: None,
) -> type[exports.Source]:
    """Gives the class that plugin.py must name `Source`.

    The two types are dataclasses of str, int, float, bool, list, tuple, dict, Literal, unions and
    dataclasses. What `collect` does to the state is kept, across restarts too, unless it raises.
    `start` runs once in each instance. A module's top-level code runs in the build, with no host.
    """
    _prepare_snapshot()
    config: Config
    saved: str

    def init(config_json: str) -> source.PluginInfo:
        nonlocal config, saved
        _adapt_to_sandbox()
        config = _convert(config_type, json.loads(config_json), "config")
        try:
            state = _convert(state_type, json.loads(host.load_state() or "{}"), "state", lax=True)
        except (TypeError, ValueError) as error:
            print(f"starting afresh, as the saved state cannot be read: {error}", file=sys.stderr)
            state = state_type()
        saved = json.dumps(_plain(state))
        _require_sync(start(config))
        return source.PluginInfo(_text(name), _text(version), _text(description))

    def get_metrics(call: source.CallInfo) -> model.Report:
        nonlocal saved
        # Each call gets a copy, so one that fails leaves nothing behind.
        state, report = _convert(state_type, json.loads(saved), "state"), Report()
        details = Call(call.source, call.scheduled, call.timeout_ms / 1000)
        _require_sync(collect(config, state, report, details))
        changed = json.dumps(_plain(state))
        _convert(state_type, json.loads(changed), "state")  # Refuse what would not load again.
        finished = report._finish()
        if changed != "{}":
            _ask("saved state", host.save_state, changed.encode())
        saved = changed
        return finished

    class Source(exports.Source):
        def init(self, config: str) -> source.PluginInfo:
            return _guarded(init, config)

        def get_metrics(self, call: source.CallInfo) -> model.Report:
            return _guarded(get_metrics, call)

    return Source


def _guarded[A, R](function: Callable[[A], R], argument: A) -> R:
    """Turns any exception into the WIT's error, where it would stop the instance."""
    try:
        return function(argument)
    except BaseException as error:
        traceback.print_exception(error)
        place = ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            file = frame.f_code.co_filename
            if file.startswith(_PROJECT) and file != __file__:
                place = f" ({file.removeprefix(_PROJECT)}:{line})"
        first_line = str(error).partition("\n")[0]
        message = f"{type(error).__name__}: {first_line}{place}"
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    raise Err(_text(message))


def _require_sync(result: object) -> None:
    if hasattr(result, "send"):
        raise TypeError("collect and start must be plain functions, with no async or yield")


def _text(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    return "" if value is None else _SURROGATE.sub("\ufffd", str(value))


def _number(metric: str, value: object) -> float:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{metric} needs a number, not {value!r}")
    return float(value)


def _sorted_pairs(metric: str, pairs: Mapping[float, float]) -> list[tuple[float, float]]:
    return sorted((_number(metric, key), _number(metric, value)) for key, value in pairs.items())


def _ask[A, R](subject: object, function: Callable[[A], R], argument: A) -> R:
    try:
        return function(argument)
    except Err as error:
        raise _os_error(subject, error.value) from None


def _unwrap[R](subject: object, result: Ok[R] | Err[host.IoError]) -> R:
    if isinstance(result, Err):
        raise _os_error(subject, result.value)
    return result.value


def _os_error(subject: object, cause: host.IoError) -> OSError:
    match cause:
        case host.IoError_NotFound():
            return FileNotFoundError(f"{subject}: not found")
        case host.IoError_Denied(why):
            return PermissionError(f"{subject}: {why}")
        case host.IoError_TooLarge():
            return OSError(f"{subject}: over a size limit, which `gaugebox status` names")
        case host.IoError_TimedOut():
            return TimeoutError(f"{subject}: no answer in time")
        case host.IoError_Unreachable(why):
            return ConnectionError(f"{subject}: {why}")
    return OSError(f"{subject}: {cause.value}")


def _convert(kind: Any, value: Any, key: str, lax: bool = False) -> Any:
    """Checks parsed JSON against a type, and builds its dataclasses. `lax` drops unknown keys."""
    base, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
    if base is typing.Union:
        for option in arguments:
            try:
                return _convert(option, value, key, lax)
            except TypeError:
                continue
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind) and type(value) is dict:
        fields = _field_types(kind)
        if not lax and (unknown := sorted(value.keys() - fields.keys())):
            raise TypeError(f"{key}.{unknown[0]} is unknown; the keys are {list(fields)}")
        given = (name for name in fields if name in value)
        return kind(**{n: _convert(fields[n], value[n], f"{key}.{n}", lax) for n in given})
    elif base in (list, tuple, set, frozenset) and type(value) is list:
        if base is not tuple or not arguments or ... in arguments:
            arguments = (arguments[:1] or (Any,)) * len(value)
        if len(arguments) != len(value):
            raise TypeError(f"{key} must have {len(arguments)} items, not {len(value)}")
        return base(_convert(arguments[i], it, f"{key}[{i}]", lax) for i, it in enumerate(value))
    elif base is type(value) is dict and arguments:
        if value and arguments[0] is not str:
            raise TypeError(f"{key} must be declared with str keys, as it is held as JSON")
        return {n: _convert(arguments[1], item, f"{key}.{n}", lax) for n, item in value.items()}
    elif base is float and type(value) is int:
        return float(value)
    elif base in (Any, type(value)) or (base is Literal and value in arguments):
        return value
    expected = kind.__name__ if isinstance(kind, type) else kind
    raise TypeError(f"{key} must be {expected}, not {type(value).__name__}")


@functools.cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _plain(value: Any, key: str = "state") -> Any:
    """Readies live state for JSON, and refuses what that would lose."""
    if dataclasses.is_dataclass(value):
        # Undeclared attributes are included, so that they are refused and not silently lost.
        names = [each.name for each in dataclasses.fields(value)]
        value = {name: getattr(value, name) for name in [*names, *getattr(value, "__dict__", ())]}
    if isinstance(value, dict):
        if odd := [name for name in value if not isinstance(name, str)]:
            raise TypeError(f"{key} is held as JSON, so needs str keys: use str({odd[0]!r})")
        return {name: _plain(item, f"{key}.{name}") for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, f"{key}[{i}]") for i, item in enumerate(value)]
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"state is held as JSON, so {key} cannot be of type {type(value).__name__}")


def _prepare_snapshot() -> None:
    """Runs in the build, the only time when Python's files and the project's can be read."""
    for name in _LATE_IMPORTS.split():
        importlib.import_module(name)
    for module in list(sys.modules.values()):
        if (file := getattr(module, "__file__", None)) and file.startswith(_PROJECT):
            linecache.getlines(file)


def _once_started(function: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: object, **named: object) -> object:
        if not _is_started:
            raise RuntimeError("top-level code runs with no host: move this into `start`")
        return function(*arguments, **named)

    return call


_is_started = False
for _name, _function in inspect.getmembers(host, inspect.isfunction):
    if _function.__module__ == host.__name__:
        setattr(host, _name, _once_started(_function))


def _adapt_to_sandbox() -> None:
    global _is_started
    _is_started = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # Imports and tracebacks must not seek files, which the host would list as refused.
    sys.meta_path[:] = [BuiltinImporter, FrozenImporter, _LateImport]
    codecs.register(_late_codec)
    vars(linecache).update(checkcache=lambda *_: None, updatecache=lambda *_: [])
    traceback.StackSummary.format_frame_summary = _format_frame  # type: ignore[assignment]


def _format_frame(_: object, frame: traceback.FrameSummary, **options: object) -> str:
    place = f'"{frame.filename.removeprefix(_PROJECT)}", line {frame.lineno}, in {frame.name}'
    return f"  File {place}\n" + (f"    {frame.line}\n" if frame.line else "")


class _LateImport:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> NoReturn:
        raise ModuleNotFoundError(f"put `import {name}` at the top of plugin.py", name=name)


def _late_codec(name: str) -> NoReturn:
    raise LookupError(f'unknown encoding; put `codecs.lookup("{name}")` at the top of plugin.py')
