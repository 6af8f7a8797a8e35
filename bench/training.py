"""Takes the workloads of workloads.py apart, so that one model can be built once and then trained a
few steps at a time."""

import contextlib
import time
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn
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


class Parts(NamedTuple):
    model: keras.Model
    inputs: np.ndarray  # A small batch for the model.
    train: Train


def _start_step(logger: workloads.StepLogger, *_: object, **__: object) -> None:
    """Only start the clock. Resetting the metrics too would make JAX hand back all its state."""
    logger.started = time.perf_counter()


def take_apart(name: str, batch_factor: int = 1, uses_xla: bool = False) -> Parts:
    """Build a workload. Its `train` is the workload's own loop, with the batch multiplied."""
    found: list[Parts] = []

    def keep(
        model: keras.Model,
        inputs: np.ndarray,
        loop: Callable[[workloads.Budget], workloads.StepLog],
    ) -> NoReturn:
        def train(steps: int) -> list[float]:
            with mock.patch.object(workloads.StepLogger, "on_train_batch_begin", _start_step):
                return loop(workloads.Budget(steps)).seconds

        found.append(Parts(model, inputs[: workloads.PROBE_ROWS], train))
        raise Interrupted

    def fit(model: Any, x: np.ndarray, y: np.ndarray, batch: int, _: object) -> NoReturn:
        if uses_xla:
            model.jit_compile = True
        keep(model, x, lambda budget: workloads.fit(model, x, y, batch_factor * batch, budget).log)

    def run_steps(step: Any, x: np.ndarray, batch: int, _: object) -> NoReturn:
        # A custom step draws noise for the `batch_size` in its closure, so that must change too.
        function = step.python_function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__, strict=True))
        cells["batch_size"].cell_contents = batch_factor * batch
        if uses_xla:
            step = tf.function(function, jit_compile=True)
        keep(
            cells["generator"].cell_contents,
            workloads.fixed_noise(cells["latent"].cell_contents),
            lambda budget: workloads.run_steps(step, x, batch_factor * batch, budget),
        )

    with mock.patch.multiple(workloads, fit=fit, run_steps=run_steps):
        run_until_interrupted(name)
    return found[0]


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
