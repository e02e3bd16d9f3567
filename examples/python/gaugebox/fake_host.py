"""The host's functions, over a machine that is held in memory. Tests use `gaugebox.testing`."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import wit
from .wit import Err, Ok, files, host, kernel, tasks, tls

T = TypeVar("T")

# An id is never used twice, so a stream that outlives its test cannot close one of the next.
_ids = itertools.count(1)


@dataclasses.dataclass
class File:
    content: bytes = b""
    modified: float = 0
    inode: int = dataclasses.field(default_factory=lambda: next(_ids))


@dataclasses.dataclass
class Connection:
    address: str
    answer: Callable[[bytes], bytes | None]
    unread: bytes
    is_ended: bool = False


@dataclasses.dataclass
class Machine:
    """What a plugin can see. A test may read and set any of it."""

    files: dict[str, File] = dataclasses.field(default_factory=dict)
    links: dict[str, str] = dataclasses.field(default_factory=dict)
    removed_directories: list[wit.files.RemovedDirectory] = dataclasses.field(default_factory=list)
    disks: dict[str, host.DiskUsage] = dataclasses.field(default_factory=dict)
    replies: dict[str, host.HttpResponse] = dataclasses.field(default_factory=dict)
    requests: list[host.HttpRequest] = dataclasses.field(default_factory=list)
    servers: dict[str, Connection] = dataclasses.field(default_factory=dict)
    connections: dict[int, Connection] = dataclasses.field(default_factory=dict)
    peers: dict[str, tls.Peer] = dataclasses.field(default_factory=dict)
    clock: kernel.ClockStatus | None = None
    environment: dict[str, str] = dataclasses.field(default_factory=dict)
    faults: dict[str, host.IoError] = dataclasses.field(default_factory=dict)
    saved_state: bytes | None = None
    kept_next_tick: bool = False  # Whether the last collection called `keep_next_tick`.
    listings: dict[str, list[host.DirEntry]] | None = None  # What `directories_changed` last saw.


class Imports:
    """Has a method for each function that the WIT imports."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._tasks: dict[int, tasks.FinishedTask] = {}

    def read_files(self, paths: list[str]) -> list[Ok[bytes] | Err[host.IoError]]:
        return _each(paths, lambda path: self._file(path).content)

    def stat_files(self, paths: list[str]) -> list[Ok[host.FileInfo] | Err[host.IoError]]:
        return _each(paths, self._stat)

    def read_links(self, paths: list[str]) -> list[Ok[str] | Err[host.IoError]]:
        return _each(paths, lambda path: self._find(self._machine.links, path))

    def list_dir(self, path: str) -> list[host.DirEntry]:
        self._check(path)
        prefix = path.rstrip("/") + "/"
        paths = [*self._machine.files, *self._machine.links]
        below = [each.removeprefix(prefix) for each in paths if each.startswith(prefix)]
        if not below:
            raise Err(host.IoError_NotFound())
        entries = sorted({(each.partition("/")[0], "/" in each) for each in below})
        inodes = {name: file.inode for name, file in self._machine.files.items()}
        return [
            host.DirEntry(name, is_dir, inodes.get(prefix + name, 0)) for name, is_dir in entries
        ]

    def read_part(self, path: str, offset: int, most_bytes: int) -> files.FilePart:
        file = self._file(path)
        return files.FilePart(file.content[offset:][:most_bytes], len(file.content), 1, file.inode)

    def read_lines(self, path: str, start: files.Position) -> files.Lines:
        """Unlike the host, it does not go back for the rest of a rotated file."""
        file = self._file(path)
        mark, size = str(file.inode), len(file.content)
        offset = start.offset if start.mark in ("", mark) and start.offset <= size else 0
        lines = file.content[offset : file.content.rfind(b"\n") + 1]
        return files.Lines(lines, files.Position(offset + len(lines), mark), False, size, 0)

    def read_in_directories(self, directories: list[str], names: list[str]) -> files.JoinedFiles:
        paths = [name.replace("{}", directory, 1) for directory in directories for name in names]
        contents = self.read_files(paths)
        return files.JoinedFiles(
            b"".join(content.value for content in contents if isinstance(content, Ok)),
            [Ok(len(each.value)) if isinstance(each, Ok) else each for each in contents],
        )

    def directories_changed(self, paths: list[str]) -> bool:
        before, self._machine.listings = self._machine.listings, None
        try:
            self._machine.listings = {path: self.list_dir(path) for path in paths}
        except Err:
            return True
        return self._machine.listings != before

    def watch_directories(self, watch: files.Watch) -> list[files.RemovedDirectory]:
        self._check(watch.root)
        removed, self._machine.removed_directories = self._machine.removed_directories, []
        return removed

    def get_disk_usage(self, mount_point: str) -> host.DiskUsage:
        return self._find(self._machine.disks, mount_point)

    def get_disk_usages(self, points: list[str]) -> list[Ok[host.DiskUsage] | Err[host.IoError]]:
        return _each(points, self.get_disk_usage)

    def page_size(self) -> int:
        return 4096

    def send_request(self, request: host.HttpRequest) -> host.HttpResponse:
        self._machine.requests.append(request)
        self._check(request.url)
        return self._reach(self._machine.replies, f"{request.method} {request.url}")

    def connect(self, address: str, timeout_ms: int) -> int:
        server = self._reach(self._machine.servers, address.removeprefix("unix:"))
        stream_id = next(_ids)
        self._machine.connections[stream_id] = dataclasses.replace(server)
        return stream_id

    def read(self, stream_id: int, most_bytes: int, timeout_ms: int) -> bytes:
        connection = self._connection(stream_id)
        if not connection.unread and not connection.is_ended:
            raise Err(host.IoError_TimedOut())
        data, connection.unread = connection.unread[:most_bytes], connection.unread[most_bytes:]
        return data

    def write(self, stream_id: int, data: bytes, timeout_ms: int) -> None:
        connection = self._connection(stream_id)
        if (answer := connection.answer(data)) is None:
            connection.is_ended = True
        else:
            connection.unread += answer

    def finish_writing(self, stream_id: int) -> None:
        """The fake servers have answered each write, so they now end their side too."""
        if connection := self._machine.connections.get(stream_id):
            connection.is_ended = True

    def close(self, stream_id: int) -> None:
        self._machine.connections.pop(stream_id, None)

    def get_peer(self, address: str, timeout_ms: int) -> tls.Peer:
        return self._reach(self._machine.peers, address)

    def start_request(self, request: host.HttpRequest) -> int:
        return self._start(lambda: tasks.Answer_Response(self.send_request(request)))

    def start_connect(self, address: str, timeout_ms: int) -> int:
        def connect_and_close() -> tasks.Answer:
            self.close(self.connect(address, timeout_ms))
            return tasks.Answer_Connected()

        return self._start(connect_and_close)

    def start_get_peer(self, address: str, timeout_ms: int) -> int:
        return self._start(lambda: tasks.Answer_Peer(self.get_peer(address, timeout_ms)))

    def wait_for_task(self, ids: list[int]) -> tasks.FinishedTask | None:
        return next((self._tasks.pop(each) for each in ids if each in self._tasks), None)

    def keep_next_tick(self) -> None:
        self._machine.kept_next_tick = True

    def get_clock_status(self) -> kernel.ClockStatus:
        if self._machine.clock is None:
            raise Err(host.IoError_Denied("not granted"))
        return self._machine.clock

    def load_state(self) -> bytes | None:
        return self._machine.saved_state

    def save_state(self, state: bytes) -> None:
        self._machine.saved_state = state

    def _start(self, work: Callable[[], tasks.Answer]) -> int:
        """A fake task is finished as soon as it starts."""
        task_id = next(_ids)
        self._tasks[task_id] = tasks.FinishedTask(task_id, 0, _attempt(work))
        return task_id

    def _stat(self, path: str) -> host.FileInfo:
        if path not in self._machine.files:
            subfolders = sum(entry.is_dir for entry in self.list_dir(path))
            return host.FileInfo(True, 0, 0, 2 + subfolders)
        file = self._file(path)
        return host.FileInfo(False, len(file.content), file.modified, 1)

    def _file(self, path: str) -> File:
        return self._find(self._machine.files, path)

    def _connection(self, stream_id: int) -> Connection:
        if (connection := self._machine.connections.get(stream_id)) is None:
            raise Err(host.IoError_Other("the stream is closed"))
        self._check(connection.address)
        return connection

    def _find(self, table: Mapping[str, T], path: str) -> T:
        self._check(path)
        if path not in table:
            raise Err(host.IoError_NotFound())
        return table[path]

    def _reach(self, table: Mapping[str, T], address: str) -> T:
        self._check(address)
        if address not in table:
            raise Err(host.IoError_Unreachable("connection refused"))
        return table[address]

    def _check(self, subject: str) -> None:
        if fault := self._machine.faults.get(subject):
            raise Err(fault)


def _each(paths: list[str], function: Callable[[str], T]) -> list[Ok[T] | Err[host.IoError]]:
    return [_attempt(functools.partial(function, path)) for path in paths]


def _attempt(work: Callable[[], T]) -> Ok[T] | Err[host.IoError]:
    try:
        return Ok(work())
    except Err as error:
        return error
