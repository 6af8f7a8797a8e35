"""The section of `make bench` that measures the ONNX Runtime provider."""

import json
import subprocess
import sys

import onnx_workloads
from comparing import Lines, Plan
from figures import Figure, Pairs, Target, geometric_mean

# What `onnx_workloads.measure` gives: its title, its target, and its unit with the unit's size.
MEASURES = {
    "run": ("time of a run", 1.5, "ms", 1e-3),
    "peak": ("peak memory", 1.3, "MiB", 2**20),
    "start": ("time to open a session and run it once", 2, "ms", 1e-3),
}


def _sample(name: str, side: str) -> dict[str, float]:
    path = onnx_workloads.WORKLOADS[name].path()
    command = [sys.executable, onnx_workloads.__file__, name, path, side]
    result: dict[str, float] = json.loads(subprocess.check_output(command))
    return result


def onnx(plan: Plan) -> Lines:
    samples: dict[str, dict[str, list[dict[str, float]]]] = {}
    for name in plan.chosen(onnx_workloads.WORKLOADS):
        samples[name] = {"ours": [], "stock": []}
        for pair in range(plan.pairs):
            for side in sorted(samples[name], reverse=pair % 2 == 1):
                samples[name][side].append(_sample(name, side))
    for key, (title, bound, unit, size) in MEASURES.items():
        yield f"ONNX models on the CPU: {title}, relative to stock with all its optimisations"
        figures = []
        for name, sides in samples.items():
            pairs = Pairs(*([each[key] for each in sides[side]] for side in ("ours", "stock")))
            detail = pairs.describe("stock", unit, 1 / size)
            figures.append(Figure.of(name, pairs.ratios(), Target("at most", bound), detail))
        yield from figures
        if key == "run" and not plan.only:
            yield geometric_mean(figures, Target("at most", 1.15))
