"""Ctrl-C. How long it takes is measured by bench/endurance.py."""

import signal
import subprocess
import sys
import time

import pytest

from processes import FORKED

# Each source defines `run(count)`. SCRIPT calls that with a small count to compile it, and then
# with one so large that only Ctrl-C ends it.
ENDLESS = {
    "fit": """
import keras
model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
data = tf.data.Dataset.from_tensors((tf.ones([2, 3]), tf.ones([2]))).repeat()
run = lambda count: model.fit(data, steps_per_epoch=count, verbose=0)""",
    "one call": """
body = lambda i, x: (i + 1, tf.tanh(x @ x))
loop = tf.function(lambda count: tf.while_loop(lambda i, _: i < count, body, (0, tf.eye(200))))
run = lambda count: loop(tf.constant(count))[1].numpy()""",
}
SCRIPT = """
import signal, tensorflow as tf
with tf.device("{device}"):
    exec('''{endless}''')
    run(2)
    signal.alarm(300)  # Should a Ctrl-C be lost.
    try:
        print("running", flush=True)
        run(2**31 - 1)
    except KeyboardInterrupt:
        run(2)
        print("going on", flush=True)
    run(2**31 - 1)
"""


@pytest.mark.parametrize("device", ["/CPU:0", "/GPU:0"])
@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_can_be_caught_or_ends_python_cleanly(name, device):
    command = [sys.executable, *FORKED, "-c", SCRIPT.format(device=device, endless=ENDLESS[name])]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            for expected in ("running\n", "going on\n"):
                assert process.stdout.readline() == expected
                time.sleep(1)
                process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=300)[1]
        finally:
            process.kill()
    assert errors.endswith("KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


LOSING = """
import signal, keras, tensorflow as tf
armed = []
def interrupt(*_):
    if armed and armed.pop():
        signal.raise_signal(signal.SIGINT)
    return 0
Shape = type("Shape", (tf.TensorShape,), {"__len__": interrupt})
Log = type("Log", (), {"__float__": interrupt})
optional = tf.raw_ops.OptionalFromValue(components=[1.0])
for call in [
    lambda: tf.raw_ops.OptionalGetValue(
        optional=optional, output_types=[tf.float32], output_shapes=[Shape([])]
    ),
    lambda: keras.callbacks.CallbackList([]).on_epoch_end(0, {"loss": Log()}),
]:
    armed.append(True)
    try:
        call()
        print("unsent" if armed else "lost")
    except KeyboardInterrupt:
        call()
        print("raised")
"""


def test_ctrl_c_is_raised_once_where_tensorflow_and_keras_would_lose_it():
    command = [sys.executable, *FORKED, "-c", LOSING]
    output = subprocess.check_output(command, text=True)
    assert output.split() == ["raised", "raised"]


def test_a_function_works_after_ctrl_c_has_torn_its_cache(tf):
    double = tf.function(lambda x: 2 * x, reduce_retracing=True)
    for size in (1, 2, 3):
        double(tf.ones([size]))
    [table] = double._function_cache._dispatch_dict.values()
    # Imitates an interrupted OrderedDict.pop: the entry stays in the dict, but not in its order.
    dict.__setitem__(table._dispatch_cache, *table._dispatch_cache.popitem())
    assert double(tf.ones([3])).numpy().tolist() == [2, 2, 2]
