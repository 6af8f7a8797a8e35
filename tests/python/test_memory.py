"""TensorFlow's memory settings, and running out. A process sets its devices up only once."""

import json
import re

import numpy as np
import pytest

from drivers import GPU
from processes import forked_python
from stock import ForkedRemote, evaluate

MIB = 2**20
SET_UP = """
[gpu] = tf.config.list_physical_devices("GPU")
limits = [tf.config.LogicalDeviceConfiguration(memory_limit=size) for size in (32, 96)]
result = tf.config.set_logical_device_configuration(gpu, limits)
"""


@pytest.fixture(scope="module")
def limited():
    """A process whose /GPU:0 has 32 MiB, and whose /GPU:1 has 96."""
    with ForkedRemote() as process:
        assert process(evaluate, SET_UP) is None
        yield process


def use_of_memory():
    import tensorflow as tf

    def now():
        return [tf.config.experimental.get_memory_info(f"GPU:{index}") for index in (0, 1)]

    tf.config.experimental.reset_memory_stats("GPU:1")
    seen = [now()]
    with tf.device("/GPU:1"):
        tensors = [tf.identity(np.ones(size * MIB, np.uint8)) for size in (3, 40)]
    seen.append(now())
    tensors.pop()
    seen.append(now())
    tf.config.experimental.reset_memory_stats("GPU:1")
    return [*seen, now()]


def test_each_logical_gpu_counts_its_own_bytes_and_their_peak(limited):
    seen = limited(use_of_memory)
    assert len({each[0]["current"] for each in seen}) == 1
    before = seen[0][1]["current"]
    counts = [[(each[1][key] - before) / MIB for key in ("current", "peak")] for each in seen]
    assert counts == [[0, 0], [43, 43], [3, 43], [3, 3]]


def run_out(statement):
    """Returns the error, the bytes that it left behind, and a sum made afterwards."""
    import gc

    import keras
    import tensorflow as tf

    names = {"tf": tf, "np": np, "keras": keras, "N": 10 * MIB}
    gc.collect()
    before = tf.config.experimental.get_memory_info("GPU:0")["current"]
    try:
        with tf.device("/GPU:0"):
            exec(statement, names)
    except tf.errors.ResourceExhaustedError as error:
        message = error.message
    del names
    gc.collect()
    left = tf.config.experimental.get_memory_info("GPU:0")["current"] - before
    with tf.device("/GPU:0"):
        return message, left, float(tf.reduce_sum(tf.ones([6 * MIB])))


RUNNING_OUT = {
    "an op": "tf.ones([N])",
    "a copy from the host": "tf.identity(np.ones(N, np.float32))",
    "an op's input": "tf.reduce_sum(np.ones(N, np.float32))",
    "a variable": "tf.Variable(np.ones(N, np.float32))",
    "a graph's constant": "tf.function(lambda x: tf.reduce_sum(x * np.ones(N, 'f')))(tf.ones([]))",
    "a function's argument": "tf.function(tf.reduce_sum)(np.ones(N, np.float32))",
    "a fused region": "tf.function(lambda x: tf.exp(x + tf.transpose(x)))(tf.ones([4096, 1]))",
    "an op's temporaries": "tf.math.top_k(tf.ones([N // 4]), N // 4)",
    "a copy from another GPU": "with tf.device('/GPU:1'): x = tf.ones([N])\ntf.identity(x)",
    "many small tensors": "kept = [tf.ones([N // 100]) for _ in range(100)]",
    "a stacked list": """
ones = tf.TensorArray(tf.float32, 100, element_shape=[N // 100])
tf.function(lambda: ones.write(0, tf.ones([N // 100])).stack())()""",
    "a loop": """
grow = lambda i, x: (i + 1, tf.concat([x, x], 0))
shapes = (tf.TensorShape([]), tf.TensorShape([None]))
tf.function(lambda: tf.while_loop(lambda i, _: i < 24, grow, (0, tf.ones([1])), shapes))()""",
    "fit": """
model = keras.Sequential([keras.layers.Dense(4096, "tanh"), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(np.ones((4096, 1)), np.ones(4096), batch_size=4096, verbose=0)""",
}


@pytest.mark.parametrize("name", RUNNING_OUT)
def test_running_out_names_the_size_and_the_process_goes_on(limited, name):
    outcome = limited(run_out, RUNNING_OUT[name])
    assert isinstance(outcome, tuple), outcome
    message, left, total = outcome
    assert re.search(rf"no room for \d+ bytes: \d+ of the device's {32 * MIB} are in use", message)
    assert left < MIB
    assert total == 6 * MIB


def train_despite_a_batch_that_is_too_large(sizes):
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(1)
    refused = 0
    with tf.device("/GPU:0"):
        layers = [keras.Input((1,)), keras.layers.Dense(4096, "tanh"), keras.layers.Dense(1)]
        model = keras.Sequential(layers)
        model.compile("adam", "mse")
        for size in sizes:
            try:
                model.train_on_batch(np.ones((size, 1)), np.ones(size))
            except tf.errors.ResourceExhaustedError:
                refused += 1
    return refused, [variable.numpy().tobytes() for variable in model.optimizer.variables]


def test_a_step_that_runs_out_changes_no_variable(limited):
    _, expected = limited(train_despite_a_batch_that_is_too_large, [8, 8])
    assert limited(train_despite_a_batch_that_is_too_large, [8, 4096, 8]) == (1, expected)


def device_memory_after_each_round():
    import keras
    import tensorflow as tf

    seen = []
    with tf.device("/GPU:1"):
        layers = [keras.layers.Dense(4, "tanh"), keras.layers.GlobalMaxPooling1D()]
        model = keras.Sequential([keras.Input((None, 3)), *layers])
        model.compile("sgd", "mse")
        for size in (1, 2):  # After these, one trace serves every shape.
            model.train_on_batch(np.ones((size, size, 3)), np.ones((size, 4)))
        for first in range(0, 900, 300):
            # Only the latest 64 plans have their constants on the device, and every round ends on
            # the same 70 shapes.
            for index in [*range(first, first + 300), *range(70)]:
                rows, length = divmod(index * 7 % 900, 30)
                model.train_on_batch(np.ones((2 + rows, 2 + length, 3)), np.ones((2 + rows, 4)))
            seen.append(tf.config.experimental.get_memory_info("GPU:1")["current"])
    return seen


@pytest.mark.slow
def test_new_shapes_leave_nothing_behind_on_the_device(limited):
    seen = limited(device_memory_after_each_round)
    # A step's last scalars may be freed after it returns. A leak of one byte for each new shape
    # would show as 600.
    assert max(seen) - min(seen) <= 16


def test_a_buffer_beyond_the_drivers_limit_names_it(tf):
    message = rf"{2**42} bytes exceeds the device's limit of \d+ bytes for one buffer"
    with tf.device("/GPU:0"), pytest.raises(tf.errors.ResourceExhaustedError, match=message):
        tf.ones([2**20, 2**20])


def test_the_host_runs_out_likewise(tf):
    with tf.device("/CPU:0"):
        with pytest.raises(tf.errors.ResourceExhaustedError, match=r"shape\[16777216,16777216\]"):
            tf.ones([2**24, 2**24])
        assert tf.reduce_sum(tf.ones([5])) == 5


@pytest.mark.parametrize(("visible", "expected"), [([], []), ([1], ["1"]), ([0, 1], ["0", "1"])])
def test_visible_devices_grow_from_nothing(visible, expected):
    source = f"""
import json, tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.eager import context
gpus = tf.config.list_physical_devices("GPU")
tf.config.set_visible_devices([gpus[index] for index in {visible}], "GPU")
for gpu in gpus:
    tf.config.experimental.set_memory_growth(gpu, True)
names = [device.name for device in tf.config.list_logical_devices("GPU")]
print(json.dumps([
    [tf.config.experimental.get_memory_info(name)["current"] for name in names],
    [each.physical_device_desc for each in device_lib.list_local_devices(context.context().config)],
    (tf.ones([2]) + 1).device,
]))"""
    used, descriptions, device = json.loads(
        forked_python("-c", source, SAMEBITS_GPU=f"{GPU},{GPU}").stdout
    )
    assert used == [0] * len(visible)
    assert re.findall(r"device: (\d)", str(descriptions)) == expected
    assert device.endswith("GPU:0" if visible else "CPU:0")
