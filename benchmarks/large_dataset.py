"""Time and memory for opening a million-row SBU data set, in both its forms.

python benchmarks/large_dataset.py [--rows N]

The rows are made up, at the length of SBU's, and no URL is requested. The exit status is 1 if a form takes
10 s or 1 GB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

WORDS = "a the in on over my our dog bridge river house window sky flower tower little white near café"
# What training does before its first photo: read, hold out, and look for photos on disk.
OPEN = "import sys; from evcap.datasets import load; print(len(load(sys.argv[1:])))"


def write_forms(folder: Path, rows: int) -> list[Path]:
    chance, words = random.Random(0), WORDS.split()
    urls = [
        f"http://photos.invalid/{n % 9000 + 1000}/{n:010}_{chance.getrandbits(40):010x}.jpg"
        for n in range(rows)
    ]
    captions = [" ".join(chance.choices(words, k=chance.randint(6, 22))) for _ in range(rows)]
    lines, whole = folder / "SBU_captioned_photo_dataset_urls.txt", folder / "sbu-captions-all.json"
    lines.write_text("\n".join(urls) + "\n", encoding="utf-8")
    (folder / "SBU_captioned_photo_dataset_captions.txt").write_text(
        "\n".join(captions) + "\n", encoding="utf-8"
    )
    whole.write_text(
        json.dumps({"image_urls": urls, "user_ids": [url[-25:-15] for url in urls], "captions": captions})
    )
    return [lines, whole]


def measure(path: Path) -> bool:
    start = time.perf_counter()
    environment = os.environ | {"EVCAP_HOME": str(path.parent)}
    with subprocess.Popen(
        [sys.executable, "-c", OPEN, path], stdout=subprocess.PIPE, env=environment
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
        photos = int(child.communicate()[0])
    seconds = time.perf_counter() - start
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{path.name}: {photos:,} train photos in {seconds:.1f} s ({cpu:.1f} s of CPU), {megabytes:.0f} MB")
    return status == 0 and seconds < 10 and megabytes < 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as scratch:
        # A child's peak memory starts at its parent's, so the rows are made in another process.
        with ProcessPoolExecutor(1) as pool:
            paths = pool.submit(write_forms, Path(scratch), rows).result()
        outcomes = [measure(path) for path in paths]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
