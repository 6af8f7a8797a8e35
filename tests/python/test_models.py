"""Whole Keras models: batches, mixed precision, applications and saved files."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import models
from processes import forked_python, our_lines

slow = pytest.mark.slow


@pytest.mark.parametrize("name", ["dense", "convolutional", "recurrent", "transformer"])
def test_a_prediction_is_the_same_alone_and_in_any_batch_on_either_device(tf, name):
    results = []
    for device, sizes in ("/CPU:0", (70, 1, 7)), ("/GPU:0", (70, 1)):
        with tf.device(device):
            model = models.build(name)
            x, _ = models.batch(model, 70)
            results += [model.predict(x, batch_size=size, verbose=0) for size in sizes]
    assert len(np.unique(results[0], axis=0)) == 70
    assert len({result.tobytes() for result in results}) == 1


# Each pair makes the GPU compile a training step, so `make test` has one model for each policy.
QUICK_PAIRS = [("mixed_float16", "dense"), ("mixed_bfloat16", "convolutional")]


@pytest.mark.parametrize(
    ("policy", "name"),
    [
        pytest.param(policy, name, marks=[] if (policy, name) in QUICK_PAIRS else [slow])
        for policy in ("mixed_float16", "mixed_bfloat16")
        for name in ("dense", "convolutional", "recurrent", "transformer")
    ],
)
def test_mixed_precision_trains_to_the_same_bits(tf, policy, name):
    import keras

    with tf.device("/CPU:0"):
        exact = models.predict_and_train(name)
    results = []
    keras.mixed_precision.set_global_policy(policy)
    try:
        for device in ("/CPU:0", "/GPU:0"):
            with tf.device(device):
                results.append(models.predict_and_train(name))
    finally:
        keras.mixed_precision.set_global_policy("float32")
    assert results[0] == results[1]
    assert 0 < abs(results[0]["loss"] - exact["loss"]) < 0.03


def test_loss_scaling_skips_a_step_that_overflows(tf, device):
    import keras

    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, dtype="mixed_float16")])
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), initial_scale=2.0**30)
    model.compile(optimizer, "mse")
    before = models.digest(model.get_weights())
    model.train_on_batch(np.ones((4, 2)), np.full((4, 1), 9.0))
    assert models.digest(model.get_weights()) == before
    assert float(optimizer.dynamic_scale) == 2.0**29


@slow
@pytest.mark.parametrize("name", ["transformer", "resnet50", "efficientnet"])
def test_a_model_predicts_and_trains_in_strict_mode_with_equal_bits(name):
    result = forked_python(models.__file__, name, SAMEBITS_STRICT=1)
    cpu, gpu = (json.loads(line)[name] for line in result.stdout.splitlines())
    assert (cpu, our_lines(result)) == (gpu, [])
    stock = json.loads(forked_python(models.__file__, name, SAMEBITS=0).stdout)[name]
    np.testing.assert_allclose(cpu["predictions"], stock["predictions"], atol=1e-4)
    assert cpu["loss"] == pytest.approx(stock["loss"], rel=1e-3)


# Reads what is in the first folder, if anything, and writes to the second.
EXCHANGE = """
import json, sys
from pathlib import Path
import keras, numpy as np, tensorflow as tf
import models

source, target = map(Path, sys.argv[1:])
model = models.build("grouped")
x, _ = models.batch(model, 3)
report = {}
if source.exists():
    loaded = keras.models.load_model(source / "model.keras")
    tf.train.Checkpoint(model=model).read(str(source / "checkpoint"))
    exported = tf.saved_model.load(source / "exported")
    served = exported.serve(x)
    report["read"] = [models.digest(loaded.get_weights()), models.digest(model.get_weights())]
    report["served"] = [served.numpy().tolist(), np.asarray(loaded(x)).tolist()]
model.set_weights([w + 0.125 for w in model.get_weights()])
target.mkdir()
model.save(target / "model.keras")
tf.train.Checkpoint(model=model).write(str(target / "checkpoint"))
model.export(target / "exported", verbose=False)
report |= {"wrote": models.digest(model.get_weights()), "gave": np.asarray(model(x)).tolist()}
print(json.dumps(report))
"""


def test_saved_models_pass_between_samebits_and_stock(tmp_path):
    reports = []
    for step, setting in enumerate("010"):
        folders = tmp_path / str(step - 1), tmp_path / str(step)
        here = Path(models.__file__).parent
        result = forked_python(
            "-c", EXCHANGE, *folders, cwd=here, SAMEBITS=setting, SAMEBITS_STRICT=1
        )
        assert our_lines(result) == []
        reports.append(json.loads(result.stdout.splitlines()[-1]))
    for writer, reader in itertools.pairwise(reports):
        assert reader["read"] == [writer["wrote"]] * 2
        np.testing.assert_allclose(reader["served"], [writer["gave"]] * 2, atol=1e-5)
    # Stock exported its grouped convolution for XLA, which would give other bits.
    assert reports[1]["served"][0] == reports[1]["served"][1]
