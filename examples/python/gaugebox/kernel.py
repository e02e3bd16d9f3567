"""Asks for what `allow.kernel` grants."""

from .errors import ask
from .wit import kernel


def get_clock_status() -> kernel.ClockStatus:
    """Gives what adjtimex(2) tells, such as `is_synchronized` and `offset_seconds`."""
    return ask("the clock", kernel.get_clock_status)
