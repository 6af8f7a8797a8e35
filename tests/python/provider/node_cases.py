"""ONNX's own tests of single nodes. Run this file to count how they fare on a device."""

import collections
import functools
import os
import pickle
import sys
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

import sessions
from processes import ROOT


@dataclass
class Case:
    name: str
    model: bytes
    feeds: dict
    expected: list
    rtol: float
    atol: float


def _array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


@functools.cache
def cases():
    """By name. ONNX computes them when they are loaded, which takes a while, so they are kept."""
    kept = ROOT / f"build/onnx-node-cases-{onnx.__version__}.pickle"
    if not kept.exists():
        with warnings.catch_warnings(action="ignore"):
            tests = load_model_tests(kind="node")
        rows = []
        for test in tests:
            inputs, outputs = test.data_sets[0]
            names = [each.name for each in test.model.graph.input]
            feeds = dict(zip(names, map(_array, inputs), strict=False))
            model = test.model.SerializeToString()
            rows.append((test.name, model, feeds, [*map(_array, outputs)], test.rtol, test.atol))
        unfinished = kept.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(pickle.dumps(rows))
        unfinished.rename(kept)
    return {row[0]: Case(*row) for row in pickle.loads(kept.read_bytes())}


def outcome(case, device):
    """Returns "unloadable", "refused", "differs" or "passes", and the results if there are any.

    Strict mode must be on.
    """
    try:
        session = sessions.ours(case.model, device)
    except Exception as error:
        if "SAMEBITS_STRICT is set" in str(error):
            return "refused", None
        if "samebits" in str(error):
            raise
        return "unloadable", None
    results = sessions.run(session, case.feeds)
    pairs = zip(results, map(np.asarray, case.expected), strict=True)
    return "passes" if all(_agree(case, *pair) for pair in pairs) else "differs", results


def _agree(case, given, expected):
    """By the rule of ONNX's own runner, which allows bfloat16 two steps."""
    if (given.dtype, given.shape) != (expected.dtype, expected.shape):
        return False
    if "float" not in given.dtype.name:
        return np.array_equal(given, expected)
    rtol = max(case.rtol, 2**-6) if given.dtype.name == "bfloat16" else case.rtol
    wide = [x.astype(np.float64) for x in (given, expected)]
    return np.allclose(*wide, rtol=rtol, atol=case.atol, equal_nan=True)


if __name__ == "__main__":
    os.environ["SAMEBITS_STRICT"] = "1"
    print(collections.Counter(outcome(case, sys.argv[1])[0] for case in cases().values()))
