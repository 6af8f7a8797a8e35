"""A tf.function that remembers its trace for some arguments behaves as it does on stock."""

import copy
import pickle

import numpy as np
import pytest


def many_kinds_of_call():
    """Returns what each call gave, and how many traces there were after it."""
    import tensorflow as tf

    @tf.function
    def mix(a, b=None, *, scale=1):
        parts = tf.nest.flatten([a, b])
        terms = [tf.cast(part, tf.float32) for part in parts if part is not None]
        return sum(10.0**place * tf.reduce_sum(term) for place, term in enumerate(terms)) * scale

    one, two, three = (tf.constant([value]) for value in (1.0, 2.0, 3.0))
    variables = [tf.Variable([4.0]), tf.Variable([5.0])]
    calls = [
        lambda: mix(one, one),
        lambda: mix(one, two),
        lambda: mix(two, one),
        lambda: mix(b=one, a=three),
        lambda: mix({"y": one, "x": two}),
        lambda: mix({"x": one, "y": three}),
        lambda: mix({"y": three, "x": one}),
        lambda: mix([one, two]),
        lambda: mix((one, three)),
        lambda: mix(one, scale=2),
        lambda: mix(one, scale=3),
        lambda: mix(one, scale=three[0]),
        lambda: mix(tf.constant([1, 2])),
        lambda: mix(tf.constant([1.0, 3.0])),
        lambda: mix(np.float32([7])),
        lambda: mix(variables[0]),
        lambda: mix(variables[1]),
    ]
    return [(float(call()), mix.experimental_get_tracing_count()) for call in 3 * calls]


def the_traces_change():
    import tensorflow as tf

    known_length = tf.function(lambda x: tf.constant(x.shape[0] or -1))
    known_length.get_concrete_function(tf.TensorSpec([None, None]))
    seen = [int(known_length(tf.ones([2, 2]))) for _ in range(2)]
    known_length._function_cache.clear()
    return [*seen, *(int(known_length(tf.ones([2, 2]))) for _ in range(2))]


def in_and_out_of_a_strategy():
    import tensorflow as tf

    is_inside = tf.function(lambda x: x + float(tf.distribute.in_cross_replica_context()))
    strategy, seen = tf.distribute.OneDeviceStrategy("/CPU:0"), []
    for _ in range(2):
        seen.append(float(is_inside(tf.constant(0.0))))
        with strategy.scope():
            seen.append(float(is_inside(tf.constant(0.0))))
    return seen


def gradients_and_captures():
    import tensorflow as tf

    weight, outside = tf.Variable(2.0), {}

    @tf.function
    def by_reference(x):
        graph = tf.compat.v1.get_default_graph()
        return x + graph._experimental_capture_side_input_by_ref("offset", lambda: outside["x"])

    scaled = tf.function(lambda x: weight * x * x, input_signature=[tf.TensorSpec(None)])
    seen = []
    for value in (1.0, 2.0, 3.0):
        x, outside["x"] = tf.constant(value), 10 * value
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = scaled(x)
        seen += [*map(float, tape.gradient(y, [x, weight])), float(by_reference(x))]
        seen.append(float(scaled(value)))
        weight.assign_add(1.0)
    return seen


def double(x):
    return 2 * x


def copies_of_a_function():
    import tensorflow as tf

    function = tf.function(double)
    copies = [pickle.loads(pickle.dumps(function)), copy.deepcopy(function), function]
    return [float(each(tf.constant(value))) for each in copies for value in (1.0, 2.0)]


def batches_of_each_structure():
    import tensorflow as tf

    x, y = np.arange(6.0).reshape(3, 2), np.int32([1, 2, 3])
    ragged = tf.ragged.constant([[1], [], [2, 3]])
    seen = []
    for data in [
        (x, y),
        (x,),
        x,
        {"x": x},
        ((x, y), y),
        (x, ragged),
        (x, np.array(["a", "", "c"])),
    ]:
        batches = iter(tf.data.Dataset.from_tensor_slices(data).batch(2))
        seen += [repr(batches.get_next_as_optional().get_value()) for _ in range(2)]
        with pytest.raises(tf.errors.InvalidArgumentError, match="does not have a value"):
            batches.get_next_as_optional().get_value()
    return seen


@pytest.mark.parametrize(
    "script",
    [
        many_kinds_of_call,
        the_traces_change,
        in_and_out_of_a_strategy,
        gradients_and_captures,
        copies_of_a_function,
        batches_of_each_structure,
    ],
)
def test_results_and_traces_are_those_of_stock(tf, stock, script):
    with tf.device("/CPU:0"):
        assert script() == stock(script)


def test_a_repeated_call_does_not_search_the_traces(tf, monkeypatch):
    function = tf.function(double)
    for _ in range(2):
        function(tf.ones([2]))
    monkeypatch.setattr(type(function._function_cache), "lookup", None)
    assert function(tf.constant([3.0, 4.0])).numpy().tolist() == [6, 8]
    with pytest.raises(TypeError, match="NoneType"):
        function(tf.ones([3]))
