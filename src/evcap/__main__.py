"""The `evcap` process: the command line, with a quick end."""

import atexit
import os
import sys
from contextlib import suppress


def launch() -> None:
    status = None
    atexit.register(lambda: _leave(status))  # the first handler runs last, after those of every library
    from evcap.cli import main

    try:
        main()
    except SystemExit as stop:
        status = stop.code
        raise


def _leave(status: object) -> None:
    """Skip the interpreter's teardown, a tenth of one photo's time. An unusual end is left to Python."""
    if isinstance(status, int):
        with suppress(OSError):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)


if __name__ == "__main__":
    launch()
