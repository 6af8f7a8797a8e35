"""Takes the workloads of workloads.py apart, so that one model can be built once and then trained a
few steps at a time."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, NoReturn
from unittest import mock

import everyday
import keras
import numpy as np
import tensorflow as tf
import workloads

# Takes the given number of further steps, and returns the seconds of each.
Train = Callable[[int], list[float]]


class Interrupted(Exception):
    """Raised to leave a workload early, once it has built its model or taken its first step."""


def run_until_interrupted(name: str) -> None:
    keras.utils.set_random_seed(workloads.SEED)
    with contextlib.suppress(Interrupted):
        (workloads.WORKLOADS | everyday.WORKLOADS)[name](workloads.Budget(1))


def capture(name: str, batch_factor: int = 1, uses_xla: bool = False) -> Train:
    """Build a workload, and return its own training loop with the batch multiplied."""
    loops: list[Callable[[workloads.Budget], workloads.StepLog]] = []

    def fit(model: Any, x: np.ndarray, y: np.ndarray, batch: int, _: object) -> NoReturn:
        if uses_xla:
            model.jit_compile = True
        loops.append(lambda budget: workloads.fit(model, x, y, batch_factor * batch, budget).log)
        raise Interrupted

    def run_steps(step: Any, x: np.ndarray, batch: int, _: object) -> NoReturn:
        # A custom step draws noise for the `batch_size` in its closure, so that must change too.
        function = step.python_function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__, strict=True))
        cells["batch_size"].cell_contents = batch_factor * batch
        if uses_xla:
            step = tf.function(function, jit_compile=True)
        loops.append(lambda budget: workloads.run_steps(step, x, batch_factor * batch, budget))
        raise Interrupted

    with mock.patch.multiple(workloads, fit=fit, run_steps=run_steps):
        run_until_interrupted(name)
    return lambda steps: loops[0](workloads.Budget(steps)).seconds


def first_step(name: str) -> tuple[float, float]:
    """Return the seconds of a workload's first step, and `perf_counter` at its end."""
    times: list[float] = []

    def add(loss: Any, started: float) -> NoReturn:
        float(loss)  # Waits for the device.
        times.extend([started, time.perf_counter()])
        raise Interrupted

    with mock.patch.object(workloads.StepLog, "add", staticmethod(add)):
        run_until_interrupted(name)
    started, ended = times
    return ended - started, ended
