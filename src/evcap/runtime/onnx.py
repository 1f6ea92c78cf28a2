"""The tuned CPU runtime. It builds its graphs on first use, in another process, and never imports PyTorch."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from evcap.arrays import Array
from evcap.errors import EvcapError
from evcap.files import cache_dir
from evcap.models.checkpoint import Checkpoint

# isort: split
import onnxruntime  # only after evcap.models, which turns its telemetry off

onnxruntime.disable_telemetry_events()  # Windows' own channel, which the environment does not reach

GRAPH_VERSION = 1  # raise it when a network's definition or its export changes
GRAPH = "graph.onnx"


def graph_folder(checkpoint: Checkpoint, part: str) -> Path:
    """Models that share a frozen encoder share its graph."""
    encoder = checkpoint.frozen_encoder(part)
    name = encoder.identity if encoder else f"{part}-{checkpoint.identity}"
    return cache_dir() / "graphs" / f"{name}-v{GRAPH_VERSION}"


class OnnxRuntime:
    batch = 16

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}

    def prepare(self, *parts: str) -> None:
        wanted = {part: graph_folder(self.checkpoint, part) for part in parts if part not in self._sessions}
        if not all(folder.is_dir() for folder in wanted.values()):
            self._export(wanted)
        self._sessions |= {part: _session(folder / GRAPH) for part, folder in wanted.items()}

    def run(self, part: str, *inputs: Any) -> list[Any]:
        if part not in self._sessions:
            self.prepare(part)
        session = self._sessions[part]
        feeds = {used.name: inputs[int(used.name.removeprefix("input"))] for used in session.get_inputs()}
        if part == "decoder":
            return session.run(None, feeds)
        # The other graphs take one photo, which fits the processor's cache better than a batch.
        rows = [session.run(None, {n: x[i : i + 1] for n, x in feeds.items()}) for i in range(len(inputs[0]))]
        return [np.concatenate(output) for output in zip(*rows, strict=True)]

    def blank_cache(self, photos: int, capacity: int) -> Any:
        self.prepare("decoder")
        layers, _, heads, _, width = self._sessions["decoder"].get_outputs()[1].shape
        return np.zeros((layers, photos, heads, capacity, width), np.float32)

    def numpy(self, output: Any) -> Array:
        return output

    def _export(self, folders: dict[str, Path]) -> None:
        root = cache_dir() / "graphs"
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / "export.lock"):
            if missing := [part for part, folder in folders.items() if not folder.is_dir()]:
                for leftover in root.glob(".*"):  # of a set-up that was killed
                    shutil.rmtree(leftover, ignore_errors=True)
                command = [sys.executable, "-P", "-m", "evcap.runtime.export", *missing]
                done = subprocess.run(command, input=pickle.dumps(self.checkpoint), stdout=subprocess.PIPE)
                if done.returncode:
                    cause = done.stdout.decode(errors="replace").strip().rpartition("\n")[2]
                    raise EvcapError(
                        cause or "the CPU set-up was cut short: free 4 GB of memory and run again"
                    )


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = _threads()
    # Each session has threads of its own, which must not spin while another session works.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise EvcapError(f"{path.parent}: this cached graph does not load: delete the folder") from error


def _threads() -> int:
    """0 leaves the choice to ONNX Runtime, which sees neither OMP_NUM_THREADS nor a process's affinity."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return int(limit)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    return allowed if allowed != os.cpu_count() else 0
