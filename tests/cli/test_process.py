import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from data_files import coco, write

EVCAP = [sys.executable, "-m", "evcap"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def test_buffered_output_and_other_exit_handlers_survive_the_quick_end(tmp_path):
    program = (
        "import atexit, evcap.cli, evcap.__main__ as process; real = evcap.cli.main;"
        "evcap.cli.main = lambda: (atexit.register(print, 'last'), real()); process.launch()"
    )
    command = [sys.executable, "-c", program, "data", "info", write(tmp_path / "c.json", coco()), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=BUFFERED, check=True)
    assert json.loads(done.stdout.removesuffix("last\n"))
    assert done.stdout.endswith("last\n")


def test_the_status_survives_it():
    assert subprocess.run([*EVCAP, "no-such-command"], capture_output=True).returncode == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_a_failure(tmp_path):
    command = [*EVCAP, "data", "info", write(tmp_path / "c.json", coco()), "--json"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=BUFFERED)
    assert done.returncode
    assert "No space left" in done.stderr
