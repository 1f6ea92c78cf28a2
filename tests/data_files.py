"""Small data sets on disk, and the command line run in this process."""

import json
import sys

import pytest
from loopback import jpeg

from evcap.cli import main

CAPTIONS = {
    "dog.jpg": ["A brown dog runs on the grass.", "A dog runs across a lawn."],
    "cat.jpg": ["A black cat sleeps on a sofa.", "A cat naps, curled up on the couch."],
    "bus.jpg": ["A red bus stops at the corner.", 'A bus with "Centre" on its sign.'],
    "pie.jpg": ["Chloé cuts an apple pie.", "A girl slices a warm pie."],
}


def write(path, content):
    """Write bytes, text, or anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def photos(folder, names=CAPTIONS):
    for name in names:
        write(folder / name, jpeg())
    return folder


def coco(captions=CAPTIONS, **columns):
    """A COCO document with ids from 1. Each keyword is a further key of `images`, with a value a photo."""
    images = [{"id": id, "file_name": name} for id, name in enumerate(captions, 1)]
    for key, values in columns.items():
        for image, value in zip(images, values, strict=True):
            image[key] = value
    groups = enumerate(captions.values(), 1)
    return {
        "images": images,
        "annotations": [{"image_id": id, "caption": c} for id, group in groups for c in group],
    }


def evcap(capsys, *arguments):
    """The exit status, stdout and stderr of one call."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["evcap", *map(str, arguments)])
        main()
    return stop.value.code, *capsys.readouterr()
