import json
import platform
import re

import pytest
from typer.testing import CliRunner

import samebits
from processes import ROOT, python
from samebits.cli import app
from samebits.cli.op_report import UnknownOp, look_up


def command(*arguments, **keywords):
    return python("-m", "samebits", *arguments, **keywords)


def test_demo_shows_equal_digests():
    output = command("demo").stdout
    cpu, gpu = re.findall(r"PU:0  ([0-9a-f]{64})", output)
    assert cpu == gpu
    assert all(float(percent) > 78 for percent in re.findall(r"(\d\d\.\d\d)%", output))
    assert "identical" in output


def test_demo_without_a_gpu_says_so():
    assert "there is no /GPU:0" in command("demo", SAMEBITS_GPU="none", status=1).stderr


def test_doctor_finds_a_sound_installation_sound():
    report = json.loads(command("doctor", "--json").stdout)
    assert report["faults"] == []
    assert report["versions"]["samebits"] == samebits.__version__
    chosen = [device for device in report["devices"] if device["selected"]]
    assert [device["passed"] for device in chosen] == [True, True]


def test_doctor_names_a_fault_and_exits_1():
    settings = {"SAMEBITS_GPU": "opencl", "SAMEBITS_OPENCL_LIBRARY": "/no/such/library"}
    output = command("doctor", status=1, **settings).stdout
    assert "Fault: SAMEBITS_GPU names" in output and "no OpenCL loader" in output


def test_ops_lists_types_by_device():
    ops = {op["name"]: op for op in json.loads(command("ops", "--json").stdout)["ops"]}
    assert ops["MatMul"]["cpu"] == [
        "float32",
        "float16",
        "bfloat16",
        "float64",
        "complex64",
        "complex128",
    ]
    assert ops["MatMul"]["gpu"] == ["float32", "float16", "bfloat16", "int32", "int64", "complex64"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("MatMul", "MatMul is under the contract.\n  CPU  float32, float16, bfloat16, float64, "),
        ("add", "AddV2 is under the contract"),
        ("tf.image.crop_and_resize", "CropAndResize is under the contract"),
        ("eig", "Eig is outside the contract"),
        ("svd", "changed in correction 7"),
        ("Sum", "Its bits may still change in complex64, complex128"),
        ("Squeeze", "Squeeze is exempt"),
        ("StringJoin", "takes and gives no floats"),
        ("SqrtGrad", "changed in correction 1"),
    ],
)
def test_ops_says_how_one_op_stands(tf, name, words):
    result = CliRunner().invoke(app, ["ops", name])
    assert result.exit_code == 0
    assert words in result.stdout


def test_ops_suggests_names_for_one_that_it_does_not_know(tf):
    with pytest.raises(UnknownOp, match="try Cholesky"):
        look_up("cholesy")
    assert CliRunner().invoke(app, ["ops", "cholesy"]).exit_code == 2


def test_the_op_table_in_the_docs_is_current():
    pages = [python(ROOT / "tools/op_page.py").stdout, (ROOT / "docs/ops.md").read_text()]
    if platform.machine() != "x86_64":  # Stock has other kernels there.
        pages = [page.partition("## Ops outside")[0] for page in pages]
    assert pages[0] == pages[1], "run `make docs`"


def test_wrong_use_exits_2():
    assert "No such command" in command("mend", status=2).stderr
