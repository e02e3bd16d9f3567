"""Has the host follow directories between calls, and read their files while they are there."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from . import wit
from .errors import ask
from .files import Path, to_names
from .values import to_text


def watch_directories(
    root: Path,
    *,
    parents: Iterable[str] = (),
    directories: Iterable[str] | Mapping[str, Iterable[Path]] = (),
    signals: Iterable[Path] = (),
    files: Iterable[Path] = (),
    calls_early: bool = False,
) -> list[wit.files.RemovedDirectory]:
    """Sets the source's one watch, and gives the directories that have been removed, oldest first.

    Call it once in each `collect`, after looking at which directories there are. The host follows
    `directories`, and any that appear in `parents`. Write each as what follows `root`: "" or
    "/a/b". A mapping gives each directory more files of its own.

    In `signals` and `files`, `{}` stands for a directory. All are read when the kernel tells of a
    change to a signal, and now and then while a directory is new. `calls_early` asks for an extra
    call soon after one appears.

    Each result has `path`, `inode`, `appeared_at` (None if that was not seen), `removed_at`, and
    `readings`, each with `file`, `bytes` and `read_at`. Times are in seconds since 1970.
    """
    if not isinstance(directories, Mapping):
        directories = dict.fromkeys(to_names("directories", directories), ())
    named = [
        wit.files.WatchedDirectory(to_text(path), to_names("a directory's files", more_files))
        for path, more_files in directories.items()
    ]
    watch = wit.files.Watch(
        to_text(os.fspath(root)),
        to_names("parents", parents),
        named,
        to_names("signals", signals),
        to_names("files", files),
        bool(calls_early),
    )
    return ask(watch.root, wit.files.watch_directories, watch)
