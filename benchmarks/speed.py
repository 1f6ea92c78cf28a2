"""evcap's speed and memory beside the peer's, in one run. Run it on a quiet machine.

    python benchmarks/speed.py [--model large --peer-model HuggingFaceTB/SmolVLM-500M-Instruct]

Throughput is the difference between a process that captions 16 COCO photos and one that captions 144
others, over 128, with the 20 flower names taught.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, EVCAP, SHARED, machine, photos, timed

from evcap import Captioner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="default")
    parser.add_argument("--peer-model", default="HuggingFaceTB/SmolVLM-256M-Instruct")
    args = parser.parse_args()
    coco, flowers = photos(DATA / "coco" / "val"), DATA / "names" / "flowers" / "teach"
    peer = [sys.executable, SHARED / "peers" / "transformers_captioner.py", "--model", args.peer_model]
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        memory = Path(scratch, "memory.db")
        timed(*EVCAP, "teach", "--folders", flowers, "--model", args.model, "--memory", memory)
        ours = [*EVCAP, "caption", "--json", "--model", args.model, "--memory", memory]
        timed(*ours, coco[-1])  # sets the model up, if need be
        cold, rates = {}, {}
        for name, command in (("evcap", ours), ("peer", peer)):
            cold[name] = timed(*command, coco[-2]).seconds
            few, many = timed(*command, *coco[:16]), timed(*command, *coco[16:160])
            assert len(many.lines) == 144 and all(line["caption"] for line in many.lines)
            rates[name] = (many.seconds - few.seconds) / 128
            print(
                f"{name}: {rates[name]:.3f} s a photo; one photo from cold {cold[name]:.2f} s; "
                f"peak memory {few.peak_mb:.0f} MB for 16 photos and {many.peak_mb:.0f} MB for 144",
                flush=True,
            )
        print(
            f"throughput {rates['peer'] / rates['evcap']:.2f}x; from cold {cold['peer'] / cold['evcap']:.2f}x"
        )

        captioner, lessons = Captioner.load(args.model, memory), []
        for folder in sorted((DATA / "names" / "grocery" / "teach").iterdir())[:5]:
            start = time.perf_counter()
            captioner.teach(folder.name, photos(folder))
            lessons.append(time.perf_counter() - start)
        print(f"teaching five photos: median {statistics.median(lessons):.2f} s, worst {max(lessons):.2f} s")
    print(f"--help: {statistics.median(timed(*EVCAP, '--help').seconds for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
