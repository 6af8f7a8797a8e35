"""`samebits run`."""

import json

import pytest

from auditing import refusal, report, samebits
from pinned import AFTER_3_STEPS
from processes import ROOT

MIXED = """
import sys
import keras, numpy as np, tensorflow as tf

half = keras.layers.Dense(4, dtype="mixed_float16", name="half")
model = keras.Sequential([keras.Input((3,)), half, keras.layers.Dense(2, name="full")])
model.compile("sgd", "mse")
model.fit(np.ones((10, 3)), np.ones((10, 2)), batch_size=2, verbose=0)
tf.linalg.cholesky(tf.eye(2))
tf.random.normal([2])
list(tf.data.Dataset.range(3).map(lambda x: x, num_parallel_calls=2, deterministic=False))
print(sys.argv[1:], __name__)
sys.exit(7)
"""


@pytest.mark.parametrize(
    "name",
    [
        name if name == "mlp" else pytest.param(name, marks=pytest.mark.slow)
        for name in AFTER_3_STEPS
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.slow)])
def test_watching_a_workload_leaves_its_digest_alone(name, device, tmp_path):
    options = ["--json", "--device", device, "--receipt", tmp_path / "receipt.json"]
    result = samebits("run", *options, ROOT / "bench/workloads.py", name, "--steps", 3)
    theirs, ours = map(json.loads, result.stdout.splitlines())
    assert (theirs["weights_sha256"], theirs["outputs_sha256"]) == AFTER_3_STEPS[name]
    assert {use["device"] for use in ours["ops"] if use["op"] == "MatMul"} == {
        f"{device.upper()}:0"
    }
    assert ours["summary"].endswith("were under the contract.")
    assert ours["causes"] == []


def test_it_shows_precision_placement_copies_and_causes(tmp_path):
    script = tmp_path / "mixed.py"
    script.write_text(MIXED)
    result = samebits("run", "--json", "--device", "gpu", script, "--json", "x y", status=7)
    printed, seen = result.stdout.splitlines()
    seen = json.loads(seen)
    assert printed == "['--json', 'x y'] __main__"

    products = {use["layer"]: use for use in seen["layers"] if use["op"] == "MatMul"}
    assert {
        name: (use["stored"], use["computed"], use["calls"]) for name, use in products.items()
    } == {
        "half": ("float16", "float32", 10),
        "full": ("float32", "float32", 15),
    }
    assert all("(" in use["backend"] for use in products.values())
    outside = [(use["op"], use["device"]) for use in seen["ops"] if not use["under_contract"]]
    assert outside == [("Cholesky", "CPU:0")]
    assert sum(use["seconds"] for use in seen["layers"]) > 0
    assert {
        "source": "GPU:0",
        "target": "host",
        "dtype": "float32",
        "shape": "[2,2]",
    }.items() <= next(
        each for each in seen["copies"] if each["shape"] == "[2,2]" and each["target"] == "host"
    ).items()
    causes = {(cause["kind"], cause["source"]) for cause in seen["causes"]}
    assert {
        ("no seed", ""),
        ("no seed", f"{script}:10"),
        ("dataset order", f"{script}:11"),
    } <= causes


@pytest.mark.slow
def test_it_watches_stock_too(tmp_path):
    script = tmp_path / "one.py"
    script.write_text("import tensorflow as tf\ntf.tanh([1.0])\n")
    (use,) = report("run", "--device", "stock", script)["ops"]
    assert (use["op"], use["backend"], use["under_contract"]) == ("Tanh", "stock", False)


def test_a_failing_script_shows_its_own_traceback(tmp_path):
    (tmp_path / "beside.py").write_text("value = 0")
    script = tmp_path / "fails.py"
    script.write_text("import beside, sys\nassert 'numpy' not in sys.modules\n1 / beside.value\n")
    result = samebits("run", script, status=1)
    assert result.stderr.splitlines()[:2] == [
        "Traceback (most recent call last):",
        f'  File "{script}", line 3, in <module>',
    ]


def test_wrong_use_is_one_line(tmp_path):
    script = tmp_path / "empty.py"
    script.write_text("# Keep me.")
    assert "No such file" in refusal("run", tmp_path / "missing.py")
    assert "choose from cpu, gpu" in refusal("run", "--device", "tpu", script)
    assert "no GPU:3" in refusal("run", "--device", "/GPU:3", script)
    assert "folder is missing" in refusal("run", "--receipt", tmp_path / "no/r.json", script)
    assert "overwritten" in refusal("run", "--receipt", script, script)
    assert script.read_text() == "# Keep me."
