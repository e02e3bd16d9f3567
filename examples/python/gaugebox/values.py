"""Makes values fit the WIT's types, as the bindings stop the instance on one that does not."""

import math
import operator
import re
from typing import SupportsFloat

MAX_U32 = 2**32 - 1
_SURROGATE = re.compile("[\ud800-\udfff]")


def to_text(value: object) -> str:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    return "" if value is None else _SURROGATE.sub("\ufffd", str(value))


def to_bytes(value: bytes | str) -> bytes:
    return to_text(value).encode() if isinstance(value, str) else bytes(memoryview(value))


def to_number(metric: str, value: object) -> float:
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{metric} needs a number, not {value!r}")
    return float(value)


def to_unsigned(name: str, value: int, bits: int) -> int:
    if not 0 <= operator.index(value) < 2**bits:
        raise ValueError(f"{name} must be from 0 to {2**bits - 1}, not {value}")
    return int(value)


def to_milliseconds(timeout: float | None) -> int:
    """The host takes 0 for its default, so the shortest timeout is 1."""
    return 0 if timeout is None else math.ceil(min(max(timeout * 1000, 1), MAX_U32))
