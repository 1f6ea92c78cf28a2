"""OpenVINO: the faster engine on a processor with bfloat16."""

import sys
from pathlib import Path

import numpy as np

from evcap.arrays import Array

# Importing OpenVINO reports usage, unless the package that would send it cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402

FILE = "graph.xml"
LANES = 2  # two jobs side by side keep the cores busier than one that they share
CACHE_FROM = 5  # a language model's inputs from this one on are its cache
_CORE = ov.Core()


def has_bfloat16() -> bool:
    return _CORE.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16


class Graph:
    def __init__(self, folder: Path, part: str, threads: int) -> None:
        settings: dict[str, object] = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        settings["NUM_STREAMS"] = LANES
        if part in ("queries", "bridge"):  # too small to gain from less
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        self.model = _CORE.compile_model(folder / FILE, "CPU", settings)

    def run(self, inputs: tuple[Array, ...]) -> list[Array]:
        cache = [ov.Tensor(layer, layer.shape, ov.Type.bf16) for layer in inputs[CACHE_FROM:]]
        request = self.model.create_infer_request()
        return list(
            request.infer([*inputs[:CACHE_FROM], *cache], share_inputs=True, share_outputs=True).values()
        )

    def run_each(self, inputs: tuple[Array, ...]) -> list[Array]:
        requests = [self.model.create_infer_request() for _ in inputs[0]]
        for i, request in enumerate(requests):
            request.start_async([x[i : i + 1] for x in inputs])
        for request in requests:
            request.wait()
        rows = [request.results.values() for request in requests]
        return [np.concatenate(output) for output in zip(*rows, strict=True)]

    def blank_cache(self, photos: int, capacity: int) -> Array:
        """NumPy has no bfloat16, so its bits travel as float16, as OpenVINO returns them."""
        _, heads, _, width = self.model.inputs[-1].partial_shape.get_min_shape()
        return np.zeros((len(self.model.inputs) - CACHE_FROM, photos, heads, capacity, width), np.float16)
