"""What `collect` fills in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import SupportsFloat

from .values import to_number, to_text
from .wit import model


class Record:
    """The metrics of one thing. A counter or gauge of None is left out."""

    def __init__(self, metrics: list[model.Metric], help: dict[str, str]) -> None:
        self._metrics, self._help = metrics, help

    def counter(self, name: str, help: str, value: SupportsFloat | None) -> Record:
        if value is None:
            return self
        return self._add(name, help, model.Value_Counter(to_number(name, value)))

    def gauge(self, name: str, help: str, value: SupportsFloat | None) -> Record:
        if value is None:
            return self
        return self._add(name, help, model.Value_Gauge(to_number(name, value)))

    def histogram(
        self, name: str, help: str, count: float, sum: float, buckets: Mapping[float, float]
    ) -> Record:
        """`buckets` maps each finite bound to how many observations were at most that."""
        rows = [model.Bucket(*pair) for pair in _sorted_pairs(name, buckets)]
        value = model.Histogram(to_number(name, count), to_number(name, sum), rows)
        return self._add(name, help, model.Value_Histogram(value))

    def summary(
        self, name: str, help: str, count: float, sum: float, quantiles: Mapping[float, float]
    ) -> Record:
        """`quantiles` maps ranks, from 0 to 1, to values."""
        rows = [model.Quantile(*pair) for pair in _sorted_pairs(name, quantiles)]
        value = model.Summary(to_number(name, count), to_number(name, sum), rows)
        return self._add(name, help, model.Value_Summary(value))

    def _add(self, name: str, help: str, value: model.Value) -> Record:
        self._metrics.append(model.Metric(to_text(name), value))
        if help:
            self._help[name] = help
        return self


class Report:
    """What one call returns."""

    def __init__(self) -> None:
        self._records: list[model.MetricRecord] = []
        self._help: dict[str, str] = {}
        self._warnings: list[str] = []

    def record(self, /, **labels: object) -> Record:
        """Starts the record of one thing, such as a disk or a queue."""
        return self._start(labels, finished=False)

    def finished_record(self, /, **labels: object) -> Record:
        """Starts the record of a thing that is gone. Report it once: the host keeps serving it."""
        return self._start(labels, finished=True)

    def warn(self, warning: object) -> None:
        """Says what could not be measured this time, which marks the source degraded."""
        self._warnings.append(to_text(warning))

    def _start(self, labels: Mapping[str, object], finished: bool) -> Record:
        pairs = [model.Label(to_text(name), to_text(value)) for name, value in labels.items()]
        self._records.append(model.MetricRecord(pairs, [], finished))
        return Record(self._records[-1].metrics, self._help)

    def _finish(self) -> model.Report:
        help = [model.MetricHelp(to_text(name), to_text(text)) for name, text in self._help.items()]
        return model.Report([each for each in self._records if each.metrics], help, self._warnings)


def _sorted_pairs(metric: str, pairs: Mapping[float, float]) -> list[tuple[float, float]]:
    return sorted(
        (to_number(metric, key), to_number(metric, value)) for key, value in pairs.items()
    )
