"""Makes a `socket.socket` a stream of the host's."""

import errno
import os
import socket
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from .. import network
from . import filenos

T = TypeVar("T")

AF_UNIX = getattr(socket, "AF_UNIX", 1000)  # WASI has none, so any unused number will do.

_look_up = socket.gethostbyname


class LookedUpAddress(str):
    """An IP address that knows its name, by which a connection to it is granted."""

    name: str


class StreamSocket(socket.socket):
    """Has no descriptor. It inherits `makefile`, and `close`, which waits for those files."""

    def __init__(
        self, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None
    ) -> None:
        if type not in (-1, socket.SOCK_STREAM) or fileno is not None:
            raise PermissionError(errno.EACCES, "a plugin can open only TCP and Unix streams")
        self._io_refs, self._closed = 0, False  # The base class counts its files in these.
        self._family = socket.AF_INET if family == -1 else family
        self._timeout = socket.getdefaulttimeout()
        self._options: dict[tuple[int, int], Any] = {}
        self._stream: network.Stream | None = None
        self._peer: Any = None
        self._fileno = filenos.assign(self)

    @property
    def family(self) -> Any:
        return self._family

    @property
    def type(self) -> socket.SocketKind:
        return socket.SOCK_STREAM

    @property
    def timeout(self) -> float | None:
        return self._timeout

    def connect(self, address: Any) -> None:
        is_unix = self._family == AF_UNIX
        target = f"unix:{os.fsdecode(address)}" if is_unix else host_and_port(*address[:2])
        self._stream = _with_errno(lambda: network.connect(target, self._timeout or None))
        self._peer = address

    def connect_ex(self, address: Any) -> int:
        try:
            self.connect(address)
        except OSError as error:
            return error.errno or errno.ETIMEDOUT
        return 0

    def sendall(self, data: Any, flags: int = 0) -> None:
        stream = self._connected()
        _with_errno(lambda: stream.write(memoryview(data).tobytes(), self._timeout or None))

    def send(self, data: Any, flags: int = 0) -> int:
        self.sendall(data)
        return memoryview(data).nbytes

    def recv(self, size: int, flags: int = 0) -> bytes:
        stream = self._connected()
        read = stream.peek if flags & socket.MSG_PEEK else stream.read
        timeout = 0 if flags & socket.MSG_DONTWAIT else self._timeout
        try:
            data = _with_errno(lambda: read(size, timeout))
        except TimeoutError:
            if timeout == 0:
                raise BlockingIOError(errno.EAGAIN, "nothing has come yet") from None
            raise
        if flags == socket.MSG_WAITALL:
            while len(data) < size and (more := self.recv(size - len(data))):
                data += more
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        view = memoryview(buffer).cast("B")
        data = self.recv(nbytes or len(view), flags)
        view[: len(data)] = data
        return len(data)

    def recvfrom(self, size: int, flags: int = 0) -> tuple[bytes, Any]:
        return self.recv(size, flags), self._peer

    def wait_until_readable(self, timeout: float | None) -> bool:
        try:
            self._connected().peek(1, timeout)
        except OSError as error:
            return not isinstance(error, TimeoutError)  # Any other is for `recv` to raise.
        return True

    def settimeout(self, timeout: float | None) -> None:
        self._timeout = timeout

    def gettimeout(self) -> float | None:
        return self._timeout

    def setblocking(self, is_blocking: bool) -> None:
        self._timeout = None if is_blocking else 0

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setsockopt(self, level: int, option: int, value: Any, length: int = 0) -> None:
        """Only remembers the option, as the connection is the host's."""
        self._options[level, option] = value

    def getsockopt(self, level: int, option: int, length: int = 0) -> Any:
        return self._options.get((level, option), 0)

    def getpeername(self) -> Any:
        self._connected()
        return self._peer

    def getsockname(self) -> Any:
        return "" if self._family == AF_UNIX else ("0.0.0.0", 0)

    def fileno(self) -> int:
        return self._fileno

    def shutdown(self, how: int) -> None:
        stream = self._connected()
        if how == socket.SHUT_RDWR:
            stream.close()
        elif how == socket.SHUT_WR:
            stream.finish_writing()

    def bind(self, *_: object) -> NoReturn:
        raise PermissionError(errno.EACCES, "a plugin cannot bind a socket or listen on one")

    listen = bind

    def _real_close(self) -> None:
        self._fileno = -1
        if self._stream:
            self._stream.close()

    def _connected(self) -> network.Stream:
        if self._stream is None or self._stream.closed:
            raise OSError(errno.ENOTCONN, "the socket is not connected")
        return self._stream


def host_and_port(host: str | bytes, port: int) -> str:
    name = host.name if isinstance(host, LookedUpAddress) else os.fsdecode(host)
    is_ipv6 = ":" in name and not name.startswith("tls://")
    return f"[{name}]:{port}" if is_ipv6 else f"{name}:{port}"


def getaddrinfo(
    host: str,
    port: int | str | None,
    family: int = 0,
    type: int = 0,
    proto: int = 0,
    flags: int = 0,
) -> list[tuple[int, int, int, str, tuple[str, int]]]:
    """Leaves the name as it is, for the host to check against the grants and then look up."""
    address = (host or "localhost", int(port or 0))
    return [(family or socket.AF_INET, type or socket.SOCK_STREAM, proto, "", address)]


def gethostbyname(name: str) -> str:
    address = LookedUpAddress(_look_up(name))
    address.name = name
    return address


def _with_errno(operation: Callable[[], T]) -> T:
    """Gives the host's error the number, and so the class, that clients of `socket` look for."""
    try:
        return operation()
    except TimeoutError:
        raise  # A socket's own timeout has no number either.
    except OSError as error:
        raise OSError(_errno(error), str(error)) from None


def _errno(error: OSError) -> int:
    match error:
        case ConnectionError():
            return errno.ECONNREFUSED if "refused" in str(error).lower() else errno.ECONNABORTED
        case PermissionError():
            return errno.EACCES
        case FileNotFoundError():
            return errno.ENOENT
    return errno.EIO


REPLACEMENTS = [
    (socket, "socket", StreamSocket),
    (socket, "getaddrinfo", getaddrinfo),
    (socket, "gethostbyname", gethostbyname),
    (socket, "AF_UNIX", AF_UNIX),
]
