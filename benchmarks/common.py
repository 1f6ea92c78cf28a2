"""What the captioner's benchmarks share."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = SHARED / "data"
EVCAP = [sys.executable, "-m", "evcap"]


class Timed(NamedTuple):
    seconds: float
    peak_mb: float
    out: str

    @property
    def lines(self) -> list[dict]:
        return [json.loads(line) for line in self.out.splitlines()]


def timed(*command: object) -> Timed:
    """Run a whole process."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=out)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"{command[:4]} failed")
        out.seek(0)
        return Timed(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), out.read())


def photos(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.jpg"))


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
