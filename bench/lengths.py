"""The cases of `make bench BENCH=lengths`: training on sequences of many different lengths."""

import functools
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

LENGTHS = range(8, 508)
WIDTH = 32


def _attention(x: Any) -> Any:
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, WIDTH // 2)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(64, "gelu")(x)))
    return x


def _convolution(x: Any) -> Any:
    for _ in range(3):
        x = layers.BatchNormalization()(layers.Conv1D(64, 3, padding="same", activation="relu")(x))
    return x


MODELS: dict[str, Callable[[Any], Any]] = {
    "attention": _attention,
    "convolution": _convolution,
    "lstm": lambda x: layers.LSTM(WIDTH, return_sequences=True)(x),
}


@functools.cache
def _training_step(name: str) -> Callable[[Any], Any]:
    """Return a step on one sequence, with one trace that serves every length."""
    keras.utils.set_random_seed(1)
    inputs = keras.Input((None, WIDTH))
    pooled = layers.GlobalAveragePooling1D()(MODELS[name](inputs))
    model = keras.Model(inputs, layers.Dense(4, "softmax")(pooled))
    model.compile("adam", "sparse_categorical_crossentropy")
    label = tf.constant([1])
    step: Callable[[Any], Any] = tf.function(
        lambda x: model.train_step((x, label)), input_signature=[tf.TensorSpec((1, None, WIDTH))]
    )
    step(_sequence(LENGTHS[0] - 1))
    return step


def _sequence(length: int) -> Any:
    return tf.constant(np.random.default_rng(0).standard_normal((1, length, WIDTH), np.float32))


def _seconds(name: str, lengths: list[int]) -> float:
    step, sequences = _training_step(name), [_sequence(length) for length in lengths]
    started = time.perf_counter()
    for sequence in sequences:
        step(sequence)
    return time.perf_counter() - started


def token_seconds_in_cycle(name: str) -> float:
    """Take one step on each of LENGTHS, in a shuffled order, and return the seconds of a token."""
    return _seconds(name, np.random.default_rng(0).permutation(LENGTHS).tolist()) / sum(LENGTHS)


def token_seconds_on_one_length(name: str) -> float:
    """Return the seconds of a token while the length stays the same.

    A token of attention costs more in a longer sequence, so this is the mean over ten lengths that
    are spread evenly over LENGTHS.
    """
    steps, lengths = 20, LENGTHS[len(LENGTHS) // 20 :: len(LENGTHS) // 10]
    seconds = 0.0
    for length in lengths:
        _seconds(name, [length])
        seconds += _seconds(name, [length] * steps)
    return seconds / (steps * sum(lengths))
