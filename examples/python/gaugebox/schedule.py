"""A plugin's say in when it is called."""

from .wit import schedule


def keep_next_tick() -> None:
    """Has the next scheduled call made on time. That of a `refresh` source may wait for a reader.

    Call it in each `collect` while you follow things that can end unseen between two calls.
    """
    schedule.keep_next_tick()
