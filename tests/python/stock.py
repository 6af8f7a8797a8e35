"""Stock TensorFlow in another process, as a source of expected values."""

import os
import pickle
import subprocess
import sys

import numpy as np


def run_op(name, arguments):
    """Return an op's outputs as arrays, or the name of the error that it raises."""
    import tensorflow as tf

    def tensors(value):
        if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
            return [tf.constant(item) for item in value]
        return tf.constant(value) if isinstance(value, np.ndarray) else value

    arguments = {key: tensors(value) for key, value in arguments.items()}
    variable = None
    if "resource" in arguments:
        variable = tf.Variable(arguments["resource"])
        arguments["resource"] = variable.handle
    if "seed2" in arguments:
        tf.random.set_seed(1)  # Restarts the op's stream.
    try:
        result = getattr(tf.raw_ops, name)(**arguments)
        outputs = tf.nest.flatten(variable if result is None else result)
        return [np.asarray(output.numpy()) for output in outputs]
    except tf.errors.OpError as error:
        return type(error).__name__


def evaluate(source):
    """Run statements that use `tf`, and return what they leave in `result`."""
    import tensorflow as tf

    names = {"tf": tf, "np": np}
    exec(source, names)
    return names["result"]


class Stock:
    def __enter__(self):
        environment = {**os.environ, "SAMEBITS": "0", "TF_ENABLE_ONEDNN_OPTS": "0"}
        self.process = subprocess.Popen(
            [sys.executable, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )
        return self

    def __exit__(self, *error):
        self.process.communicate()

    def __call__(self, function, *arguments):
        pickle.dump((function.__name__, arguments), self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = globals()[function](*arguments)
        except Exception as error:
            reply = repr(error)
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()
