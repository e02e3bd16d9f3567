"""The WIT's interfaces: componentize-py's bindings in the .wasm, and stand-ins in a unit test."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.platform == "wasi":
    from componentize_py_types import Err, Ok
    from wit_world.exports import source
    from wit_world.imports import files, host, kernel, model, schedule, streams, tasks, tls
else:
    from .native_wit import (
        Err,
        Ok,
        files,
        host,
        kernel,
        model,
        schedule,
        source,
        streams,
        tasks,
        tls,
    )

__all__ = [
    "Err",
    "Ok",
    "files",
    "host",
    "kernel",
    "model",
    "schedule",
    "source",
    "streams",
    "tasks",
    "tls",
]
