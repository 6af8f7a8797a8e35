"""A Keras callback that writes a receipt."""

from typing import Any

import keras

from samebits.audit.files import FilePath
from samebits.audit.receipt import ReceiptWriter
from samebits.audit.steps import KerasFunction, Steps


class _CallbackFunction(KerasFunction):
    """It stays on the model, since tracing again would restart the model's random streams."""


class ReceiptCallback(keras.callbacks.Callback):  # type: ignore[misc]
    """Records each step of the `fit`, `evaluate` and `predict` calls that it is passed to."""

    def __init__(self, path: FilePath) -> None:
        super().__init__()
        self._steps = Steps(ReceiptWriter(path))
        self._is_training = False

    def _begin(self, kind: str) -> None:
        function = getattr(self.model, f"{kind}_function")
        if isinstance(function, _CallbackFunction):
            function.steps = self._steps
        else:
            make = getattr(self.model, f"make_{kind}_function")
            _CallbackFunction(self.model, kind, lambda: make(force=True), self._steps)

    def _end(self, kind: str) -> None:
        getattr(self.model, f"{kind}_function").steps = None
        if not self._is_training:
            self._steps.close(complete=True)

    def on_train_begin(self, logs: Any = None) -> None:
        self._is_training = True
        self._begin("train")

    def on_train_end(self, logs: Any = None) -> None:
        self._is_training = False
        self._end("train")

    def on_test_begin(self, logs: Any = None) -> None:
        self._begin("test")

    def on_test_end(self, logs: Any = None) -> None:
        self._end("test")

    def on_predict_begin(self, logs: Any = None) -> None:
        self._begin("predict")

    def on_predict_end(self, logs: Any = None) -> None:
        self._end("predict")
