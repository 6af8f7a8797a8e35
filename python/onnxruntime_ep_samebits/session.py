"""The session class, which closes each way for stock arithmetic to get in."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import onnxruntime

from onnxruntime_ep_samebits import native

Providers = Sequence[str | tuple[str, dict[Any, Any]]]

_NO_STOCK = "session.disable_cpu_ep_fallback"
_registration = threading.Lock()


class InferenceSession(onnxruntime.InferenceSession):  # type: ignore[misc]
    """As ONNX Runtime's own class, but the model runs on samebits.

    Of `providers`, only the options of SamebitsExecutionProvider are read: `device` is "auto",
    "cpu", "gpu" or "gpu:N". With SAMEBITS=0 this is an ordinary session.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        [[is_enabled, forbids_stock]] = native.call("settings")
        self._uses_samebits = is_enabled == "1"
        _register()
        if not self._uses_samebits:
            super().__init__(path_or_bytes, sess_options, providers, provider_options, **kwargs)
            return
        self._given_options = sess_options or onnxruntime.SessionOptions()
        # The provider refuses such a model by itself. This entry is a second lock, and is not put
        # into the caller's options because it could not be taken out again.
        if forbids_stock == "1" and sess_options is None:
            self._given_options.add_session_config_entry(_NO_STOCK, "1")
        # After an error, ONNX Runtime would try again on its own CPU provider. A configuration
        # inside the model could turn its optimisations on.
        kwargs |= {"enable_fallback": 0, "read_config_from_model": 0}
        with self._own_provider(providers, provider_options) as own:
            super().__init__(path_or_bytes, self._given_options, own, **kwargs)

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        if not self._uses_samebits:
            super().set_providers(providers, provider_options)
            return
        with self._own_provider(providers, provider_options) as own:
            super().set_providers(own)

    def enable_fallback(self) -> None:
        """Does nothing, since the fallback would run the whole model on stock kernels."""
        if not self._uses_samebits:
            super().enable_fallback()

    @contextlib.contextmanager
    def _own_provider(
        self, providers: Providers | None, provider_options: Sequence[dict[Any, Any]] | None
    ) -> Iterator[Providers]:
        """Gives the providers to open the model with, and keeps optimisations off meanwhile."""
        options = self._given_options
        chosen = {"threads": options.intra_op_num_threads}
        chosen |= _options_of_ours(providers or [], provider_options)
        level = options.graph_optimization_level
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            own = (native.get_ep_name(), chosen | {"unoptimized": 1})
            # Unless the CPU provider is named, ONNX Runtime adds a warning of its own to ours.
            yield [own, "CPUExecutionProvider"] if _allows_stock(options) else [own]
        finally:
            options.graph_optimization_level = level


def _allows_stock(options: Any) -> bool:
    try:
        return bool(options.get_session_config_entry(_NO_STOCK) != "1")
    except RuntimeError:  # There is no such entry.
        return True


def _register() -> None:
    name = native.get_ep_name()
    with _registration:
        if all(device.ep_name != name for device in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(name, native.get_library_path())


def _options_of_ours(
    providers: Providers, provider_options: Sequence[dict[Any, Any]] | None
) -> dict[Any, Any]:
    if provider_options is not None and len(provider_options) != len(providers):
        raise ValueError("'providers' and 'provider_options' should be the same length")
    for index, provider in enumerate(providers):
        name, options = provider if isinstance(provider, tuple) else (provider, {})
        if name == native.get_ep_name():
            return options if provider_options is None else provider_options[index]
    return {}
