"""Published models, and decoding with a key-value cache."""

import functools
import subprocess
import sys

import gpt2_onnx
import numpy as np
import onnxruntime as ort
import pytest
from onnx_workloads import WORKLOADS, decode, floats, numbers, prompt, sentences, speech

import sessions
from drivers import BUILD
from onnxruntime_ep_samebits import placement
from processes import ROOT, cpu_backends, our_lines, python

PINS = {
    "minilm_short": "db04c91916062c16",
    "minilm_int8": "f7cf47559ab27217",
    "resnet50": "1132e1cb333dbba1",
    "distilgpt2": "1892381fe0ba69a1",
    "whisper_tiny": "fb1e57996fd4b629",
}
BATCHES = {
    "minilm_short": sentences(3, 21),
    "resnet50": {"pixels": floats(3, 3, 224, 224)},
    "distilgpt2": prompt(numbers(3, 9, below=50000)),
    "whisper_tiny": speech(2),
}


def in_ci_only_minilm(names):
    marks = {name: [] if name.startswith("minilm") else [pytest.mark.onnx] for name in names}
    return [pytest.param(name, marks=marks[name]) for name in names]


@functools.cache
def path_of(name):
    return WORKLOADS[name].path()


def results_of(name, device="cpu", threads=1):
    return sessions.ours(path_of(name), device, threads).run(None, WORKLOADS[name].feeds())


@pytest.mark.parametrize("name", in_ci_only_minilm(PINS))
def test_a_model_gives_its_pin_with_any_instruction_set_and_threads(monkeypatch, name):
    for backend in set(cpu_backends()) - {"reference"}:
        monkeypatch.setenv("SAMEBITS_CPU", backend)
        for threads in (1, 7):
            assert sessions.digest(results_of(name, threads=threads)) == PINS[name]


@pytest.mark.onnx
@pytest.mark.parametrize("name", PINS)
def test_a_model_gives_its_pin_on_the_gpu(name):
    with placement.record() as calls:
        assert sessions.digest(results_of(name, "gpu")) == PINS[name]
    assert {each.kind for each in calls if "MatMul" in each.op or each.op == "Conv"} == {"gpu"}


@pytest.mark.parametrize("name", in_ci_only_minilm(BATCHES))
def test_a_model_agrees_with_stock_and_a_row_does_not_depend_on_its_batch(name):
    session, feeds = sessions.ours(path_of(name), threads=2), BATCHES[name]
    results = session.run(None, feeds)
    sessions.assert_close(results, sessions.stock(path_of(name)).run(None, feeds), 2e-5)
    alone = session.run(None, {name: array[1:2] for name, array in feeds.items()})
    assert sessions.digest(alone) == sessions.digest([array[1:2] for array in results])


def test_the_int8_model_is_as_close_to_the_float_one_as_stocks_run_of_it():
    """One rounding can move a quantised value by a whole level, so the two runs differ by more."""
    feeds = WORKLOADS["minilm_int8"].feeds()
    [exact] = sessions.stock(path_of("minilm_short")).run(None, feeds)
    options = ort.SessionOptions()
    # Without this, stock's products of bytes saturate on AVX2.
    options.add_session_config_entry("session.x64quantprecision", "1")
    [stocks] = ort.InferenceSession(path_of("minilm_int8"), options).run(None, feeds)
    [ours] = results_of("minilm_int8")
    assert np.linalg.norm(ours - exact) < 1.05 * np.linalg.norm(stocks - exact)
    assert np.linalg.norm(ours - stocks) < np.linalg.norm(stocks - exact)


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.onnx)])
def test_a_growing_cache_gives_the_logits_of_one_pass_and_stops_making_plans(monkeypatch, device):
    monkeypatch.syspath_prepend(ROOT / "tools")
    from gpu_report.onnx_model import made_up_weights

    model = gpt2_onnx.build(made_up_weights())
    tokens = numbers(1, 200, below=500)
    empty = {each.name: np.zeros((1, 2, 0, 64), np.float32) for each in model.graph.input[2:]}

    def step(session, first, end, past):
        feeds = {"tokens": tokens[:, first:end], "positions": np.arange(first, end)[None], **past}
        logits, _, *present = session.run(None, feeds)
        return logits, dict(zip(past, present, strict=True))

    whole, _ = step(sessions.ours(model), 0, 200, empty)
    sessions.assert_close([whole], [step(sessions.stock(model), 0, 200, empty)[0]])
    session = sessions.ours(model, device)
    for prompt_length in (3, 150):
        _, past = step(session, 0, prompt_length, empty)
        plans = []
        for position in range(prompt_length, 200):
            logits, past = step(session, position, position + 1, past)
            assert logits.tobytes() == whole[:, position].tobytes()
            plans.append(placement.plan_count())
        assert plans[3] == plans[-1]


@pytest.mark.onnx
@pytest.mark.parametrize("device", sessions.DEVICES)
def test_distilgpt2_decodes_200_tokens_to_the_logits_of_one_pass(device):
    tokens = numbers(1, 200, below=50000)
    whole = sessions.ours(path_of("distilgpt2"), threads=2).run(["logits"], prompt(tokens))[0]
    plans = []
    for position, logits in enumerate(decode(sessions.ours(path_of("distilgpt2"), device), tokens)):
        assert logits.tobytes() == whole[:, position].tobytes()
        plans.append(placement.plan_count())
    assert plans[3] == plans[-1]


@pytest.mark.onnx
def test_the_example_unpacks_on_each_device_what_the_other_packed(tmp_path):
    text = "\ufeffIt was the best of times,\r\nit was the worst of times.".encode()
    text += " Ça va? <|endoftext|> \0 🙂\n".encode()
    (tmp_path / "text").write_bytes(text)
    example = ROOT / "examples/compress.py"
    for sender, receiver in [("cpu", "gpu"), ("gpu", "cpu")]:
        packed, copy = tmp_path / f"from {sender}", tmp_path / f"on {receiver}"
        python(example, "pack", tmp_path / "text", packed, "--device", sender)
        python(example, "unpack", packed, copy, "--device", receiver)
        assert copy.read_bytes() == text
        assert packed.stat().st_size < 0.7 * len(text)
    packed.write_bytes(packed.read_bytes()[:-3])
    cut = python(example, "unpack", packed, tmp_path / "cut", "--device", "cpu", status=1)
    assert "damaged" in cut.stderr and not (tmp_path / "cut").exists()


RUN_MINILM = """
import importlib.util, sys
import onnxruntime_ep_samebits, onnx_workloads, hashlib
session = onnxruntime_ep_samebits.InferenceSession(sys.argv[1])
[result] = session.run(None, onnx_workloads.sentences(1, 16))
assert not importlib.util.find_spec("tensorflow") and not importlib.util.find_spec("samebits")
print(hashlib.sha256(f"{result.dtype}{result.shape}".encode() + result.tobytes()).hexdigest()[:16])
"""


def from_wheel(folder):
    # This reuses the checkout's build folder, whereas `from_git` builds from nothing.
    options = ["--no-deps", "--no-build-isolation", "--wheel-dir", folder]
    options.append(f"--config-settings=build-dir={BUILD}")
    python("-m", "pip", "wheel", *options, ROOT / "onnxruntime-ep")
    return [*folder.glob("onnxruntime_ep_samebits-*.whl"), "onnxruntime==1.30.*"]


def from_git(folder):
    return [f"git+{ROOT.as_uri()}#subdirectory=onnxruntime-ep"]


@pytest.mark.onnx
@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_gives_the_pin_without_tensorflow(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    there = {"executable": tmp_path / "env/bin/python", "cwd": tmp_path}
    python("-m", "pip", "install", *source(tmp_path), **there)
    for gpu in ("none", "opencl:pocl"):
        result = python(
            "-c",
            RUN_MINILM,
            path_of("minilm_short"),
            PYTHONPATH=ROOT / "bench",
            SAMEBITS_GPU=gpu,
            **there,
        )
        assert (result.stdout.strip(), our_lines(result)) == (PINS["minilm_short"], [])
    python("-m", "onnxruntime_ep_samebits", **there)
