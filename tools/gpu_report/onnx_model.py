"""The kit's ONNX model, a small GPT-2 with made-up weights.

`write MODEL` makes it, with its inputs and the CPU's outputs. `run MODEL LIBRARY` runs it on the
GPU, and needs only ONNX Runtime and NumPy.
"""

from __future__ import annotations

import runpy
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from . import ROOT

WIDTH, LAYERS, WORDS, TOKENS = 128, 2, 500, 48
PROVIDER = "SamebitsExecutionProvider"


def made_up_weights() -> dict[str, Any]:
    shapes: dict[str, tuple[int, ...]] = {"wte.weight": (WORDS, WIDTH), "wpe.weight": (256, WIDTH)}
    layers = {"ln_1": (1,), "ln_2": (1,), "attn.c_attn": (1, 3), "attn.c_proj": (1, 1)}
    layers |= {"mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    named = {f"h.{i}.{name}": each for i in range(LAYERS) for name, each in layers.items()}
    for name, multiples in (named | {"ln_f": (1,)}).items():
        shapes[f"{name}.weight"] = tuple(WIDTH * each for each in multiples)
        shapes[f"{name}.bias"] = (WIDTH * multiples[-1],)
    random = np.random.default_rng(0)
    return {name: random.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()}


def write(path: Path) -> None:
    from onnxruntime_ep_samebits import InferenceSession

    build = runpy.run_path(str(ROOT / "examples/gpt2_onnx.py"))["build"]
    path.write_bytes(build(made_up_weights()).SerializeToString())
    session = InferenceSession(path, providers=[(PROVIDER, {"device": "cpu"})])
    positions = np.arange(TOKENS)[None]
    arrays: dict[str, Any] = {"tokens": positions * 7 % WORDS, "positions": positions}
    for each in session.get_inputs()[2:]:
        arrays[each.name] = np.zeros((1, each.shape[1], 0, each.shape[3]), np.float32)
    names = [each.name for each in session.get_outputs()]
    arrays |= dict(zip(names, session.run(names, arrays), strict=True))
    np.savez(path.with_suffix(".npz"), **arrays)


def run(path: Path, library: str) -> None:
    onnxruntime.register_execution_provider_library(PROVIDER, library)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    own = [(PROVIDER, {"device": "gpu", "unoptimized": "1"})]
    session = onnxruntime.InferenceSession(str(path), options, own, enable_fallback=0)
    arrays = dict(np.load(path.with_suffix(".npz")))
    feeds = {each.name: arrays[each.name] for each in session.get_inputs()}
    names = [each.name for each in session.get_outputs()]
    seconds = []
    differing = set()
    for _ in range(6):
        started = time.perf_counter()
        results = session.run(names, feeds)
        seconds.append(time.perf_counter() - started)
        differing |= {n for i, n in enumerate(names) if results[i].tobytes() != arrays[n].tobytes()}
    times = seconds[0], statistics.median(seconds[1:])
    print("onnx", onnxruntime.__version__, *times, ", ".join(sorted(differing)), sep="\t")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        run(Path(sys.argv[2]), sys.argv[3])
