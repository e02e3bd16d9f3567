"""Lets `select` and `selectors` wait for sockets that are the host's streams."""

import select
import time
from collections.abc import Iterable
from typing import Any

from . import filenos

# The host waits for one stream at a time, so several are asked in turn, each for this long.
TURN_SECONDS = 0.005


def select_sockets(
    readers: Iterable[Any],
    writers: Iterable[Any],
    errors: Iterable[Any],
    timeout: float | None = None,
) -> tuple[list[Any], list[Any], list[Any]]:
    """A socket can always be written to, as the host does the waiting."""
    readers, writers = list(readers), list(writers)
    if writers:
        timeout = 0
    if not readers:
        time.sleep(timeout or 0)
        return [], writers, []
    # Counting turns, and not the clock, makes the same calls in a replay as in its recording.
    remaining = float("inf") if timeout is None else timeout
    while True:
        turn = min(TURN_SECONDS, remaining / len(readers))
        ready = [reader for reader in readers if _socket(reader).wait_until_readable(turn)]
        remaining -= TURN_SECONDS * len(readers)
        if ready or remaining <= 0:
            return ready, writers, []


class Poll:
    def __init__(self) -> None:
        self._masks: dict[int, int] = {}

    def register(self, file: Any, mask: int = select.POLLIN | select.POLLOUT) -> None:
        self._masks[_fileno(file)] = mask

    modify = register

    def unregister(self, file: Any) -> None:
        del self._masks[_fileno(file)]

    def poll(self, timeout_ms: float | None = None) -> list[tuple[int, int]]:
        readable, writable, _ = select_sockets(
            [fileno for fileno, mask in self._masks.items() if mask & select.POLLIN],
            [fileno for fileno, mask in self._masks.items() if mask & select.POLLOUT],
            [],
            None if timeout_ms is None or timeout_ms < 0 else timeout_ms / 1000,
        )
        ready = dict.fromkeys(readable, select.POLLIN)
        for fileno in writable:
            ready[fileno] = ready.get(fileno, 0) | select.POLLOUT
        return list(ready.items())


def _fileno(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _socket(file: Any) -> filenos.Waitable:
    return filenos.find(_fileno(file))


# `selectors` keeps `select` in a class, where a plain function would become a method.
REPLACEMENTS = [(select, "select", staticmethod(select_sockets)), (select, "poll", Poll)]
