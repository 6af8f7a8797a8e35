"""Ctrl-C. How long it takes is measured by bench/endurance.py."""

import signal
import subprocess
import sys
import time

import pytest

# The first call of each compiles. The second would never end.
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
import tensorflow as tf
with tf.device("{device}"):
    exec('''{endless}''')
    run(2)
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
    command = [sys.executable, "-c", SCRIPT.format(device=device, endless=ENDLESS[name])]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with the signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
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
