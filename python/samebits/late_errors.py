"""Keeps Keras and TensorFlow from swallowing what is raised as a GPU's result is read.

That is where the fault of a queued op arrives. These functions read under a bare `except`, so their
replacements read first.
"""

from collections.abc import Callable, Mapping
from typing import Any

Function = Callable[..., Any]


def reading_logs_first(pythonify: Function) -> Function:
    def replacement(logs: Mapping[str, Any] | None) -> Any:
        import tensorflow as tf

        def read(value: Any) -> Any:
            is_dense = isinstance(value, tf.__internal__.types.Tensor) and hasattr(value, "numpy")
            return value.numpy() if is_dense and tf.executing_eagerly() else value

        return pythonify(logs and {name: read(value) for name, value in logs.items()})

    return replacement


def raising_faults_first(represent: Function) -> Function:
    def replacement(variable: Any) -> Any:
        import tensorflow as tf

        try:
            if tf.executing_eagerly():
                variable.numpy()
        except tf.errors.InvalidArgumentError:
            raise
        except Exception:  # A variable that has no value still has a description.
            pass
        return represent(variable)

    return replacement
