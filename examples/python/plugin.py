from dataclasses import dataclass

import gaugebox


@dataclass
class Config:
    path: str = "/var/log/syslog"
    match: str = "ERROR"


@dataclass
class State:
    offset: int = 0
    matches: int = 0


def collect(config: Config, state: State, report: gaugebox.Report, call: gaugebox.Call) -> None:
    record = report.record(path=config.path)
    try:
        log = gaugebox.read_file(config.path)
    except OSError as error:
        report.warn(error)
    else:
        if len(log) < state.offset:  # The log was rotated.
            state.offset = 0
        *lines, unfinished = log[state.offset :].split(b"\n")
        state.matches += sum(config.match.encode() in line for line in lines)
        state.offset = len(log) - len(unfinished)
        record.gauge("logcount_file_size_bytes", "Size of the log.", len(log))
    record.counter("logcount_matches_total", "Lines that held the text.", state.matches)


Source = gaugebox.plugin(
    "logcount", "0.1.0", "Counts the lines of a log that hold some text", collect, Config, State
)
