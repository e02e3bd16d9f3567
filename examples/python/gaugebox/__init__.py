"""Turns a `collect` function into a gaugebox plugin. Start with `plugin`.

Each function that asks the host raises an OSError that names its subject and the cause. A timeout
is in seconds, and None takes the host's default: half of what is left of the call's time.

For the rest of wit/metrics.wit, use the raw bindings: `gaugebox.host.get_disk_usage("/")`. They
raise `gaugebox.Err`, and stop the instance if an argument has the wrong type.
"""

from .files import (
    Position,
    Progress,
    directories_changed,
    get_disk_usages,
    list_dir,
    read_file,
    read_in_directories,
    read_link,
    read_part,
    stat,
    tail,
)
from .kernel import get_clock_status
from .network import Pending, Stream, connect, get, get_peer, request, start_get, start_request
from .report import Record, Report
from .schedule import keep_next_tick
from .source import Call, Empty, Event, plugin
from .watch import watch_directories
from .wit import Err, host

__all__ = [
    "Call",
    "Empty",
    "Err",
    "Event",
    "Pending",
    "Position",
    "Progress",
    "Record",
    "Report",
    "Stream",
    "connect",
    "directories_changed",
    "get",
    "get_clock_status",
    "get_disk_usages",
    "get_peer",
    "host",
    "keep_next_tick",
    "list_dir",
    "plugin",
    "read_file",
    "read_in_directories",
    "read_link",
    "read_part",
    "request",
    "start_get",
    "start_request",
    "stat",
    "tail",
    "watch_directories",
]
