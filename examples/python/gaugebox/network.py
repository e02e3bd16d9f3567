"""HTTP requests, byte streams and certificates."""

from __future__ import annotations

from collections.abc import Mapping

from .errors import ask, unwrap, without_secrets
from .values import to_bytes, to_milliseconds, to_text, to_unsigned
from .wit import Err, Ok, host, streams, tasks, tls

READ_SIZE = 65536


def request(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    timeout: float | None = None,
) -> host.HttpResponse:
    """Gives `status`, `headers` (each a `name` and a `value`) and `body`, whatever the status."""
    asked = _to_request(method, url, headers, body, timeout)
    return ask(without_secrets(asked.url), host.send_request, asked)


def get(
    url: str, headers: Mapping[str, str] | None = None, timeout: float | None = None
) -> host.HttpResponse:
    return request("GET", url, headers, timeout=timeout)


def start_request(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | str = b"",
    timeout: float | None = None,
) -> Pending:
    """Is like `request`, but returns at once.

    Start several and then ask for each `result`, and together they take as long as the slowest.
    """
    return Pending(_to_request(method, url, headers, body, timeout))


def start_get(
    url: str, headers: Mapping[str, str] | None = None, timeout: float | None = None
) -> Pending:
    return start_request("GET", url, headers, timeout=timeout)


class Pending:
    """A request that is under way. It ends with the call."""

    def __init__(self, asked: host.HttpRequest) -> None:
        self._subject = without_secrets(asked.url)
        self._outcome: Ok[tasks.Answer] | Err[host.IoError] | None = None
        try:
            self._id = tasks.start_request(asked)
        except Err as error:
            self._outcome = error

    def result(self) -> host.HttpResponse:
        """Waits, and gives or raises what `request` would have, the same each time."""
        if self._outcome is None:
            if (finished := tasks.wait_for_task([self._id])) is None:
                raise OSError(f"{self._subject}: the request ended with an earlier call")
            self._outcome = finished.outcome
        answer = unwrap(self._subject, self._outcome)
        assert isinstance(answer, tasks.Answer_Response)
        return answer.value


def _to_request(
    method: str,
    url: str,
    headers: Mapping[str, str] | None,
    body: bytes | str,
    timeout: float | None,
) -> host.HttpRequest:
    pairs = [host.Header(to_text(name), to_text(value)) for name, value in (headers or {}).items()]
    timeout_ms = to_milliseconds(timeout)
    return host.HttpRequest(to_text(method), to_text(url), pairs, to_bytes(body), timeout_ms)


def get_peer(address: str, timeout: float | None = None) -> tls.Peer:
    """Gives the `certificates` of HOST:PORT, its own first, and any reason for `distrust`."""
    address = to_text(address)
    return ask(without_secrets(address), tls.get_peer, address, to_milliseconds(timeout))


def connect(address: str, timeout: float | None = None) -> Stream:
    """Opens a stream to HOST:PORT, tls://HOST:PORT, /PATH or unix:/PATH."""
    address = to_text(address)
    subject = without_secrets(address)
    return Stream(ask(subject, streams.connect, address, to_milliseconds(timeout)), subject)


class Stream:
    """A connection, which stays open from call to call for as long as a variable holds it.

    After a read has timed out it is still good. After any other error, close it.
    """

    def __init__(self, stream_id: int, subject: str) -> None:
        self._id, self._subject = stream_id, subject
        self._received = bytearray()
        self.closed = False

    def read(self, most_bytes: int = READ_SIZE, timeout: float | None = None) -> bytes:
        """Waits for at least one byte, and gives none once the other side has closed."""
        data = self.peek(most_bytes, timeout)
        del self._received[: len(data)]
        return data

    def peek(self, most_bytes: int = READ_SIZE, timeout: float | None = None) -> bytes:
        """Is like `read`, but leaves the bytes to be read again."""
        if to_unsigned("most_bytes", most_bytes, 32) and not self._received:
            self._receive(timeout)
        return bytes(self._received[:most_bytes])

    def read_line(self, timeout: float | None = None) -> bytes:
        """Gives a line with its line feed, and raises ConnectionError if the stream ends first."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if not self._receive(timeout):
                raise ConnectionError(f"{self._subject}: closed before the end of a line")
        return self.read(end + 1)

    def write(self, data: bytes | str, timeout: float | None = None) -> None:
        """Sends all of the data."""
        ask(self._subject, streams.write, self._id, to_bytes(data), to_milliseconds(timeout))

    def finish_writing(self) -> None:
        """Tells the other side that nothing more will be written. The stream can still be read."""
        streams.finish_writing(self._id)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._received.clear()
            streams.close(self._id)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _receive(self, timeout: float | None) -> bool:
        data = ask(self._subject, streams.read, self._id, READ_SIZE, to_milliseconds(timeout))
        self._received += data
        return bool(data)
