"""The cases that a worker can time.

Each function in KINDS builds a case, warms it up, and returns a *burst*: a function that runs the
case for a short while and returns the seconds of one call or step.
"""

import importlib
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import families
import family_probes
import keras
import numpy as np
import tensorflow as tf
import training
import workloads

Burst = Callable[[], float]

BURST_SECONDS = 0.1
IMAGE = (224, 224, 3)
MATRIX = (1024, 1024)

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "exp": tf.exp,
    "log": tf.math.log,
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "softmax": tf.nn.softmax,
    "sum of axis 0": lambda x: tf.reduce_sum(x, 0),
    "sum of axis 1": lambda x: tf.reduce_sum(x, 1),
    "sum of all": tf.reduce_sum,
    "normal draws": lambda x: tf.random.normal(x.shape),
}


def uniform(shape: tuple[int, ...], low: float = -1, high: float = 1) -> Any:
    return tf.constant(np.random.default_rng(0).uniform(low, high, shape).astype(np.float32))


def repeated(call: Callable[[], object]) -> Burst:
    """A burst that repeats `call` for BURST_SECONDS, and returns the median time of a call."""

    def burst() -> float:
        seconds: list[float] = []
        deadline = time.perf_counter() + BURST_SECONDS
        while (started := time.perf_counter()) < deadline or not seconds:
            call()
            seconds.append(time.perf_counter() - started)
        return statistics.median(seconds)

    call()
    call()
    return burst


def workload(name: str, steps: int, batch_factor: int = 1, uses_xla: bool = False) -> Burst:
    train = training.take_apart(name, batch_factor, uses_xla).train
    train(2)
    # The first step of each `fit` also starts its input pipeline.
    skipped = 1 if steps > 1 else 0
    return lambda: statistics.median(train(skipped + steps)[skipped:])


def receipt(name: str, steps: int, is_written: bool) -> Burst:
    """A training step with or without a receipt.

    A receipt does its work between Keras's steps, so this times from one step's start to the next.
    """
    starts: list[float] = []
    callbacks = [
        keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda *_, **__: starts.append(time.perf_counter())
        )
    ]
    folder = tempfile.TemporaryDirectory()
    if is_written:
        audit = importlib.import_module("samebits.audit")
        callbacks.append(audit.ReceiptCallback(Path(folder.name, "receipt.json")))
    train = training.take_apart(name).train
    fit = keras.Model.fit

    def fit_with_callbacks(model: Any, *arguments: Any, **keywords: Any) -> Any:
        return fit(
            model, *arguments, **keywords | {"callbacks": [*keywords["callbacks"], *callbacks]}
        )

    def burst() -> float:
        assert folder  # Referring to the folder here keeps it alive for as long as the case.
        with mock.patch.object(keras.Model, "fit", fit_with_callbacks):
            train(steps + 2)
        return (starts[-1] - starts[-1 - steps]) / steps

    burst()
    return burst


def inference(name: str, batch: int) -> Burst:
    keras.utils.set_random_seed(workloads.SEED)
    model = getattr(keras.applications, name)(weights=None, input_shape=IMAGE)
    predict = tf.function(lambda x: model(x, training=False))
    images = uniform((batch, *IMAGE))
    return repeated(lambda: predict(images).numpy())


def training_step(name: str, batch: int) -> Burst:
    keras.utils.set_random_seed(workloads.SEED)
    model = getattr(keras.applications, name)(weights=None, input_shape=IMAGE)
    model.compile("adam", "sparse_categorical_crossentropy")
    images, labels = uniform((batch, *IMAGE)), tf.range(batch)
    return repeated(lambda: model.train_on_batch(images, labels))


def matmul(m: int, k: int, n: int, transpose_a: bool, transpose_b: bool) -> Burst:
    a = uniform((k, m) if transpose_a else (m, k))
    b = uniform((n, k) if transpose_b else (k, n))
    return repeated(lambda: tf.matmul(a, b, transpose_a, transpose_b))


def function(name: str) -> Burst:
    x = uniform(MATRIX, 0.01 if name == "log" else -5, 5)
    return repeated(lambda: FUNCTIONS[name](x))


def linear_system(name: str, *shape: int) -> Burst:
    matrix, right = uniform(shape), uniform((*shape[:-1], 8))
    arguments = (matrix, right) if name == "solve" else (matrix,)
    return repeated(lambda: getattr(tf.linalg, name)(*arguments))


def family(name: str, scale: int) -> Burst:
    return repeated(families.CASES[name](scale))


def probe(name: str) -> Burst:
    return repeated(family_probes.PROBES[name]())


def decoder(dtype: str) -> Burst:
    import decoding

    return repeated(decoding.decoder(dtype))


KINDS: dict[str, Callable[..., Burst]] = {
    kind.__name__: kind
    for kind in (
        workload,
        receipt,
        inference,
        training_step,
        matmul,
        function,
        linear_system,
        family,
        probe,
        decoder,
    )
}
