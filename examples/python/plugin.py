from dataclasses import dataclass

import gaugebox


@dataclass
class Config:
    path: str = "/var/log/syslog"
    match: str = "ERROR"


@dataclass
class State(gaugebox.Position):
    matches: int = 0


def collect(config: Config, state: State, report: gaugebox.Report, call: gaugebox.Call) -> None:
    def count(line: str) -> None:
        if config.match in line:
            state.matches += 1

    record = report.record(path=config.path)
    is_read_to_end = False
    try:
        log = gaugebox.tail(config.path, state, count)
    except OSError as error:
        report.warn(error)
    else:
        is_read_to_end = log.unread_bytes == 0
        record.gauge("logcount_file_size_bytes", "Size of the log.", log.size_bytes)
    # A 0 would claim that no line matches, which is only known once all have been read.
    if state.matches or is_read_to_end:
        record.counter("logcount_matches_total", "Lines that held the text.", state.matches)


Source = gaugebox.plugin(
    "logcount", "0.1.0", "Counts the lines of a log that hold some text", collect, Config, State
)
