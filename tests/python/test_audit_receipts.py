"""Receipts, and `samebits compare A.json B.json`."""

import json
import runpy
import sys

import pytest

from auditing import PLANTED, SAMPLES, refusal, report, samebits
from samebits import audit

# Written by the first release that had receipts. It must always open.
VERSION_1 = SAMPLES / "receipt-1.json"

CUSTOM_LOOP = """
import os, signal, sys
import tensorflow as tf

weight = tf.Variable([1.0, 2.0], name="weight")

@tf.function
def step(x):
    return weight.assign_add(tf.sin(weight * x))

for i in range(1, 301):
    step(tf.constant(i + 0.5 * (str(i) in sys.argv)))
    if "kill" in sys.argv and i == 250:
        os.kill(os.getpid(), signal.SIGKILL)
"""


def receipt_of(folder, script, *arguments, device="cpu", status=0):
    path = folder / f"{device}{'-'.join(arguments)}.json"
    samebits("run", "--device", device, "--receipt", path, script, *arguments, status=status)
    return path


@pytest.mark.parametrize(
    ("fault", "step", "cause", "tensor"),
    [
        ("bit", 40, "arithmetic", "weight sequential/middle/kernel"),
        ("data", 10, "inputs", "input 0"),
        pytest.param("relu", 1, "arithmetic", "output loss", marks=pytest.mark.slow),
    ],
)
def test_a_fault_is_traced_to_its_step(tmp_path, fault, step, cause, tensor):
    faulty = receipt_of(tmp_path, PLANTED, fault, device="reference")
    parting = report("compare", VERSION_1, faulty, status=1)["parting"]
    assert (parting["step"], parting["cause"], parting["tensors"][0]) == (step, cause, tensor)
    assert fault != "bit" or len(parting["tensors"]) == 1


@pytest.mark.slow
def test_the_gpu_gives_the_receipt_of_the_first_release(tmp_path):
    result = samebits("compare", VERSION_1, receipt_of(tmp_path, PLANTED, "none", device="gpu"))
    assert result.stdout.startswith("Same: the receipts have the same bits at 45 steps.")


def test_the_callback_writes_the_same(tf, tmp_path, monkeypatch):
    import keras

    fit, path = keras.Model.fit, tmp_path / "callback.json"

    def fit_with_receipt(model, *arguments, callbacks, **keywords):
        fit(model, *arguments, callbacks=[audit.ReceiptCallback(path), *callbacks], **keywords)
        assert set(model.history.history) == {"loss"}

    monkeypatch.setattr(keras.Model, "fit", fit_with_receipt)
    monkeypatch.setattr(sys, "argv", ["planted.py"])
    with tf.device("/CPU:0"):
        runpy.run_path(PLANTED)
    comparison = audit.compare_receipts(VERSION_1, path)
    assert (comparison.same, comparison.agreeing_steps, comparison.notes) == (True, 45, [])
    assert audit.read_receipt(path).contract == 1


@pytest.mark.slow
def test_a_killed_custom_loop_leaves_a_usable_receipt(tmp_path):
    script = tmp_path / "loop.py"
    script.write_text(CUSTOM_LOOP)
    whole = receipt_of(tmp_path, script, "200")
    killed = receipt_of(tmp_path, script, "kill", "200", status=137)
    found = report("compare", whole, killed)
    assert 0 < found["agreeing_steps"] < 250
    assert "did not finish" in found["notes"][0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_receipt_that_an_editor_saved_reads_the_same(tmp_path, encoding):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent=4, sort_keys=True)
    saved = tmp_path / "saved.txt"
    saved.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert audit.read_receipt(saved) == audit.read_receipt(VERSION_1)
    samebits("compare", saved, VERSION_1)


def edited(change):
    def write(path):
        receipt = json.loads(VERSION_1.read_text())
        change(receipt)
        path.write_text(json.dumps(receipt))

    return write


def oversized(path):
    with path.open("wb") as file:
        file.truncate(300 << 20)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "not a file"),
        (lambda path: path.write_bytes(VERSION_1.read_bytes()[:2000]), "cut short"),
        (lambda path: path.write_text("[" * 100000), "not JSON"),
        (lambda path: path.write_text("{}"), "not a receipt"),
        (oversized, "too large"),
        (edited(lambda r: r.update(version=2)), "upgrade samebits"),
        (edited(lambda r: r.update(steps=[])), "no steps"),
        (
            edited(lambda r: r["steps"][3].update(inputs=[1])),
            '"inputs" is missing, or of the wrong',
        ),
        (edited(lambda r: r["steps"][3].update(names=9)), "do not fit their names"),
    ],
)
def test_a_bad_receipt_is_one_line(tmp_path, write, words):
    write(tmp_path / "bad.json")
    line = refusal("compare", VERSION_1, tmp_path / "bad.json")
    assert "bad.json" in line
    assert words in line


def test_a_finished_run_that_is_shorter_differs(tmp_path):
    edited(lambda r: r["steps"].pop())(tmp_path / "short.json")
    parting = audit.compare_receipts(VERSION_1, tmp_path / "short.json").parting
    assert (parting.cause, parting.step) == ("length", 45)
