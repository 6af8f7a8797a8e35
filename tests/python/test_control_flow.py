"""Gradients through loops and branches, which add and zero whole TensorLists and optionals."""

import numpy as np
import pytest

from stock import evaluate

SECOND_GRADIENTS = """
@tf.function
def run(x):
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            rows = tf.TensorArray(x.dtype, 3).unstack(x)
            total = tf.ones_like(x[0])
            for i in tf.range(3):
                total = total * rows.read(i) + rows.read(2 - i) if i > 0 else total * rows.read(0)
        first = inner.gradient(total, x)
        size = first * first
    return first, outer.gradient(size, x)

result = [t.numpy() for t in run(tf.constant([[1, 2], [3, -1], [2, 2]], "{dtype}"))]
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_second_gradients_of_a_loop_with_a_branch_are_stocks(device, stock, tmp_path, dtype):
    # AutoGraph needs the source in a file.
    script = tmp_path / "loop.py"
    script.write_text("import tensorflow as tf\n" + SECOND_GRADIENTS.format(dtype=dtype))
    source = f"import runpy; result = runpy.run_path({str(script)!r})['result']"
    ours = evaluate(source)
    assert np.any(ours[1])
    np.testing.assert_array_equal(ours, stock(evaluate, source))
