"""Usage: build.py OUTPUT

Runs componentize-py, for a world with events only if the plugin has a handler. Only running the
plugin can tell that, so this guesses from its text, and builds again if entry.py disagrees.
"""

import os
import subprocess
import sys
from pathlib import Path

WRONG_WORLD = "RuntimeError: the plugin needs the other world"


def componentize(output: str, has_events: bool) -> "subprocess.CompletedProcess[str]":
    world = "system-event-plugin" if has_events else "system-plugin"
    command = [".venv/bin/componentize-py", "-q", "-d", "wit", "-d", "wit/system"]
    command += ["-w", f"gaugebox:system/{world}@1.0.0"]
    command += ["componentize", "gaugebox.entry", "-o", output]
    # The tool's own backtrace would bury that of the plugin.
    environment = {**os.environ, "VIRTUAL_ENV": ".venv", "RUST_BACKTRACE": "0"}
    return subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)


def main(output: str) -> int:
    has_events = b"on_event" in Path("plugin.py").read_bytes()
    build = componentize(output, has_events)
    if WRONG_WORLD in build.stderr:
        build = componentize(output, not has_events)
    sys.stderr.write(build.stderr)
    return build.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
