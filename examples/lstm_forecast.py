"""Trains one LSTM on each device from one seed, and plots both forecasts of a synthetic series.

    python lstm_forecast.py [--epochs 8] [--output forecast.png]

Each forecast feeds on its own output, so a difference in one bit would grow.
"""

import argparse
import hashlib

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

WINDOW = 24
HORIZON = 96

Series = NDArray[np.float32]


def make_series(length: int) -> Series:
    """Two cycles and noise. TensorFlow makes it, since NumPy's sine varies between machines."""
    time = tf.range(length, dtype=tf.float32)
    noise = tf.random.stateless_normal([length], (1, 2), stddev=0.05)
    return np.asarray(tf.sin(time * 0.25) + 0.5 * tf.sin(time * 0.6) + noise)


def train_and_forecast(history: Series, epochs: int) -> Series:
    keras.utils.set_random_seed(1972)
    model = keras.Sequential(
        [keras.Input((WINDOW, 1)), keras.layers.LSTM(32), keras.layers.Dense(1)]
    )
    model.compile(keras.optimizers.Adam(0.01), "mse")
    windows = np.lib.stride_tricks.sliding_window_view(history, WINDOW + 1)
    model.fit(windows[:, :-1, None], windows[:, -1], batch_size=64, epochs=epochs, verbose=2)
    values = history[-WINDOW:]
    for _ in range(HORIZON):
        values = np.append(values, model.predict_on_batch(values[None, -WINDOW:, None]))
    return values[WINDOW:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--output", default="forecast.png")
    arguments = parser.parse_args()
    if not tf.config.list_physical_devices("GPU"):
        parser.error("there is no /GPU:0; SAMEBITS_GPU=opencl lets OpenCL on the CPU stand in")

    series = make_series(1000 + HORIZON)
    figure, panel = plt.subplots(figsize=(8, 3.5), layout="constrained")
    panel.plot(range(-HORIZON, HORIZON), series[-2 * HORIZON :], color="0.7", label="the series")
    for device, style in ("/CPU:0", "-"), ("/GPU:0", "."):
        with tf.device(device):
            forecast = train_and_forecast(series[:-HORIZON], arguments.epochs)
        digest = hashlib.sha256(forecast.tobytes()).hexdigest()
        print(device, digest)
        panel.plot(forecast, style, label=f"{device}, SHA-256 {digest[:12]}")
    panel.set_xlabel("steps after the end of the training data")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(arguments.output, dpi=100)


if __name__ == "__main__":
    main()
