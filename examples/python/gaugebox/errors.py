"""Turns the host's errors into Python's."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from .wit import Err, Ok, host

T = TypeVar("T")


def ask(subject: str, function: Callable[..., T], *arguments: object) -> T:
    """Calls a function of the bindings."""
    try:
        return function(*arguments)
    except Err as error:
        raise os_error(subject, error.value) from None


def unwrap(subject: str, result: Ok[T] | Err[host.IoError]) -> T:
    if isinstance(result, Err):
        raise os_error(subject, result.value)
    return result.value


def without_secrets(url: str) -> str:
    """Names a URL or an address in an error, less its user, password and query."""
    url = re.sub(r"^(\w+://)?[^/?#]*@", r"\1", url)
    # Any other @ may end a password that holds a / or a ?.
    return "a request" if "@" in url else re.split("[?#]", url)[0]


def os_error(subject: str, cause: host.IoError) -> OSError:
    match cause:
        case host.IoError_NotFound():
            return FileNotFoundError(f"{subject}: not found")
        case host.IoError_Denied(why):
            return PermissionError(f"{subject}: {why}")
        case host.IoError_TooLarge():
            return OSError(f"{subject}: over a size limit, which `gaugebox status` names")
        case host.IoError_TimedOut():
            return TimeoutError(f"{subject}: no answer in time")
        case host.IoError_Unreachable(why):
            return ConnectionError(f"{subject}: {why}")
    return OSError(f"{subject}: {cause.value}")
