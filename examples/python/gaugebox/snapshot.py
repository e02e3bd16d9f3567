"""Fits Python to life in a snapshot.

The build runs all top-level code, and keeps the memory that it leaves. Files can be imported only
before that point, and the host can be called only after it.
"""

import codecs
import importlib
import inspect
import io
import linecache
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, FrozenImporter
from typing import NoReturn

from . import wit
from .source import PROJECT

# The standard library imports these on first use.
_LATE_IMPORTS = """
    _strptime ast difflib heapq locale unicodedata warnings encodings.ascii encodings.cp437
    encodings.cp1252 encodings.idna encodings.latin_1 encodings.punycode encodings.unicode_escape
    encodings.utf_8_sig encodings.utf_16 encodings.utf_16_be encodings.utf_16_le encodings.utf_32
    encodings.utf_32_be encodings.utf_32_le encodings.hex_codec
"""

_is_running = False


def guard_host() -> None:
    """Makes a call to the host during the build an exception, where it would be a bare trap."""
    interfaces = (wit.host, wit.files, wit.streams, wit.tls, wit.tasks, wit.schedule, wit.kernel)
    for interface in interfaces:
        for name, function in inspect.getmembers(interface, inspect.isfunction):
            if function.__module__ == interface.__name__:
                setattr(interface, name, _once_running(function))


def prepare() -> None:
    """Loads what will be needed later. It is the last thing that the build runs."""
    for name in _LATE_IMPORTS.split():
        importlib.import_module(name)
    for module in list(sys.modules.values()):
        if (file := getattr(module, "__file__", None)) and file.startswith(PROJECT):
            linecache.getlines(file)


def resume() -> None:
    """Is the first thing that an instance runs."""
    global _is_running
    _is_running = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    # Imports and tracebacks must not seek files, which the host would list as refused.
    sys.meta_path[:] = [BuiltinImporter, FrozenImporter, _LateImport]
    codecs.register(_late_codec)
    vars(linecache).update(checkcache=lambda *_: None, updatecache=lambda *_: [])
    traceback.StackSummary.format_frame_summary = _format_frame  # type: ignore[assignment]


def _format_frame(_: object, frame: traceback.FrameSummary, **options: object) -> str:
    place = f'"{frame.filename.removeprefix(PROJECT)}", line {frame.lineno}, in {frame.name}'
    return f"  File {place}\n" + (f"    {frame.line}\n" if frame.line else "")


class _LateImport:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> NoReturn:
        raise ModuleNotFoundError(f"put `import {name}` at the top of plugin.py", name=name)


def _late_codec(name: str) -> NoReturn:
    raise LookupError(f'unknown encoding; put `codecs.lookup("{name}")` at the top of plugin.py')


def _once_running(function: Callable[..., object]) -> Callable[..., object]:
    def call(*arguments: object, **named: object) -> object:
        if not _is_running:
            raise RuntimeError("top-level code runs with no host: move this into `start`")
        return function(*arguments, **named)

    return call
