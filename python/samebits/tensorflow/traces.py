"""Gives each trace of a `tf.function` a name that is the same in every run of a script.

A trace is the graph that TensorFlow makes of the function for one kind of arguments. A checkpoint
saves the random streams of a trace under its name, which reads `NAME#ORDINAL(DIGEST)`. NAME is the
Python function's, ORDINAL counts the earlier tf.functions of that name, and DIGEST is of the
arguments' types and shapes.
"""

import contextlib
import functools
import hashlib
import re
import weakref
from collections import Counter
from collections.abc import Mapping
from typing import Any

from samebits import native, patches
from samebits.patches import Function, Patch

# By Python name, how many tf.functions this process has made, and how many traces of them.
made: Counter[str] = Counter()
traced: Counter[str] = Counter()


def renumbered(name: str, by: Mapping[str, int]) -> str:
    """Return a trace's name with its ordinal raised by the amount that `by` has for its NAME."""
    match = re.fullmatch(r"(.*)#(-?\d+)(\(\w+\))", name)
    return f"{match[1]}#{int(match[2]) + by.get(match[1], 0)}{match[3]}" if match else name


@functools.cache
def _extended(cache_type: type) -> type:
    """Return a subclass of TensorFlow's cache of one function's traces, with two more fields."""

    class FunctionCache(cache_type):  # type: ignore[misc]
        __slots__ = ["known_calls", "ordinal"]

        def __init__(self, ordinal: int) -> None:
            super().__init__()
            self.ordinal = ordinal
            # See repeated_calls.py. Any change to the traces may change the answers.
            self.known_calls: dict[Any, Any] = {}

        def add(self, *arguments: Any, **keywords: Any) -> None:
            self.known_calls.clear()
            super().add(*arguments, **keywords)

        def delete(self, *arguments: Any, **keywords: Any) -> Any:
            self.known_calls.clear()
            return super().delete(*arguments, **keywords)

        def clear(self) -> None:
            self.known_calls.clear()
            super().clear()

        def __reduce__(self) -> tuple[Any, ...]:
            """Let a tf.function be pickled, although this class cannot be imported."""
            return _new_cache, (cache_type, self.ordinal), self.__getstate__()

    return FunctionCache


def _new_cache(cache_type: type, ordinal: int) -> Any:
    return _extended(cache_type)(ordinal)


def numbering_functions(initialise: Function) -> Function:
    def replacement(function: Any, /, *arguments: Any, **keywords: Any) -> None:
        initialise(function, *arguments, **keywords)
        # tf.data's functions are left unnumbered, and only their names mark them. Their random
        # streams restart with each iterator, so they need not be saved.
        if not function._name.startswith("Dataset_"):
            cache = _new_cache(function._function_cache.__class__, made[function._name])
            patches.assign(Patch.KEEP_NUMBER_IN_CACHE, function, "_function_cache", cache)
            made[function._name] += 1

    return replacement


def _describe(argument: Any) -> str:
    """Describe an argument without what differs between runs, such as addresses and devices."""
    from tensorflow.python.util import nest

    if isinstance(argument, bool | int | float | str | None):
        return repr(argument)
    if type(argument).__name__ == "TensorSpec":
        return f"{argument.dtype.name}{argument.shape}"
    parts = ()
    with contextlib.suppress(AttributeError, NotImplementedError):
        # A composite argument, such as a batch that is shared among replicas, has parts.
        parts = argument._component_specs
    return type(argument).__name__ + ",".join(map(_describe, nest.flatten(parts)))


def naming_traces(trace: Function) -> Function:
    """Tell the plug-in the name of each new trace, and to forget it when the trace is freed."""

    def replacement(function_type: Any, type_context: Any, graph: Any, options: Any) -> Any:
        from tensorflow.python.util import nest

        concrete = trace(function_type, type_context, graph, options)
        ordinal = getattr(options.function_cache, "ordinal", None)
        if ordinal is not None:
            traced[options.name] += 1
            arguments = ",".join(map(_describe, nest.flatten(concrete.structured_input_signature)))
            digest = hashlib.sha256(arguments.encode(errors="replace")).hexdigest()[:12]
            key = concrete.name.decode()
            native.call("name_function", key, f"{options.name}#{ordinal}({digest})")
            weakref.finalize(concrete, native.call, "name_function", key, "").atexit = False
        return concrete

    return replacement
