"""Small models as tutorials write them, with Adam and nothing tuned. They run as those of
workloads.py do."""

import keras
import numpy as np
import workloads as driver
from keras import layers


def train(
    model: keras.Model, x: np.ndarray, classes: int, batch: int, budget: driver.Budget
) -> driver.Result:
    """Fit random labels: only the time and the bits matter here."""
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return driver.fit(model, x, driver.integers(0, classes, (len(x),), seed=7), batch, budget)


def signal(*shape: int) -> np.ndarray:
    return driver.integers(-1024, 1024, shape, seed=8).astype(np.float32) / np.float32(1024)


def words(length: int, vocabulary: int) -> np.ndarray:
    return driver.integers(0, vocabulary, (1024, length), seed=9).astype(np.int32)


def adam_mlp(budget: driver.Budget) -> driver.Result:
    stack = [layers.Dense(256, "relu"), layers.Dense(256, "relu"), layers.Dense(10, "softmax")]
    model = keras.Sequential([keras.Input((784,)), *stack])
    return train(model, signal(2048, 784), 10, 128, budget)


def pooled_cnn(budget: driver.Budget) -> driver.Result:
    model = keras.Sequential([keras.Input((32, 32, 3))])
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 3, padding="same", activation="relu"))
        model.add(layers.BatchNormalization())
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    model.add(layers.Dense(10, "softmax"))
    return train(model, signal(512, 32, 32, 3), 10, 32, budget)


def stacked_lstm(budget: driver.Budget) -> driver.Result:
    stack = [layers.LSTM(128, return_sequences=True), layers.LSTM(128), layers.Dense(4, "softmax")]
    model = keras.Sequential([keras.Input((50, 8)), *stack])
    return train(model, signal(512, 50, 8), 4, 32, budget)


def attention_classifier(budget: driver.Budget) -> driver.Result:
    inputs = keras.Input((100,), dtype="int32")
    x = layers.Embedding(5000, 64)(inputs)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
    x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(128, "relu")(x)))
    outputs = layers.Dense(2, "softmax")(layers.GlobalAveragePooling1D()(x))
    return train(keras.Model(inputs, outputs), words(100, 5000), 2, 32, budget)


WORKLOADS: dict[str, driver.Workload] = {
    workload.__name__: workload
    for workload in (adam_mlp, pooled_cnn, stacked_lstm, attention_classifier)
}

if __name__ == "__main__":
    driver.main(WORKLOADS)
