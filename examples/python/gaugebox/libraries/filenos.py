"""Numbers the sockets, which have no descriptors, so that `select` can find them again."""

import errno
import itertools
import weakref
from typing import Protocol


class Waitable(Protocol):
    def wait_until_readable(self, timeout: float | None) -> bool: ...


_sockets: weakref.WeakValueDictionary[int, Waitable] = weakref.WeakValueDictionary()
_numbers = itertools.count(1_000_000)  # These are far from those of real files.


def assign(socket: Waitable) -> int:
    fileno = next(_numbers)
    _sockets[fileno] = socket
    return fileno


def find(fileno: int) -> Waitable:
    if fileno not in _sockets:
        raise OSError(errno.EBADF, "a plugin can wait only for an open socket")
    return _sockets[fileno]
