"""Gives `urllib.request` its usual error for a request that the host could not make."""

from http.client import HTTPResponse
from typing import Any
from urllib.error import URLError
from urllib.request import AbstractHTTPHandler

_do_open = AbstractHTTPHandler.do_open


def do_open(*arguments: Any, **named: Any) -> HTTPResponse:
    """urllib wraps only the errors of sending, and the host's all come when the reply is read."""
    try:
        return _do_open(*arguments, **named)
    except URLError:
        raise
    except OSError as error:
        raise URLError(error) from None


REPLACEMENTS = [(AbstractHTTPHandler, "do_open", do_open)]
