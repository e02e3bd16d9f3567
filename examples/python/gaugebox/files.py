"""Reads the files that `allow.read` grants."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable

from .errors import ask, os_error, unwrap
from .values import to_text, to_unsigned
from .wit import Err, files, host

Path = str | os.PathLike[str]


@dataclasses.dataclass
class Position:
    """How far a log has been read. Inherit from it in the state, or keep one there for each log."""

    offset: int = 0
    mark: str = ""  # How the host knows the file again after a rotation.


@dataclasses.dataclass(frozen=True)
class Progress:
    size_bytes: float  # The size of the file that is at the path now.
    unread_bytes: float  # Above 0 if time ran short. The next call reads on.


def tail(path: Path, position: Position, on_line: Callable[[str], object]) -> Progress:
    """Gives `on_line` each new whole line of a log, through rotations, and moves `position` on.

    A line has no line ending, and U+FFFD in place of what is not UTF-8. The position moves a
    batch at a time. So if `on_line` raises, it is still given the rest of the batch, and then that
    is raised: a caller who catches it gets no line twice.
    """
    name = _name(path)
    while True:
        start = files.Position(to_unsigned("offset", position.offset, 64), to_text(position.mark))
        batch = ask(name, files.read_lines, name, start)
        text = batch.bytes.decode(errors="replace")
        first_error = None
        for line in text.replace("\r\n", "\n").split("\n")[:-1]:
            try:
                on_line(line)
            except Exception as error:
                first_error = first_error or error
        position.offset, position.mark = batch.next.offset, batch.next.mark
        if first_error:
            raise first_error
        if not batch.has_more:
            return Progress(batch.size_bytes, batch.unread_bytes)


def read_file(path: Path) -> bytes:
    name = _name(path)
    return unwrap(name, host.read_files([name])[0])


def read_part(path: Path, offset: int, most_bytes: int) -> files.FilePart:
    """Gives `bytes`, and the `size_bytes`, `device` and `inode` of the file that they are from."""
    name = _name(path)
    offset, most_bytes = (
        to_unsigned("offset", offset, 64),
        to_unsigned("most_bytes", most_bytes, 32),
    )
    return ask(name, files.read_part, name, offset, most_bytes)


def read_link(path: Path) -> str:
    """Gives what a symbolic link says. What it leads to need not be granted."""
    name = _name(path)
    return unwrap(name, files.read_links([name])[0])


def stat(path: Path) -> host.FileInfo:
    """Gives `is_dir`, `size_bytes`, `modified` (seconds since 1970) and `links`."""
    name = _name(path)
    return unwrap(name, host.stat_files([name])[0])


def list_dir(path: Path) -> list[host.DirEntry]:
    """Gives the `name`, `is_dir` and `inode` of each entry that is granted."""
    name = _name(path)
    return ask(name, host.list_dir, name)


def get_disk_usages(mount_points: Iterable[Path]) -> list[host.DiskUsage | OSError]:
    """Gives the usage or the error of each. `allow.disk-usage` will do in place of `allow.read`.

    A usage has `size_bytes`, `free_bytes`, `available_bytes`, `inodes` and `free_inodes`.
    """
    names = to_names("mount_points", mount_points)
    return [
        os_error(name, usage.value) if isinstance(usage, Err) else usage.value
        for name, usage in zip(names, files.get_disk_usages(names), strict=True)
    ]


def directories_changed(paths: Iterable[Path]) -> bool:
    """Tells whether an entry may have come, gone or been replaced since this instance last asked.

    Ask first, and list them if it is true. It is true if other paths were given then, and whenever
    the host cannot tell. Only a directory's parent tells that it has been replaced, so give that
    too.
    """
    return files.directories_changed(to_names("paths", paths))


def read_in_directories(
    directories: Iterable[Path], paths: Iterable[Path]
) -> list[list[bytes | OSError]]:
    """Gives a list for each directory, with the content or the error of each path.

    In each path the first `{}` stands for a directory. It raises only if the batch is too large.
    """
    names, patterns = to_names("directories", directories), to_names("paths", paths)
    joined = ask("files in many directories", files.read_in_directories, names, patterns)
    lengths, end = iter(joined.lengths), 0

    def take(directory: str, pattern: str) -> bytes | OSError:
        nonlocal end
        length = next(lengths)
        if isinstance(length, Err):
            return os_error(pattern.replace("{}", directory, 1), length.value)
        start, end = end, end + length.value
        return joined.bytes[start:end]

    return [[take(name, pattern) for pattern in patterns] for name in names]


def to_names(what: str, paths: Iterable[Path]) -> list[str]:
    # A lone string would otherwise pass for a list of its characters.
    if isinstance(paths, str):
        raise TypeError(f"{what} must be a list of paths, not {paths!r}")
    return [_name(path) for path in paths]


def _name(path: Path) -> str:
    return to_text(os.fspath(path))
