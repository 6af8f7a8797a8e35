"""Installs into new environments outside the checkout, as users do."""

import json
import subprocess
import sys

import pytest

from pinned import AFTER_5_EPOCHS, AFTER_100_STEPS
from processes import ROOT, python, workload

pytestmark = pytest.mark.slow

PINS = ["--constraint", ROOT / "requirements-dev.txt"]


def from_wheel(folder):
    # This reuses the checkout's build folder, whereas `from_git` builds from nothing.
    options = ["--no-deps", "--no-build-isolation"]
    options.append(f"--config-settings=build-dir={ROOT / 'build/main'}")
    options.append("--config-settings=cmake.define.SAMEBITS_TENSORFLOW=installed")
    python("-m", "pip", "wheel", *options, "--wheel-dir", folder, ROOT)
    [wheel] = folder.glob("samebits-*.whl")
    return wheel


def from_git(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_copy_trains_to_the_pinned_digests_and_uninstalls_cleanly(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    there = {"executable": tmp_path / "env/bin/python", "cwd": tmp_path}
    python("-m", "pip", "install", *PINS, source(tmp_path), **there)

    for name in AFTER_5_EPOCHS:
        for device, threads in [("/GPU:0", 2), ("/CPU:0", 1), ("/CPU:0", 2), ("/CPU:0", 7)]:
            report = workload(name, device, TF_NUM_INTRAOP_THREADS=threads, **there)
            assert report["weights_sha256"] == AFTER_100_STEPS[name][0]
        for device in ("/CPU:0", "/GPU:0"):
            report = workload(name, device, "--epochs", 5, **there)
            assert report["weights_sha256"] == AFTER_5_EPOCHS[name]
    assert json.loads(python("-m", "samebits", "doctor", "--json", **there).stdout)["faults"] == []

    switched_off = workload("mlp", "/CPU:0", SAMEBITS=0, **there)
    python("-m", "pip", "uninstall", "--yes", "samebits", **there)
    assert list((tmp_path / "env").rglob("*samebits*")) == []
    assert workload("mlp", "/CPU:0", **there) == switched_off
    assert switched_off["weights_sha256"] != AFTER_100_STEPS["mlp"][0]
