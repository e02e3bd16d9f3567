"""Stands in for the bindings outside the .wasm, and passes their calls to the fake host."""

from dataclasses import dataclass, make_dataclass
from typing import Any, ClassVar


@dataclass
class Ok:
    value: Any


@dataclass
class Err(Exception):
    value: Any


class Interface:
    """Has a dataclass for each type that it is given. Any other name is the fake host's."""

    fake_host: ClassVar[object] = None

    def __init__(self, **fields_by_type: str) -> None:
        for name, fields in fields_by_type.items():
            setattr(self, name, make_dataclass(name, fields.split()))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if Interface.fake_host is None:
            raise RuntimeError("there is no host: move this into `start`, or make a FakeHost")
        return getattr(Interface.fake_host, name)


model = Interface(
    Label="name value",
    Bucket="upper_bound count",
    Histogram="count sum buckets",
    Quantile="rank value",
    Summary="count sum quantiles",
    Value_Counter="value",
    Value_Gauge="value",
    Value_Histogram="value",
    Value_Summary="value",
    Metric="name value",
    MetricRecord="labels metrics finished",
    MetricHelp="name help",
    Report="records help warnings",
)
source = Interface(PluginInfo="name version description", CallInfo="source scheduled timeout_ms")
host = Interface(
    IoError_NotFound="",
    IoError_Denied="value",
    IoError_TooLarge="",
    IoError_TimedOut="",
    IoError_Unreachable="value",
    IoError_Other="value",
    DirEntry="name is_dir inode",
    FileInfo="is_dir size_bytes modified links",
    DiskUsage="size_bytes free_bytes available_bytes inodes free_inodes",
    Header="name value",
    HttpRequest="method url headers body timeout_ms",
    HttpResponse="status headers body",
)
files = Interface(
    FilePart="bytes size_bytes device inode",
    Position="offset mark",
    Lines="bytes next has_more size_bytes unread_bytes",
    Watch="root parents directories signals files calls_early",
    WatchedDirectory="path more_files",
    RemovedDirectory="path inode appeared_at removed_at readings",
    LastReading="file bytes read_at",
    JoinedFiles="bytes lengths",
)
streams = Interface()
tls = Interface(
    Certificate="subject issuer names not_before not_after", Peer="certificates distrust"
)
tasks = Interface(
    Answer_Response="value",
    Answer_Connected="",
    Answer_Peer="value",
    FinishedTask="id seconds outcome",
)
schedule = Interface()
kernel = Interface(
    ClockStatus="""
        is_synchronized status offset_seconds frequency_ratio max_error_seconds
        estimated_error_seconds loop_time_constant tick_seconds tai_offset_seconds
        pps_frequency_hertz pps_jitter_seconds pps_shift_seconds pps_stability_hertz pps_jitters
        pps_calibrations pps_errors pps_instabilities
    """
)
