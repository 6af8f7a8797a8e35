"""Runs functions that ask for XLA without it, and saves them still asking, as stock would."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from samebits.messages import tell_once

Function = Callable[..., Any]

_MUST_COMPILE = "_XlaMustCompile"

# The Python names of the functions that asked.
_refused_names: set[str] = set()


class _Refused(int):
    """A false `jit_compile` that remembers that it was true, in copies of its function too."""


def _python_name(traced_name: str) -> str:
    return re.sub(r"^(__(inference|forward|backward)_)+|(_\d+)+$", "", traced_name)


def _is_keras_convolution(function: object) -> bool:
    module = str(getattr(function, "__module__", ""))
    name = str(getattr(function, "__qualname__", ""))
    return module.startswith(("keras.", "tf_keras.")) and "conv" in name.lower()


def refusing(initialise: Function) -> Function:
    signature = inspect.signature(initialise)

    def replacement(*arguments: Any, **keywords: Any) -> None:
        bound = signature.bind(*arguments, **keywords)
        if bound.arguments.get("jit_compile"):
            bound.arguments["jit_compile"] = _Refused()
        initialise(*bound.args, **bound.kwargs)

    return replacement


def noting_refusal(trace: Function) -> Function:
    """Libraries define such functions as they are imported, so this waits until one is used."""

    def replacement(function: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(getattr(function, "_jit_compile", None), _Refused):
            _refused_names.add(_python_name(function.name))
            # Keras asks by itself, where stock lacks a convolution that we have.
            if not _is_keras_convolution(function.python_function):
                tell_once(
                    "warning: jit_compile=True is ignored, since XLA would bypass the contract; "
                    "the function runs without it"
                )
        return trace(function, *arguments, **keywords)

    return replacement


def refusing_on_load(load: Function) -> Function:
    def replacement(library: Any, *arguments: Any, **keywords: Any) -> Any:
        for function in library.function:
            for holder in (function, *function.node_def):
                if _MUST_COMPILE in holder.attr and holder.attr[_MUST_COMPILE].b:
                    holder.attr[_MUST_COMPILE].b = False
                    if holder is function:
                        _refused_names.add(_python_name(function.signature.name))
        return load(library, *arguments, **keywords)

    return replacement


def asking_on_save(build: Function) -> Function:
    """Without XLA, stock could not run a saved grouped convolution on its CPU."""

    def replacement(*arguments: Any, **keywords: Any) -> Any:
        result = build(*arguments, **keywords)
        functions = result[0].graph_def.library.function
        asking = set()
        for function in functions:
            name = function.signature.name
            if _MUST_COMPILE in function.attr and _python_name(name) in _refused_names:
                function.attr[_MUST_COMPILE].b = function.attr["_noinline"].b = True
                asking.add(name)
        for node in (node for function in functions for node in function.node_def):
            if "f" in node.attr and node.attr["f"].func.name in asking:
                node.attr[_MUST_COMPILE].b = True
        return result

    return replacement
