import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from pictures import COLOURS, picture, save

from evcap import Captioner
from evcap.models.checkpoint import Checkpoint, open_checkpoint
from evcap.models.networks import build
from evcap.models.presets import PRESETS
from evcap.runtime.quantize import Int8Linear

PHOTOS = [picture(colour) for colour in COLOURS]

# Runs the command line, and fails if it imports PyTorch or connects anywhere.
WATCHED = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
sys.modules["torch"] = sys.modules["transformers"] = None
from evcap.cli import main
main()
"""


def with_random_weights(start, folder):
    torch.manual_seed(0)
    weights = build(start).own_weights()
    start.save(
        folder, {name: (w + 0.05 * torch.randn_like(w)).detach().numpy() for name, w in weights.items()}
    )
    return folder


def test_the_exported_model_equals_the_reference_and_needs_no_pytorch(model, tmp_path):
    folder = with_random_weights(open_checkpoint(model), tmp_path / "model")
    tuned, reference = (Captioner.load(folder, runtime=runtime) for runtime in ("onnx", "torch"))
    tuned.teach("Biscuit", picture("red", 1))
    expected = list(reference.caption_many(PHOTOS))
    assert [result.text for result in tuned.caption_many(PHOTOS)] == [result.text for result in expected]
    assert tuned.caption(PHOTOS[1], beams=1).text == reference.caption(PHOTOS[1], beams=1).text

    user = tmp_path / "user"
    user.mkdir()
    environment = {
        k: v for k, v in os.environ.items() if k not in ("CI", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    }
    command = [
        sys.executable,
        "-c",
        WATCHED,
        "caption",
        save(tmp_path / "a.png"),
        "--model",
        folder,
        "--runtime",
        "onnx",
    ]
    ran = subprocess.run(command, env=environment | {"HOME": str(user)}, capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"") and b"Biscuit" in ran.stdout
    assert not list(user.iterdir())  # where ONNX Runtime's telemetry would keep its device id


def test_nic_exports_too(model, tmp_path):
    config = replace(PRESETS["nic-attention"], width=16, depth=2)
    start = Checkpoint(config, vocabulary=(".", "<unk>", *"bcdefghijk"))
    folder = with_random_weights(start, tmp_path / "nic")
    tuned, reference = (Captioner.load(folder, runtime=runtime) for runtime in ("onnx", "torch"))
    assert list(tuned.caption_many(PHOTOS)) == list(reference.caption_many(PHOTOS))
    ((word, weights), _) = tuned.attention(PHOTOS[0], "B c.")
    assert word == "b" and weights.shape == (196,) and weights.sum() == pytest.approx(1)


def test_int8_weights_are_close_and_cannot_overflow_without_vnni():
    torch.manual_seed(0)
    linear, loudness = torch.nn.Linear(64, 32), torch.rand(64) * 20
    layer = Int8Linear(linear, loudness, by_token=True)
    restored = (layer.weight * layer.scale * layer.smoothing[:, None]).T
    assert (restored - linear.weight).norm() < 0.03 * linear.weight.norm()
    pairs = layer.weight.T.int().numpy().reshape(32, -1, 2)
    assert (
        255 * max(pairs.clip(min=0).sum(-1).max(), -pairs.clip(max=0).sum(-1).min()) <= np.iinfo(np.int16).max
    )
