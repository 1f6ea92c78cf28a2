"""The first caption on a machine that has the downloads and nothing else. Run it on a quiet machine.

python benchmarks/first_use.py [OPTION ...]    such as --model large, or --runtime onnx
"""

import os
import sys
import tempfile
from pathlib import Path

from common import EVCAP, timed

from evcap.models.checkpoint import ASSETS

with tempfile.TemporaryDirectory() as home:
    os.environ["EVCAP_HOME"] = home
    first = timed(*EVCAP, "caption", ASSETS / "photos" / "cat.jpg", *sys.argv[1:])
    size = sum(path.stat().st_size for path in Path(home).rglob("*") if path.is_file())
print(f"{first.seconds:.0f} s; peak memory {first.peak_mb:.0f} MB; {size / 2**20:.0f} MB of graphs")
