"""Finds the steps of a running program, and digests them for a receipt."""

import contextlib
import functools
import os
import platform
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import samebits
from samebits import native, startup
from samebits.audit.receipt import Receipt, ReceiptWriter, digest

Function = Callable[..., Any]
Weights = Callable[[], Sequence[Any]]

KERAS_KINDS = ("train", "test", "predict")


def _processor() -> str:
    with contextlib.suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()


def _setting() -> Receipt:
    import tensorflow as tf

    versions = {"samebits": samebits.__version__, "python": platform.python_version()}
    for name in ("tensorflow", "keras", "tf_keras", "numpy"):
        if name in sys.modules:
            versions[name] = sys.modules[name].__version__
    gpus = [
        tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name)
        for gpu in tf.config.get_visible_devices("GPU")
    ]
    hardware = {
        "platform": f"{platform.system()} {platform.machine()}",
        "cpu": f"{_processor()}, {os.cpu_count()} cores",
        "cpu code": native.call("cpu_name")[0][0] if startup.is_active() else "stock",
        "gpus": ", ".join(gpus) or "none",
    }
    return Receipt(samebits.CONTRACT if startup.is_active() else None, versions, hardware)


@functools.lru_cache(maxsize=1024)
def _label(dtype: Any, shape: tuple[int, ...]) -> bytes:
    return f"{dtype.name}{shape}".encode()


def _digest_of(tensor: Any) -> str:
    import numpy as np

    array = np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor, order="C")
    if array.dtype.kind in "OS":
        return digest(repr(array.tolist()).encode())
    return digest(_label(array.dtype, array.shape), array.reshape(-1).view("u1").data)


def _tensors_in(structure: Any) -> dict[str, Any]:
    import numpy as np
    import tensorflow as tf
    from tensorflow.python.util import nest

    found = {}
    for path, leaf in nest.flatten_with_tuple_paths(structure, expand_composites=True):
        is_plain = tf.is_tensor(leaf) and leaf.dtype not in (tf.resource, tf.variant)
        if is_plain or isinstance(leaf, np.ndarray):
            found["/".join(map(str, path)) or "0"] = leaf
    return found


def _digests_in(structure: Any) -> dict[str, str]:
    return {name: _digest_of(tensor) for name, tensor in _tensors_in(structure).items()}


def _value_of(weight: Any) -> Any:
    """By one op, where `numpy()` takes several."""
    import tensorflow as tf

    variable = getattr(weight, "_value", weight)  # Inside a Keras variable.
    if type(variable).__name__ != "ResourceVariable":
        return variable
    return tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)


def _weight_digests(weights: Weights) -> dict[str, str]:
    digests: dict[str, str] = {}
    for weight in weights():
        name = getattr(weight, "path", None) or weight.name.removesuffix(":0")
        name = f"{name} #{len(digests)}" if name in digests else name
        digests[name] = _digest_of(_value_of(weight))
    return digests


class Steps:
    """Counts steps, and writes them down if it has a writer.

    A step's weights are read as late as can be, so that it answers for what a callback did to them.
    """

    def __init__(self, writer: ReceiptWriter | None) -> None:
        self.writer = writer
        self._counts: Counter[str] = Counter()
        self._turn = threading.Lock()
        self._pending: tuple[str, int, dict[str, str], dict[str, str], Weights] | None = None

    def count(self) -> int:
        return self._counts.total()

    def on_step(self, kind: str, number: int, has_ended: bool) -> None:
        """For subclasses."""

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds the ops that the receipt itself runs."""
        return contextlib.nullcontext()

    def take(self, kind: str, weights: Weights, work: Callable[[], tuple[Any, Any]]) -> Any:
        """`work` returns its inputs and outputs. What runs within a step is no step of its own."""
        if not self._turn.acquire(blocking=False):
            return work()[1]
        try:
            number = self._counts[kind] + 1
            self.settle()
            if self.writer and number == 1:
                self._start(self.writer, kind, weights)
            self.on_step(kind, number, False)
            inputs, outputs = work()
            self._counts[kind] = number
            self.on_step(kind, number, True)
            if self.writer:
                with self.reading():
                    digests = _digests_in(inputs), _digests_in(outputs)
                self._pending = kind, number, *digests, weights
            return outputs
        finally:
            self._turn.release()

    def _start(self, writer: ReceiptWriter, kind: str, weights: Weights) -> None:
        with self.reading():
            writer.setting = _setting()
            if found := _weight_digests(weights):
                writer.add(kind, 0, {}, {}, found)

    def settle(self) -> None:
        if self.writer and self._pending:
            (kind, number, inputs, outputs, weights), self._pending = self._pending, None
            with self.reading():
                self.writer.add(kind, number, inputs, outputs, _weight_digests(weights))

    def close(self, complete: bool) -> None:
        self.settle()
        if self.writer:
            self.writer.write(complete)


@contextlib.contextmanager
def _returning_inputs(model: Any, kind: str) -> Iterator[None]:
    """Keras takes a batch inside its function, so that is made to hand the batch out too."""
    name = f"{kind}_step"
    step, shadowed = getattr(model, name), vars(model).get(name)

    def step_with_inputs(data: Any) -> dict[str, Any]:
        inputs = _tensors_in(data)
        return {"inputs": inputs, "outputs": step(data)}

    vars(model)[name] = step_with_inputs
    try:
        yield
    finally:
        if shadowed is None:
            del vars(model)[name]
        else:
            vars(model)[name] = shadowed


class KerasFunction:
    """Stands in for a model's `train_function`, `test_function` or `predict_function`."""

    def __init__(self, model: Any, kind: str, make: Callable[[], object], steps: Steps) -> None:
        """`make` has Keras make that function anew."""
        self.steps: Steps | None = steps
        self._model, self._kind = model, kind
        self._has_inputs = steps.writer is not None
        with self._tracing():
            make()
        self._function = getattr(model, f"{kind}_function")
        setattr(model, f"{kind}_function", self)

    def _tracing(self) -> contextlib.AbstractContextManager[None]:
        if self._has_inputs:
            return _returning_inputs(self._model, self._kind)
        return contextlib.nullcontext()

    def __call__(self, data: Any) -> Any:
        def work() -> tuple[Any, Any]:
            with self._tracing():
                result = self._function(data)
            return (result["inputs"], result["outputs"]) if self._has_inputs else (None, result)

        if self.steps is None:
            return work()[1]
        return self.steps.take(self._kind, lambda: self._model.weights, work)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_function"), name)
