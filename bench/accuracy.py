"""Measures how far a model's outputs are from float64's, with the same weights on every side.

These functions run in worker processes (see workers.py), which share a folder.
"""

from pathlib import Path

import keras
import numpy as np
import training
import workloads

APPLICATIONS = ("ResNet50", "MobileNetV2")
TRAINING_STEPS = 3


def _application(name: str) -> keras.Model:
    keras.utils.set_random_seed(workloads.SEED)
    return getattr(keras.applications, name)(weights=None, classifier_activation=None)


def _build(name: str) -> keras.Model:
    return _application(name) if name in APPLICATIONS else training.take_apart(name).model


def _prepared(name: str) -> tuple[keras.Model, np.ndarray]:
    """Return a model whose weights are no longer trivial, and a batch of its inputs."""
    if name not in APPLICATIONS:
        parts = training.take_apart(name)
        parts.train(TRAINING_STEPS)
        return parts.model, parts.inputs
    model = _application(name)
    images = np.random.default_rng(0).uniform(-1, 1, (2, 224, 224, 3)).astype(np.float32)
    # Batch normalisation takes these images' statistics, or else the activations would die away.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    return model, images


def save_reference(name: str, folder: str) -> None:
    """Save a model's float32 weights and inputs, and the outputs that they give in float64."""
    model, inputs = _prepared(name)
    weights = model.get_weights()
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        exact = _build(name)
        exact.set_weights(weights)
        outputs = exact(inputs).numpy()
    finally:
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")
    assert outputs.dtype == np.float64
    np.savez(Path(folder, name), *weights, inputs=inputs, outputs=outputs)


def error(name: str, folder: str) -> float:
    """Return the norm of the outputs' error relative to the norm of the outputs."""
    saved = np.load(Path(folder, f"{name}.npz"))
    model = _build(name)
    model.set_weights([saved[f"arr_{index}"] for index in range(len(model.weights))])
    difference = model.predict_on_batch(saved["inputs"]) - saved["outputs"]
    return float(np.linalg.norm(difference) / np.linalg.norm(saved["outputs"]))
