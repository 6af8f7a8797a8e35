"""Whatever is wrong, `import tensorflow` works, and one line says what and how to mend it."""

import importlib.util
import json
import subprocess
from pathlib import Path

import pytest

from processes import our_lines, python

TENSORFLOW = Path(importlib.util.find_spec("tensorflow").origin).parent

REPORT = """
import json, os
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
import tensorflow as tf
from samebits import native
from tensorflow.python.util import _pywrap_util_port
print(json.dumps({
    "gpus": len(tf.config.list_physical_devices("GPU")),
    "ours": float(tf.constant(2.0**-126) * 1.0) == 0,  # Rule 4, which stock does not have.
    "loaded": native.load_library.cache_info().currsize > 0,
    "onednn": _pywrap_util_port.IsMklEnabled(),
    "variable": os.environ["TF_ENABLE_ONEDNN_OPTS"],
    "patched": hasattr(tf.load_library, "__wrapped__"),
}))
"""


def start(**environment):
    result = python("-c", REPORT, **environment)
    return json.loads(result.stdout), our_lines(result)


def overlay(folder, replaced):
    """Put a copy of TensorFlow in `folder`, as links but for the files in `replaced`."""
    for name, content in replaced.items():
        path = Path("tensorflow", name)
        for parent in reversed(path.parents[:-1]):
            if (folder / parent).is_symlink():
                (folder / parent).unlink()
            if not (folder / parent).exists():
                (folder / parent).mkdir()
                for entry in (TENSORFLOW.parent / parent).iterdir():
                    if entry.name != "__pycache__":
                        (folder / parent / entry.name).symlink_to(entry)
        (folder / path).unlink()
        (folder / path).write_text(content)
    return folder


def edited(name, old, new):
    content = (TENSORFLOW / name).read_text()
    assert old in content
    return {name: content.replace(old, new)}


def test_a_sound_installation_is_silent():
    report, lines = start()
    assert (report["gpus"], report["ours"], lines) == (1, True, [])
    assert (report["onednn"], report["variable"], report["patched"]) == (False, "1", True)


def test_samebits_0_loads_nothing_and_patches_nothing():
    report, lines = start(SAMEBITS=" Off ")
    assert (report["gpus"], report["ours"], report["loaded"], lines) == (0, False, False, [])
    assert (report["onednn"], report["patched"]) == (True, False)


def test_without_a_loader_the_cpu_is_served():
    report, [line] = start(SAMEBITS_OPENCL_LIBRARY="/no/such/libOpenCL.so")
    assert (report["gpus"], report["ours"]) == (0, True)
    assert "no OpenCL loader; install one" in line


def test_without_a_device_the_cpu_is_served(tmp_path):
    report, [line] = start(OCL_ICD_VENDORS=tmp_path)
    assert (report["gpus"], report["ours"]) == (0, True)
    assert "no OpenCL device; install your GPU's OpenCL driver" in line


def test_having_no_gpu_is_no_fault_unless_one_is_named(tmp_path):
    report, lines = start(OCL_ICD_VENDORS=tmp_path, SAMEBITS_GPU=None)
    assert (report["gpus"], report["ours"], lines) == (0, True, [])


def test_each_bad_setting_gets_one_line_with_the_choices():
    report, lines = start(
        SAMEBITS_STRICT="maybe", SAMEBITS_CPU="sse", SAMEBITS_GPU="opencl:nothing"
    )
    assert (report["gpus"], report["ours"]) == (0, True)
    strict, cpu, gpu = lines
    assert "SAMEBITS_STRICT=maybe" in strict and "choose 1, true" in strict
    assert "SAMEBITS_CPU=sse" in cpu and "choose auto, reference" in cpu
    assert "opencl:nothing" in gpu and "choose auto, none, opencl, opencl:0" in gpu


def test_another_tensorflow_version_stays_stock(tmp_path):
    other = edited("tools/pip_package/setup.py", "_VERSION = '2.21.", "_VERSION = '2.22.")
    report, [line] = start(PYTHONPATH=overlay(tmp_path, other))
    assert (report["ours"], report["loaded"]) == (False, False)
    assert "TensorFlow 2.22.0 is not supported" in line and "pip install" in line


def test_a_cuda_build_is_served_on_the_cpu_only(tmp_path):
    cuda = edited(
        "python/platform/build_info.py", "'is_cuda_build', False", "'is_cuda_build', True"
    )
    report, [line] = start(PYTHONPATH=overlay(tmp_path, cuda))
    assert (report["gpus"], report["ours"]) == (0, True)
    assert "CUDA build" in line and "tensorflow-cpu==2.21.*" in line


def test_tensorflow_metal_is_kept_from_loading(tmp_path):
    plugins = tmp_path / "site-packages/tensorflow-plugins"
    plugins.mkdir(parents=True)
    # As tensorflow-metal does on this TensorFlow, the stand-in lacks a symbol.
    source = "extern int gone; int stand_in() { return gone; }"
    command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", plugins / "libmetal_plugin.so"]
    subprocess.run(command, input=source, text=True, check=True)
    folders = [str(plugins.parent), str(TENSORFLOW.parent)]
    prelude = f"import site; site.getsitepackages = lambda *_: {folders}"

    assert "gone" in python("-c", prelude + REPORT, SAMEBITS=0, status=1).stderr
    result = python("-c", prelude + REPORT)
    assert json.loads(result.stdout)["gpus"] == 1
    [line] = our_lines(result)
    assert "pip uninstall tensorflow-metal" in line


@pytest.mark.slow
def test_a_corrupt_or_unwritable_cache_costs_only_time(tmp_path):
    start(SAMEBITS_CACHE=tmp_path)
    entries = list(tmp_path.iterdir())
    assert entries
    for number, entry in enumerate(entries):
        content = entry.read_bytes()
        entry.write_bytes(content[: len(content) // 2] if number % 2 else content[:-1] + b"?")
    report, [line] = start(SAMEBITS_CACHE=tmp_path)
    assert (report["gpus"], report["ours"]) == (1, True)
    assert "damaged entries" in line and "delete it" in line
    assert start(SAMEBITS_CACHE=tmp_path)[1] == []
    assert start(SAMEBITS_CACHE=entries[0] / "under a file")[0]["gpus"] == 1


def test_other_programs_load_one_empty_handed_module():
    def modules(prelude):
        return set(python("-S", "-c", f"import sys; {prelude}; print(*sys.modules)").stdout.split())

    hook = Path(importlib.util.find_spec("_samebits_hook").origin)
    loaded = modules(f"sys.path.append({str(hook.parent)!r}); import _samebits_hook")
    assert loaded - modules("pass") == {"_samebits_hook"}
    result = python("-c", "import sys, json; print(*sys.modules)")
    assert [name for name in result.stdout.split() if "samebits" in name] == ["_samebits_hook"]
