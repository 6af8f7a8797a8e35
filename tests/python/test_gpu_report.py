"""`make gpu-report`. tests/native/replay_test.cc has the recordings' own tests."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest

from processes import ROOT, python

PROGRAMS = ROOT / "build/main"
FAULTY_OPENCL = {"SAMEBITS_OPENCL_LIBRARY": PROGRAMS / "libfaulty-opencl.so"}
# Makes PoCL compute clamp in place of fma. `_cl_fma` and `_cl_clamp` are its names for them.
WRONG_FMA = {"POCL_EXTRA_BUILD_FLAGS": "-D_cl_fma=_cl_clamp"}
SEARCH_PATH = os.pathsep.join(filter(None, [str(ROOT / "tools"), os.environ.get("PYTHONPATH")]))

THREE_STEPS = """
import numpy as np, tensorflow as tf
from samebits import native
x = tf.identity(np.linspace(0, 1, 64, dtype=np.float32).reshape(8, 8))
for _ in range(3):
    native.call("mark_recording", "step")
    x = x @ x
    x.numpy()
    native.call("mark_recording", "between steps")
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    file = tmp_path_factory.mktemp("recorded") / "recording"
    python("-c", THREE_STEPS, SAMEBITS_RECORD=file)
    return file.read_bytes()


@pytest.fixture
def report(tmp_path, recording):
    """Runs the report on PoCL, with a kit of the one small recording, and gives its JSON."""

    def run(*arguments, status, recordings=None, **environment):
        recordings = recordings or {"tiny": recording}
        for name, contents in recordings.items():
            (tmp_path / f"{name}.recording").write_bytes(contents)
        (tmp_path / "kit.json").write_text(json.dumps({"workloads": [*recordings], "commit": None}))
        python(
            *("-S", "-m", "gpu_report", "--kit", tmp_path, "--programs", PROGRAMS, *arguments),
            status=status,
            **{"PYTHONPATH": SEARCH_PATH, "OUT": tmp_path, "SAMEBITS_GPU": "opencl:pocl"}
            | environment,
        )
        return json.loads((tmp_path / "gpu-report.json").read_text())

    return run


def statuses(device):
    return {name: part["status"] for name, part in device["parts"].items()}


def test_steps_that_the_plug_in_recorded_are_replayed_and_timed(report):
    result = report("--only", "replays", status=0)
    [device] = result["devices"]
    assert result["status"] == "passed"
    assert device["kind"] == "cpu" and device["timings"].startswith("not a GPU's")
    replay = device["parts"]["replay tiny"]
    assert (replay["steps"], replay["reads"], replay["launches_per_step"]) == (3, 3, 1)
    assert 0 < replay["warm_step_seconds"] < replay["first_step_seconds"]


def test_a_miscompiled_kernel_is_named_with_its_source(report):
    [device] = report("--only", "replays", status=1, **WRONG_FMA)["devices"]
    assert statuses(device) == {"replay tiny": "differed", "locate tiny": "differed"}
    located = device["parts"]["locate tiny"]
    assert located["primitive"].startswith("dot ") and "step 1:" in located["cause"]
    assert [name.split("-")[0] for name in located["kernels"]] == ["dot"]


def test_conformance_tells_a_failed_test_from_one_that_the_small_size_leaves_out(report):
    passing, failing = "Copy.RandomLayoutsKeepEveryBit", "Dot.GroupsOfOverlappingAxes"
    too_large = "DotShapes.DeepWithManyOutputs"
    chosen = {"GTEST_FILTER": ":".join([passing, failing, too_large])}
    [device] = report("--only", "conformance", status=1, **chosen, **WRONG_FMA)["devices"]
    part = device["parts"]["conformance"]
    assert (part["status"], part["tests_passed"]) == ("failed", 1)
    assert ([*part["failures"]], part["left_out"]) == ([failing], [too_large])


def test_a_damaged_recording_or_a_crash_costs_only_its_part(report, recording):
    result = report(
        *("--only", "replays", "kernels"),
        status=1,
        recordings={"cut": recording[:-9], "tiny": recording},
        # The replay launches three kernels, and the products at least four.
        FAULTY_PLAN="clEnqueueNDRangeKernel,3,crash",
        **FAULTY_OPENCL,
    )
    [device] = result["devices"]
    assert result["status"] == "failed"
    assert statuses(device) == {
        "replay cut": "failed",
        "replay tiny": "passed",
        "products": "crashed",
        "convolutions": ANY,
    }
    assert "cut short; `make gpu-kit`" in device["parts"]["replay cut"]["cause"]


@pytest.mark.onnx
def test_a_model_runs_through_onnx_runtime_and_is_held_to_the_cpus_bits(tmp_path):
    (tmp_path / "kit.json").write_text(json.dumps({"workloads": [], "commit": None}))
    python("-m", "gpu_report.onnx_model", "write", tmp_path / "model.onnx", PYTHONPATH=SEARCH_PATH)
    command = ["-m", "gpu_report", "--kit", tmp_path, "--programs", PROGRAMS, "--only", "onnx"]
    for status, expected in enumerate(["passed", "differed"]):
        python(*command, status=status, PYTHONPATH=SEARCH_PATH, OUT=tmp_path)
        [device] = json.loads((tmp_path / "gpu-report.json").read_text())["devices"]
        assert statuses(device) == {"onnx": expected}
        arrays = dict(np.load(tmp_path / "model.npz"))
        arrays["logits"].view(np.int32)[0, 0, 0] ^= 1
        np.savez(tmp_path / "model.npz", **arrays)


def test_a_part_that_hangs_is_stopped(report):
    plan = {"FAULTY_PLAN": "clCreateContext,0,hang", **FAULTY_OPENCL}
    [device] = report("--only", "replays", "conformance", "--limit=1", status=1, **plan)["devices"]
    assert statuses(device) == {"replay tiny": "timed out", "conformance": "timed out"}


@pytest.mark.parametrize("gpu", ["none", "opencl:no such card"])
def test_it_fails_without_a_device(report, gpu):
    result = report(status=1, SAMEBITS_GPU=gpu)
    assert (result["devices"], result["drivers"]["status"]) == ([], "failed")


def test_without_a_kit_it_says_how_to_make_one(tmp_path):
    result = python("-m", "gpu_report", "--kit", tmp_path, status=2, PYTHONPATH=SEARCH_PATH)
    assert "make gpu-kit" in result.stderr


# Empties these folders, in a mount namespace of its own, and then runs its arguments.
HIDING = """
for folder in /usr/src/googletest /usr/include/gtest /usr/include/hwy /usr/include/CL \
    /usr/lib/*/cmake/GTest /usr/lib/*/cmake/hwy; do
  [ ! -d "$folder" ] || mount -t tmpfs none "$folder" || exit
done
exec "$@"
"""


@pytest.fixture(scope="module")
def kit():
    subprocess.run(["make", "-o", "test-programs", "gpu-kit"], cwd=ROOT, check=True)
    return ROOT / "gpu-kit"


@pytest.mark.slow
def test_it_passes_offline_from_the_tree_and_the_kit_alone(kit, tmp_path):
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    for name in filter(None, tracked.split("\0")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    shutil.copytree(kit, tmp_path / "gpu-kit")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 64 * 2**20

    # The stand-in for CUDA compiles with the real NVRTC, which a machine with a GPU would have.
    nvrtc = {"CUDA_HOME": next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/cu13"))}
    for driver, kind in [("opencl:pocl", "cpu"), ("cuda", "stand-in"), ("metal", "stand-in")]:
        stand_in = ["tools/with_driver.sh", driver] if kind == "stand-in" else []
        python(
            *("--net", "--mount", "--map-root-user", "sh", "-c", HIDING, "sh"),
            *(*stand_in, "make", "gpu-report"),
            executable="unshare",
            cwd=tmp_path,
            PATH="/usr/bin:/bin",
            SAMEBITS_GPU=driver,
            **dict.fromkeys(["PYTHONPATH", "OUT", "MAKEFLAGS"]),
            **nvrtc,
        )
        result = json.loads((tmp_path / "build/gpu-report.json").read_text())
        [device] = result["devices"]
        replays = [f"replay {name}" for name in ("mlp", "cnn", "lstm", "transformer")]
        expected = dict.fromkeys(["self-test", *replays, "conformance"], "passed")
        expected |= {"products": "passed", "convolutions": "passed", "onnx": ANY}
        if driver == "cuda":
            expected |= {"cublas": "unavailable", "cudnn": "unavailable"}
            assert "stand-in" in device["parts"]["cublas"]["cause"]
        assert (device["kind"], statuses(device)) == (kind, expected)
        print(driver, result["seconds"], "s, of which the build", result["build"]["seconds"], "s")
