"""Short runs, besides the workloads, whose peak memory `make bench BENCH=resources` compares."""

from collections.abc import Callable
from typing import Any

import keras
import lengths
import numpy as np
import tensorflow as tf


def sparse_gradient() -> None:
    """A graph convolution with two million edges, and the gradients of both its factors."""
    nodes, edges = 100_000, 2_000_000
    random = np.random.default_rng(0)
    indices = tf.constant(np.sort(random.integers(nodes, size=(edges, 2)), axis=0))
    sources = [tf.Variable(random.random(shape, np.float32)) for shape in ([edges], [nodes, 64])]

    def gradients() -> Any:
        weights, features = sources
        with tf.GradientTape() as tape:
            adjacency = tf.SparseTensor(indices, tf.identity(weights), (nodes, nodes))
            loss = tf.reduce_sum(tf.square(tf.sparse.sparse_dense_matmul(adjacency, features)))
        return tape.gradient(loss, sources)

    step = tf.function(gradients)
    for _ in range(3):
        step()


def unrolled_lstm() -> None:
    """An LSTM over 200 steps, whose graph holds each step by itself."""
    stack = [keras.layers.LSTM(256, unroll=True), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input((200, 16)), *stack])
    model.compile("adam", "mse")
    for _ in range(3):
        model.train_on_batch(np.ones((64, 200, 16), np.float32), np.ones(64, np.float32))


CASES: dict[str, Callable[[], object]] = {
    "sparse_gradient": sparse_gradient,
    "unrolled_lstm": unrolled_lstm,
    "500_lengths": lambda: lengths.token_seconds_in_cycle("attention"),
}
