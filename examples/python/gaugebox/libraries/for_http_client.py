"""Makes each request of `http.client` a request of the host's. urllib and urllib3 build on it."""

import io
from http import client
from typing import Any
from urllib.parse import urlsplit

from .. import network
from ..wit import host
from .for_socket import host_and_port

NO_PROXY = "the host sends each request itself, and uses no proxy"


class Exchange(io.RawIOBase):
    """Takes a request as HTTP/1.1. The first read sends it, and reads give the reply."""

    def __init__(self, origin: str, timeout: float | None) -> None:
        self.origin, self.timeout = origin, timeout
        self.request = io.BytesIO()
        self._reply: io.BytesIO | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._reply = self._reply or io.BytesIO(self._send())
        return self._reply.readinto(buffer)

    def _send(self) -> bytes:
        self.request.seek(0)
        method, target, _ = self.request.readline().decode("latin-1").split()
        if not target.startswith("/"):
            raise OSError(NO_PROXY)
        message = client.parse_headers(self.request)
        is_chunked = message.get("Transfer-Encoding", "").lower() == "chunked"
        body = _join_chunks(self.request) if is_chunked else self.request.read()
        # The host refuses any Host header, which is right only for one that the plugin chose.
        if urlsplit(f"//{message['Host']}").hostname == urlsplit(self.origin).hostname:
            del message["Host"]
        headers = {name: ", ".join(message.get_all(name, [])) for name in message}
        reply = network.request(method, self.origin + target, headers, body, self.timeout)
        return _format_reply(reply, has_body=method != "HEAD")


class ExchangeSocket:
    """As much of a socket as a connection needs for one exchange."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    def settimeout(self, timeout: float | None) -> None:
        self._exchange.timeout = timeout

    def setsockopt(self, *_: object) -> None:
        """Options have no effect, as the connection is the host's."""

    def sendall(self, data: bytes) -> None:
        self._exchange.request.write(data)

    def makefile(self, mode: str) -> io.BufferedIOBase:
        return io.BufferedReader(self._exchange)

    def close(self) -> None:
        """Leaves the exchange open, as its reply is read after this."""


def connect(connection: Any) -> None:
    if connection._tunnel_host:
        raise OSError(NO_PROXY)
    scheme = "https" if connection.default_port == client.HTTPS_PORT else "http"
    name = connection.host.strip("[]").encode("idna")
    address = host_and_port(name, connection.port).removesuffix(f":{connection.default_port}")
    # With no timeout given, the connection holds a marker object.
    timeout = connection.timeout if isinstance(connection.timeout, int | float) else None
    connection.sock = ExchangeSocket(Exchange(f"{scheme}://{address}", timeout))


def _join_chunks(chunks: io.BytesIO) -> bytes:
    body = bytearray()
    while size := int(chunks.readline(), 16):
        body += chunks.read(size)
        chunks.readline()
    return bytes(body)


def _format_reply(reply: host.HttpResponse, has_body: bool) -> bytes:
    # The body has come whole and decompressed, so the server's framing no longer describes it.
    framing = {"connection": "close"}
    if has_body:
        framing["content-length"] = str(len(reply.body))
    stale = {"transfer-encoding", *framing}
    headers = [(each.name, each.value) for each in reply.headers if each.name.lower() not in stale]
    lines = [f"HTTP/1.1 {reply.status} {client.responses.get(reply.status, '')}"]
    lines += [f"{name}: {value}" for name, value in [*headers, *framing.items()]]
    return "\r\n".join([*lines, "", ""]).encode() + reply.body


REPLACEMENTS = [
    (client.HTTPConnection, "connect", connect),
    (client.HTTPSConnection, "connect", connect),
]
