"""Every change that samebits makes to private parts of TensorFlow and Keras.

Each is applied when its module is imported, and says so if its target has gone.
"""

import contextlib
import ctypes
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from samebits import datasets, installation, native, xla
from samebits.importing import after_import
from samebits.messages import tell_once
from samebits.settings import read_settings

Function = Callable[..., Any]

_FUNCTION = "tensorflow.python.eager.polymorphic_function.polymorphic_function"
_LOAD_LIBRARY = "tensorflow.python.framework.load_library"


def replace(module_name: str, path: str, make: Callable[[Function], Function], risk: str) -> None:
    """Swap the function at the dotted `path` in a module for `make(function)`."""

    def apply(module: ModuleType) -> None:
        *parents, name = path.split(".")
        try:
            owner = functools.reduce(getattr, parents, module)
            original = getattr(owner, name)
        except AttributeError:
            tell_once(
                f"warning: {module_name}.{path} is missing, so {risk}; "
                "upgrade samebits, or install the Keras version that `samebits doctor` names"
            )
            return
        replacement: Any = functools.wraps(original)(make(original))
        with contextlib.suppress(ValueError):  # Keras reads signatures, past `wraps`.
            replacement.__signature__ = inspect.signature(original)
        setattr(owner, name, replacement)

    after_import(module_name, apply)


def _never(original: Function) -> Function:
    return lambda *arguments, **keywords: False


def _without_metal(load: Function) -> Function:
    def replacement(library_location: str) -> None:
        folder = Path(library_location)
        libraries = sorted(folder.iterdir()) if folder.is_dir() else []
        if not any(map(installation.is_metal_library, libraries)):
            load(library_location)
            return
        tell_once(installation.METAL)
        for library in libraries:
            is_shared = {".so", ".dylib"} & set(library.suffixes)
            if is_shared and not installation.is_metal_library(library):
                load(str(library))

    return replacement


def keep_metal_out() -> None:
    """TensorFlow loads all of tensorflow-plugins/ while it is imported, so this must come first."""
    for name in ("load_library", "load_pluggable_device_library"):
        replace(_LOAD_LIBRARY, name, _without_metal, "tensorflow-metal may load")


def _publishing_symbols_if_needed(load: Function) -> Function:
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        try:
            return load(*arguments, **keywords)
        except Exception as error:
            if "undefined symbol" not in str(error):
                raise
        native.call("load_drivers", read_settings().gpu)
        # A driver binds its compiler's symbols as it needs them, so those must be found first.
        compilers = re.findall(r"/\S*/lib(?:LLVM|clang)\S*", Path("/proc/self/maps").read_text())
        for path in dict.fromkeys(compilers):
            ctypes.CDLL(path, mode=os.RTLD_GLOBAL)
        core = sys.modules["tensorflow.python._pywrap_tensorflow_internal"]
        ctypes.CDLL(core.__file__, mode=os.RTLD_GLOBAL)
        return load(*arguments, **keywords)

    return replacement


def keep_symbols_private() -> None:
    """Stop TensorFlow from putting its symbols in the process's global scope.

    They include a whole LLVM. An OpenCL driver that has its own, as PoCL and Mesa do, would bind to
    TensorFlow's and crash while it loads. A custom op that counts on that scope still gets it, once
    the drivers are in.
    """
    replace(
        "tensorflow.python.pywrap_dlopen_global_flags",
        "set_dlopen_flags",
        _never,
        "an OpenCL driver may crash",
    )
    for name in ("load_op_library", "load_library", "load_pluggable_device_library"):
        replace(_LOAD_LIBRARY, name, _publishing_symbols_if_needed, "custom ops may not load")


def avoid_xla_and_cudnn() -> None:
    """Keras assumes that a device called GPU has both."""
    replace(
        _FUNCTION, "Function.__init__", xla.refusing, "jit_compile=True may bypass the contract"
    )
    replace(_FUNCTION, "Function._initialize", xla.noting_refusal, "XLA is left out silently")
    replace(
        "keras.src.models.model",
        "Model._resolve_auto_jit_compile",
        _never,
        "Keras may ask for XLA",
    )
    replace(
        "keras.src.backend.tensorflow.rnn",
        "_is_gpu_available",
        _never,
        "recurrent layers may ask for cuDNN",
    )
    replace(
        "tensorflow.python.saved_model.function_deserialization",
        "load_function_def_library",
        xla.refusing_on_load,
        "a loaded model may ask for XLA",
    )
    replace(
        "tensorflow.python.saved_model.save",
        "_build_meta_graph",
        xla.asking_on_save,
        "stock may not run a saved grouped convolution",
    )
    replace(
        "tf_keras.src.layers.rnn.gru_lstm_utils",
        "is_cudnn_supported_inputs",
        _never,
        "recurrent layers may ask for cuDNN",
    )
    replace("tf_keras.src.utils.tf_utils", "can_jit_compile", _never, "Keras may ask for XLA")


def keep_datasets_in_order() -> None:
    """Elements that are mapped in parallel would race for random streams and variables."""
    risk = "a seeded input pipeline may not repeat"
    replace(
        "tensorflow.python.ops.gen_experimental_dataset_ops",
        "map_and_batch_dataset",
        datasets.one_call_if_needed,
        risk,
    )
    for name, serial_name in datasets.SERIAL_OPS.items():
        make = functools.partial(datasets.serial_if_needed, serial_name)
        replace(datasets.MODULE, name, make, risk)
