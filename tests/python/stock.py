"""Stock TensorFlow in another process, as a source of expected values."""

import importlib
import os
import pickle
import re
import runpy
import subprocess
import sys

import numpy as np

from processes import FORKED, ROOT

# How stock says that its CPU lacks a kernel, a layout or an attribute's value.
LACKS = re.compile(
    "(not|only|n't) (yet |currently )?(be )?support|unsupported (type|data)"
    "|Could not find device|No OpKernel",
    re.IGNORECASE,
)
# Factors under which equal terms do not cancel.
UNEVEN = np.float32([1, -0.5, 0.25, 2, -1])


def with_gradients(tf, function, sources):
    """The function's outputs, then its first and second gradients along fixed directions."""

    def along(tensors):
        floats = [tf.convert_to_tensor(t) for t in tensors if t is not None and t.dtype.is_floating]
        weights = [np.resize(np.float64(UNEVEN), t.shape) for t in floats]
        return floats, [tf.constant(w, t.dtype) for w, t in zip(weights, floats, strict=True)]

    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(sources)
            outputs = function()
        targets, directions = along(outputs[:1])
        first, directions = along(inner.gradient(targets, sources, directions) if targets else [])
    second = along(outer.gradient(first, sources, directions))[0] if first else []
    return [*outputs, *first, *second]


def with_variables(name, inputs):
    """Return the op's inputs with a handle for each resource's value, and those variables by name.
    A random op's stream is restarted too, so that each call starts from the same state."""
    import tensorflow as tf
    from tensorflow.core.framework.types_pb2 import DT_RESOURCE
    from tensorflow.python.framework import op_def_registry

    declared = op_def_registry.get(name).input_arg
    resources = sorted(each.name for each in declared if each.type == DT_RESOURCE)
    # np.asarray fails on a bfloat16 scalar, on stock too.
    variables = {key: tf.Variable(tf.convert_to_tensor(inputs[key]).numpy()) for key in resources}
    if name == "StatefulRandomBinomial":
        # Stock's op moves on the wrong tensor if its state shares one with NumPy.
        variables["resource"].assign_add(variables["resource"] * 0)
    if "seed2" in inputs:
        tf.random.set_seed(1)
    return inputs | {key: variable.handle for key, variable in variables.items()}, variables


def raw_op(name):
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.ops import gen_xla_ops

    if name.startswith("Inplace"):  # A tensor may share the memory of the array that it came from.
        op = getattr(tf.raw_ops, name)
        return lambda x, **others: op(x=tf.raw_ops.DeepCopy(x=x), **others)
    return getattr(gen_xla_ops if name.startswith("Xla") else tf.raw_ops, name)


def inside_a_region(tf, op):
    """The op as a tf.function, between ops that change nothing but that fusion will join to it."""

    def passed(x):
        return tf.raw_ops.Snapshot(input=x) if tf.is_tensor(x) and x.dtype != tf.resource else x

    def call(**arguments):
        outputs = op(**tf.nest.map_structure(passed, arguments))
        return [] if isinstance(outputs, tf.Operation) else [*map(passed, tf.nest.flatten(outputs))]

    return tf.function(call, autograph=False)


def run_op(name, arguments, differentiates=False, is_fused=False):
    """Return an op's outputs and variables as arrays, or a word for why there are none."""
    import tensorflow as tf

    arguments = tf.nest.map_structure(
        lambda x: tf.constant(x) if isinstance(x, np.ndarray) else x, arguments
    )
    sources = [x for x in tf.nest.flatten(arguments) if tf.is_tensor(x) and x.dtype.is_floating]
    arguments, variables = with_variables(name, arguments)

    def call():
        op = inside_a_region(tf, raw_op(name)) if is_fused else raw_op(name)
        outputs = tf.nest.flatten(op(**arguments))
        return [output for output in outputs if output is not None]

    try:
        outputs = with_gradients(tf, call, sources) if differentiates else call()
        arrays = [np.asarray(x.numpy()) for x in (*outputs, *variables.values())]
        tf.test.experimental.sync_devices()  # A fault on the GPU surfaces when it is next read.
    except tf.errors.OpError as error:
        return "lacking" if LACKS.search(error.message) else type(error).__name__
    except (LookupError, NotImplementedError, TypeError, ValueError):
        if not differentiates:
            raise
        return "lacking"  # TensorFlow defines no such gradient.
    return arrays


def evaluate(source):
    """Run statements that use `tf`, and return what they leave in `result`."""
    import tensorflow as tf

    names = {"tf": tf, "np": np}
    exec(source, names)
    return names["result"]


def workload_losses(name, steps):
    import keras

    workloads = runpy.run_path(str(ROOT / "bench/workloads.py"))
    keras.utils.set_random_seed(workloads["SEED"])
    return workloads["WORKLOADS"][name](workloads["Budget"](steps)).log.losses


class Remote:
    """Calls the functions of this folder's modules in a process with other settings."""

    launcher = ()

    def __init__(self, **settings):
        self.settings = settings

    def __enter__(self):
        self.process = subprocess.Popen(
            [sys.executable, *self.launcher, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **self.settings},
        )
        return self

    def __exit__(self, *error):
        self.process.communicate()

    def __call__(self, function, *arguments):
        pickle.dump((function.__module__, function.__name__, arguments), self.process.stdin)
        self.process.stdin.flush()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            self.process.communicate()
            self.__enter__()
            return "crashed"


class ForkedRemote(Remote):
    """A `Remote` that starts at once, and again after a crash, as `forked_python` does."""

    launcher = FORKED


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        module, function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = getattr(importlib.import_module(module), function)(*arguments)
        except Exception as error:
            reply = repr(error)
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
