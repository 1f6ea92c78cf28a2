"""The NIC report's experiments by URL, end to end, with shared COCO photos served from loopback.

    python benchmarks/nic_urls.py [--photos N]

The same photos stand in for COCO by URL, for SBU and for Conceptual Captions. The last two get one
caption each.
"""

import argparse
import json
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import DATA, EVCAP, timed


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def write_sets(folder: Path, base: str, count: int) -> list[Path]:
    coco = json.loads((DATA / "coco" / "captions_train.json").read_bytes())
    urls = {image["id"]: f"{base}/{image['file_name']}" for image in coco["images"][:count]}
    annotations = [row for row in coco["annotations"] if row["image_id"] in urls]
    images = [{"id": key, "file_name": f"{key}.jpg", "coco_url": url} for key, url in urls.items()]
    pairs = {urls[row["image_id"]]: " ".join(row["caption"].split()) for row in annotations}
    pairs[f"{base}/gone.jpg"] = "A photo that its owner has removed."
    files = {
        "coco.json": json.dumps({"images": images, "annotations": annotations}),
        "sbu.json": json.dumps({"image_urls": list(pairs), "captions": list(pairs.values())}),
        "conceptual.tsv": "".join(f"{caption}\t{url}\n" for url, caption in pairs.items()),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--photos", type=int, default=400)
    args = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=DATA / "coco" / "train"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        for data in write_sets(Path(scratch), f"http://127.0.0.1:{server.server_port}", args.photos):
            given, model = ["--data", data, "--allow-private"], data.with_suffix("")
            seconds = timed(*EVCAP, "train", "--model", "nic-attention", *given, "--out", model).seconds
            found = json.loads(timed(*EVCAP, "eval", "--model", model, *given, "--json").out)
            print(
                f"{data.name}: trained in {seconds:.0f} s; on {found['images']} held-out photos, "
                f"BLEU-1 {found['bleu_1']:.1f} and BLEU-4 {found['bleu_4']:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
