"""Shortens the Python that TensorFlow runs at every training step, which is most of a small step.

At each call of a tf.function, TensorFlow builds a type for each argument, looks those types up
among the function's traces, and flattens the arguments. The answer is the same for all eager calls
whose arguments have one structure and the same element types and shapes, so it is remembered here.
The graph that runs is the one that TensorFlow chose.
"""

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

from samebits.patches import Function

# A function that is called with more kinds of arguments than this starts remembering afresh.
MOST_KNOWN_CALLS = 4096
_PLAIN_VALUES = frozenset({type(None), bool, int, float, str})


class KnownCall(NamedTuple):
    trace: Any
    # For each input of the trace, its place among the tensors of the call's arguments.
    places: list[int]


class _Unusual(Exception):
    """An argument is of a kind that only TensorFlow can describe, such as a variable."""


@functools.cache
def _eager_tensor_type() -> type:
    from tensorflow.python.framework.ops import EagerTensor

    return EagerTensor  # type: ignore[no-any-return]


def _described(value: Any, tensors: list[Any]) -> Hashable:
    """Describe all that can decide which trace takes a value, and add its tensors to the list."""
    kind = type(value)
    if kind is _eager_tensor_type():
        # The type of a resource or a variant also says what is inside it.
        if not value.dtype.is_numpy_compatible:
            raise _Unusual
        tensors.append(value)
        return value.dtype.as_datatype_enum, value._shape_tuple()
    if kind is tuple or kind is list:
        return kind, *(_described(item, tensors) for item in value)
    if kind is dict:
        return kind, *(_described(item, tensors) for item in value.items())
    if kind in _PLAIN_VALUES:
        return kind.__name__, value
    raise _Unusual


def remembering_traces(call: Function) -> Function:
    """Wrap the function that finds the trace for some arguments, and calls it."""
    from tensorflow.python.eager import context
    from tensorflow.python.eager.polymorphic_function import function_context, tracing_compilation

    def replacement(args: Any = None, kwargs: Any = None, tracing_options: Any = None) -> Any:
        cache: Any = getattr(tracing_options, "function_cache", None)
        if (
            not hasattr(cache, "known_calls")
            or not context.executing_eagerly()
            # Values that are captured by reference are looked up as if they were arguments.
            or tracing_options.function_captures.capture_types
        ):
            return call(args, kwargs, tracing_options)
        tensors: list[Any] = []
        try:
            arguments = _described((args, kwargs), tensors)
        except _Unusual:
            arguments = None
        if arguments is None:
            return call(args, kwargs, tracing_options)

        key = arguments, function_context.make_function_context(tracing_options.scope_type)
        if known := cache.known_calls.get(key):
            trace, inputs = known.trace, [tensors[place] for place in known.places]
        else:
            trace = tracing_compilation.trace_function(args, kwargs, tracing_options)
            signature = trace.function_type
            inputs = signature.unpack_inputs(signature.bind(*args or (), **kwargs or {}))
            _remember(cache.known_calls, key, trace, inputs, tensors)
        return trace._call_flat(inputs, captured_inputs=trace.captured_inputs)

    return replacement


def _remember(
    known: dict[Hashable, KnownCall],
    key: Hashable,
    trace: Any,
    inputs: list[Any],
    tensors: list[Any],
) -> None:
    places = {id(tensor): place for place, tensor in enumerate(tensors)}
    # A tensor that was passed twice does not show which place an input came from.
    if len(places) < len(tensors) or any(id(tensor) not in places for tensor in inputs):
        return
    if len(known) >= MOST_KNOWN_CALLS:
        known.clear()
    known[key] = KnownCall(trace, [places[id(tensor)] for tensor in inputs])


def unpacking_plain_batches(get_value: Function) -> Function:
    """Wrap the method by which Keras takes each batch out of its iterator's optional.

    A batch that is a tuple of tensors needs no rebuilding, and the op itself checks their shapes.
    """

    def replacement(optional: Any, name: str | None = None) -> Any:
        import tensorflow as tf

        specs = optional.element_spec
        is_plain = type(specs) is tuple and all(type(spec) is tf.TensorSpec for spec in specs)
        if not (is_plain and specs and tf.executing_eagerly()):
            return get_value(optional, name)
        with tf.device(optional._variant_tensor.device):
            return tuple(
                tf.raw_ops.OptionalGetValue(
                    optional=optional._variant_tensor,
                    output_types=[spec.dtype for spec in specs],
                    output_shapes=[spec.shape for spec in specs],
                    name=name,
                )
            )

    return replacement
