"""Trains one small GAN on each device from one seed, and draws their samples side by side.

    python gan.py [--steps 800] [--output gan.png]

It is an ordinary Keras script, which takes only its Fashion-MNIST loader from samebits.
"""

import argparse
import hashlib

import keras
import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf
from keras import layers
from numpy.typing import NDArray

from samebits import fashion_mnist

BATCH = 32
LATENT = 32
GRID = 5

Images = NDArray[np.float32]


def build_generator() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((LATENT,)),
            layers.Dense(7 * 7 * 32, use_bias=False),
            layers.Reshape((7, 7, 32)),
            layers.BatchNormalization(momentum=0.9),
            layers.LeakyReLU(0.2),
            layers.Conv2DTranspose(32, 4, 2, "same", use_bias=False),
            layers.BatchNormalization(momentum=0.9),
            layers.LeakyReLU(0.2),
            layers.Conv2DTranspose(1, 4, 2, "same", activation="sigmoid"),
        ]
    )


def build_discriminator() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Conv2D(16, 4, 2, "same", activation="leaky_relu"),
            layers.Conv2D(32, 4, 2, "same", activation="leaky_relu"),
            layers.Flatten(),
            layers.Dropout(0.3),
            layers.Dense(1),
        ]
    )


def train_and_sample(images: Images, steps: int) -> Images:
    keras.utils.set_random_seed(1972)
    models = generator, discriminator = build_generator(), build_discriminator()
    optimizers = [keras.optimizers.Adam(1e-3, beta_1=0.5) for _ in models]

    def step(batch: Images) -> None:
        with tf.GradientTape(persistent=True) as tape:
            drawn = generator(tf.random.normal((BATCH, LATENT)), training=True)
            real, fake = (discriminator(x, training=True) for x in (batch, drawn))
            losses = (
                tf.reduce_mean(tf.nn.softplus(-fake)),
                tf.reduce_mean(tf.nn.softplus(-real) + tf.nn.softplus(fake)),
            )
        gradients = [
            tape.gradient(loss, m.trainable_variables)
            for loss, m in zip(losses, models, strict=True)
        ]
        for optimizer, model, gradient in zip(optimizers, models, gradients, strict=True):
            optimizer.apply(gradient, model.trainable_variables)

    traced, progress = tf.function(step), keras.utils.Progbar(steps)
    for i in range(steps):
        traced(images[(i * BATCH + np.arange(BATCH)) % len(images)])
        progress.add(1)
    return np.asarray(generator(tf.random.stateless_normal((GRID * GRID, LATENT), (0, 0))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--output", default="gan.png")
    arguments = parser.parse_args()
    if not tf.config.list_physical_devices("GPU"):
        parser.error("there is no /GPU:0; SAMEBITS_GPU=opencl lets OpenCL on the CPU stand in")

    images = fashion_mnist.load()[0][0].reshape(-1, 28, 28, 1)
    figure, panels = plt.subplots(1, 2, figsize=(7, 3.9), layout="constrained")
    for device, panel in zip(("/CPU:0", "/GPU:0"), panels, strict=True):
        with tf.device(device):
            samples = train_and_sample(images, arguments.steps)
        digest = hashlib.sha256(samples.tobytes()).hexdigest()
        print(device, digest)
        sheet = samples.reshape(GRID, GRID, 28, 28).swapaxes(1, 2).reshape(GRID * 28, -1)
        panel.imshow(sheet, cmap="gray_r", vmin=0, vmax=1)
        panel.set_title(f"{device}   SHA-256 {digest[:12]}", family="monospace", size=10)
        panel.axis("off")
    figure.savefig(arguments.output, dpi=100)


if __name__ == "__main__":
    main()
