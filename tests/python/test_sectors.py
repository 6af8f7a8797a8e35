"""Kernels that only move or sum memory touch at most 1.5 times the fewest sectors possible.

The CUDA stand-in does the counting, with as many multiprocessors as an H100 has, so that the same
kernels are chosen. docs/kernels.md defines the counts. `pytest -s` prints them.
"""

import math
import os
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from drivers import settings_for
from processes import ROOT
from stock import Remote

BOUND = 1.5
SECTOR_WORDS = 8  # A sector holds eight 32-bit words.


@dataclass(frozen=True)
class Case:
    shapes: list  # Of the float32 inputs.
    compute: Callable  # Takes `tf` and the inputs.
    # How many 32-bit words the op's primitives must read and write, in multiples of the size of
    # the first input.
    passes: float


def transposing(shape, order):
    return Case([shape], lambda tf, x: tf.transpose(x, order), 2)


def summing(shape, axes):
    terms = math.prod(shape[axis] for axis in axes)
    return Case([shape], lambda tf, x: tf.reduce_sum(x, axes), 1 + 1 / terms)


def tokens(count, vocabulary):
    return np.random.RandomState(0).randint(0, vocabulary, count)


def normalised(tf, x, scale, shift, axes):
    mean = tf.reduce_mean(x, axes, keepdims=True)
    variance = tf.reduce_mean(tf.square(x - mean), axes, keepdims=True)
    return (x - mean) * (tf.math.rsqrt(variance + 1e-5) * scale) + shift


IMAGES, POOLED = (64, 14, 14, 64), (64, 7, 7, 64)
WINDOW = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
CASES = {
    "transpose of heads": transposing((32, 64, 4, 32), (0, 2, 1, 3)),
    "transpose of keys": transposing((32, 4, 64, 32), (0, 1, 3, 2)),
    "transpose of weights": transposing((784, 100), (1, 0)),
    "transpose of time steps": transposing((64, 50, 1), (1, 0, 2)),
    "transpose of channels": transposing(POOLED, (0, 3, 1, 2)),
    "transpose of pixels": transposing((64, 28, 28, 3), (0, 2, 1, 3)),
    "fused transpose": Case(
        [(128, 512), (512, 128)], lambda tf, x, y: tf.nn.relu(tf.transpose(x) + y), 3
    ),
    "sum down 10 columns": summing((128, 10), [0]),
    "sum down 100 columns": summing((128, 100), [0]),
    "sum down 128 columns": summing((32, 64, 128), [0, 1]),
    "sum down long columns": summing(IMAGES, [0, 1, 2]),
    "sum over each image": summing((64, 7, 7, 128), [1, 2]),
    "sum of rows of 10": summing((128, 10), [1]),
    "sum of rows of 128": summing((32, 64, 128), [2]),
    "sum of everything": summing((128, 512), [0, 1]),
    "max pooling": Case([IMAGES], lambda tf, x: tf.raw_ops.MaxPool(input=x, **WINDOW), 1.25),
    "average pooling": Case([IMAGES], lambda tf, x: tf.raw_ops.AvgPool(value=x, **WINDOW), 1.25),
    "max pooling's gradient": Case(
        [IMAGES, POOLED, POOLED],
        lambda tf, x, y, g: tf.raw_ops.MaxPoolGrad(orig_input=x, orig_output=y, grad=g, **WINDOW),
        2.5,
    ),
    "average pooling's gradient": Case(
        [POOLED],
        lambda tf, g: tf.raw_ops.AvgPoolGrad(orig_input_shape=IMAGES, grad=g, **WINDOW),
        5,
    ),
    # A read for the maximum, a read and a write for the exponentials, and both for the quotients.
    "softmax of 64": Case([(32, 4, 64, 64)], lambda tf, x: tf.nn.softmax(x), 5),
    "softmax of 10": Case([(128, 10)], lambda tf, x: tf.nn.softmax(x), 5.4),
    # A read for the mean, another for the variance, and a read and a write for the result.
    "layer normalisation": Case(
        [(32, 64, 128), (128,), (128,)], lambda tf, *inputs: normalised(tf, *inputs, [2]), 4
    ),
    "batch normalisation": Case(
        [IMAGES, (64,), (64,)], lambda tf, *inputs: normalised(tf, *inputs, [0, 1, 2]), 4
    ),
    # The scan in place and the join with the earlier chunks. The driver makes the copy before them.
    "scan along rows": Case([(2048, 128)], lambda tf, x: tf.cumsum(x, 1), 4),
    "scan along rows of 50": Case([(64, 50)], lambda tf, x: tf.cumsum(x, 1), 4),
    "scan over time steps": Case([(50, 1024)], lambda tf, x: tf.cumsum(x, 0), 4),
    # A read and a write to make the keys, and a read to sort them.
    "top 5 of 512": Case([(256, 512)], lambda tf, x: tf.math.top_k(x, 5), 3),
    "top 50 of 65536": Case([(1, 65536)], lambda tf, x: tf.math.top_k(x, 50), 3),
    # Also a write and a read of the 64-bit order, a read of the values, and the two results.
    "sort of rows of 64": Case([(2048, 64)], lambda tf, x: tf.math.top_k(x, 64), 10),
    # A row of the table counts each time that it is picked.
    "gather of embeddings": Case([(512, 128)], lambda tf, x: tf.gather(x, tokens(2048, 512)), 8),
    # The target is zeroed, read and written.
    "scatter of embeddings": Case(
        [(2048, 128)], lambda tf, x: tf.math.unsorted_segment_sum(x, tokens(2048, 512), 512), 1.75
    ),
    "scatter into one slot": Case(
        [(2048, 128)], lambda tf, x: tf.math.unsorted_segment_sum(x, tokens(2048, 1), 1), 1
    ),
}


def launches_in(log):
    """For each launch, the checksum of its PTX, its threads, and its touched and distinct
    sectors."""
    return [tuple(map(int, line.split())) for line in Path(log).read_text().splitlines()]


def launches_of(name):
    import tensorflow as tf

    case, log = CASES[name], Path(os.environ["STAND_IN_SECTORS"])
    generator = np.random.RandomState(1)
    inputs = [tf.identity(np.float32(generator.rand(*shape))) for shape in case.shapes]
    log.write_text("")
    results = tf.function(lambda *inputs: case.compute(tf, *inputs), autograph=False)(*inputs)
    tf.nest.flatten(results)[0].numpy()  # The stand-in runs a kernel only when it is waited for.
    return launches_in(log)


@pytest.fixture(scope="module")
def h100(tmp_path_factory):
    log = tmp_path_factory.mktemp("sectors") / "log"
    with Remote(**settings_for("cuda"), STAND_IN_UNITS="132", STAND_IN_SECTORS=str(log)) as process:
        yield process


@pytest.mark.parametrize("name", CASES)
def test_an_op_touches_few_more_sectors_than_its_data_fills(h100, name):
    launches = h100(launches_of, name)
    least = CASES[name].passes * math.prod(CASES[name].shapes[0]) / SECTOR_WORDS
    total = sum(touched for _, _, touched, _ in launches)
    print(f"\n{name}: {total / least:.2f} in {len(launches)} launches")
    assert 0.95 * least < total <= BOUND * least
    # A wasteful launch must not hide among frugal ones.
    for _, _, touched, distinct in launches:
        assert touched <= BOUND * distinct or touched < total / 10 or name.startswith("gather")


def checksum(text):
    """64-bit FNV-1a."""
    value = 0xCBF29CE484222325
    for byte in text:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def log_one_step(name):
    """Leaves the log with only the launches of a training step. Those that make the first weights
    include QR, whose sums are matrix-vector products."""
    import tensorflow as tf

    sys.path.append(str(ROOT / "bench"))
    import training

    train = training.take_apart(name).train
    tf.test.experimental.sync_devices()
    Path(os.environ["STAND_IN_SECTORS"]).write_text("")
    train(1)
    tf.test.experimental.sync_devices()


# Products and random draws compute, and are left out. So is gather, whose picks repeat rows as the
# data dictates.
FAMILIES = ("elementwise", "batches", "transpose", "reduce", "scan", "sort", "scatter")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mlp", "cnn", "dcgan", "lstm", "transformer"])
def test_each_family_of_a_workloads_fused_kernels_touches_few_sectors_twice(tmp_path, name):
    log = tmp_path / "log"
    settings = {"STAND_IN_UNITS": 132, "STAND_IN_SECTORS": log, "SAMEBITS_DUMP": tmp_path}
    with Remote(**settings_for("cuda"), **{key: str(x) for key, x in settings.items()}) as process:
        assert process(log_one_step, name) is None
    families = {
        checksum(path.read_bytes().rstrip(b"\0")): path.name.partition("-")[0]
        for path in tmp_path.glob("*.ptx")
        if path.name.startswith(FAMILIES)
    }
    touched, distinct = Counter(), Counter()
    for program, _, own_touched, own_distinct in launches_in(log):
        if program in families:
            touched[families[program]] += own_touched
            distinct[families[program]] += own_distinct
    ratios = {family: round(touched[family] / distinct[family], 2) for family in sorted(touched)}
    print(f"\n{name}: {ratios}")
    assert "reduce" in ratios
    assert max(ratios.values()) <= BOUND
