"""Work that TensorFlow runs in parallel does not race for random numbers."""

import json

import pytest

from processes import forked_python, our_lines

SCRIPT = """
import hashlib, json
import keras, numpy as np, tensorflow as tf

images = np.arange(200 * 48, dtype=np.float32).reshape(200, 4, 4, 3)
rows = tf.data.Dataset.from_tensor_slices

def mapped(function):
    return np.stack(list(rows(images).map(function, num_parallel_calls=8)))

def noisy(x):
    return x + tf.random.normal(tf.shape(x))

def with_layers():
    flip, noise = keras.layers.RandomFlip(), keras.layers.GaussianNoise(1)
    return mapped(lambda x: noise(flip(x), training=True))

def interleaved():
    inner = lambda batch: rows(batch).map(noisy)
    return np.stack(list(rows(images).batch(10).interleave(inner, 4, num_parallel_calls=4)))

def fused():
    both = tf.data.experimental.map_and_batch(noisy, 50, num_parallel_calls=8)
    return np.concatenate(list(rows(images).apply(both)))

def looped():
    return tf.function(lambda: tf.map_fn(noisy, images, parallel_iterations=32))()

def nested():
    inner = tf.function(lambda x: tf.map_fn(noisy, x))
    return tf.function(lambda: tf.map_fn(inner, images[:50]))()

ways = {"map": lambda: mapped(noisy), "layers": with_layers, "interleave": interleaved,
        "map_and_batch": fused, "map_fn": looped, "nested": nested}
digests = {name: [] for name in ways}
for device in ["/CPU:0"] * 5 + ["/GPU:0"] * 5:
    for name, way in ways.items():
        keras.utils.set_random_seed(3)
        with tf.device(device):
            result = np.asarray(way())
        assert len(np.unique(result - images[: len(result)], axis=0)) == len(result)
        digests[name].append(hashlib.sha256(result.tobytes()).hexdigest())
print(json.dumps(digests))
"""


def test_five_seeded_runs_on_each_device_give_one_digest():
    threads = {"TF_NUM_INTEROP_THREADS": 8, "TF_NUM_INTRAOP_THREADS": 8}
    result = forked_python("-c", SCRIPT, SAMEBITS_STRICT=1, **threads)
    digests = json.loads(result.stdout)
    assert {name: len(set(runs)) for name, runs in digests.items()} == dict.fromkeys(digests, 1)
    assert our_lines(result) == []


def test_a_map_without_state_stays_parallel(tf):
    def ops_of(function):
        dataset = tf.data.Dataset.range(3).map(function, num_parallel_calls=2)
        graph = tf.compat.v1.GraphDef.FromString(dataset._as_serialized_graph().numpy())
        return {node.op for node in graph.node}

    assert "ParallelMapDatasetV2" in ops_of(lambda x: tf.random.stateless_uniform([], [x, 1]))
    assert "MapDataset" in ops_of(lambda x: tf.random.uniform([]))


def test_a_dataset_that_may_reorder_warns(tf, capsys):
    tf.data.Dataset.range(3).map(lambda x: x, num_parallel_calls=2, deterministic=False)
    assert "deterministic=False" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("op", "writes"), [("ScatterAdd", True), ("ScatterNdUpdate", True), ("ScatterNd", False)]
)
def test_a_scatter_into_a_reference_variable_counts_as_state(tf, op, writes):
    from samebits.tensorflow.datasets import advances_state

    assert advances_state(op) == writes
