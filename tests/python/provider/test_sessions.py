"""The session class, the provider's options and reports, and models that are not all inside."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper

import onnxruntime_ep_samebits as provider
import sessions
from drivers import BUILD, on_linux
from onnxruntime_ep_samebits import placement
from op_cases import CASES, body, real, single
from processes import ROOT, our_lines, python
from sessions import model_of, node

NAME = "SamebitsExecutionProvider"
X = {"x": real(2, 3)}
GEMM = CASES["product gemm"]


def binarized(inputs, outputs, name):
    return node("Binarizer", inputs, outputs, domain="ai.onnx.ml", name=name)


def with_ml_ops(nodes, feeds=X):
    model = model_of(nodes, feeds, ["y"])
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    return model


def partly_outside(name):
    """y = exp(x) + binarized(exp(x)) + binarized(tanh(x))"""
    return with_ml_ops(
        [
            node("Exp", "x", "a"),
            binarized("a", "b", name),
            node("Tanh", "x", "c"),
            binarized("c", "d", "second"),
            node("Sum", "a b d", "y"),
        ]
    )


def ops_run_by_us(session, feeds=X):
    with placement.record() as calls:
        session.run(None, feeds)
    return {each.op for each in calls}


def test_the_package_follows_the_convention_of_plug_in_providers():
    assert (provider.get_ep_name(), provider.get_ep_names()) == (NAME, [NAME])
    assert sessions.ours(GEMM.model()).get_providers()[0] == NAME


def test_nodes_outside_run_on_stock_with_one_warning_that_lists_them(monkeypatch, capfd):
    monkeypatch.delenv("SAMEBITS_STRICT")
    model = partly_outside("first")
    session = sessions.ours(model)
    sessions.assert_close(session.run(None, X), sessions.stock(model).run(None, X))
    assert ops_run_by_us(session) == {"Exp", "Tanh", "Sum"}
    [warning] = capfd.readouterr().err.splitlines()
    assert "outside the contract" in warning and "Binarizer: " in warning
    assert "'first'" in warning and "'second'" in warning


def test_a_model_with_nothing_inside_warns_too(monkeypatch, capfd):
    monkeypatch.delenv("SAMEBITS_STRICT")
    sessions.ours(with_ml_ops([binarized("x", "y", "only")]))
    assert "Binarizer: 'only'" in capfd.readouterr().err


@pytest.mark.parametrize("options", [None, ort.SessionOptions()])
def test_strict_mode_refuses_them_by_name(options):
    with pytest.raises(
        Exception, match=r"SAMEBITS_STRICT.*Binarizer: .*'bad'.*SAMEBITS_ALLOW=Binarizer"
    ):
        provider.InferenceSession(partly_outside("bad").SerializeToString(), options)


def test_an_allowed_op_runs_in_strict_mode_without_a_word(monkeypatch, capfd):
    monkeypatch.setenv("SAMEBITS_ALLOW", "Other, binarizer")
    session = provider.InferenceSession(partly_outside("allowed").SerializeToString())
    assert session.get_providers()[0] == NAME and capfd.readouterr().err == ""


def test_a_branch_with_a_node_outside_keeps_its_other_nodes_inside(monkeypatch, capfd):
    branches = {
        "then_branch": body([node("Exp", "x", "a"), binarized("a", "b", "deep")], {}, "b"),
        "else_branch": body([node("Sin", "x", "c")], {}, "c"),
    }
    feeds = X | {"which": np.array(True)}
    model = with_ml_ops([node("If", "which", **branches)], feeds)
    with pytest.raises(Exception, match="Binarizer: 'deep'"):
        sessions.ours(model)
    monkeypatch.delenv("SAMEBITS_STRICT")
    session = sessions.ours(model)
    assert "Binarizer: 'deep'" in capfd.readouterr().err
    assert ops_run_by_us(session, feeds) == {"Exp"}
    assert ops_run_by_us(session, X | {"which": np.array(False)}) == {"Sin"}


def test_a_function_of_the_model_is_inside_if_its_body_is(capfd):
    nodes = [node("Exp", "a", "b"), node("Neg", "b", "c")]
    function = helper.make_function("own", "F", ["a"], ["c"], nodes, [helper.make_opsetid("", 21)])
    model = model_of(
        [node("F", "x", "z", domain="own"), node("Abs", "z")], X, ["y"], functions=[function]
    )
    assert ops_run_by_us(sessions.ours(model)) == {"Exp", "Neg", "Abs"}
    assert capfd.readouterr().err == ""


def test_a_feature_that_we_lack_is_not_ignored():
    case = single(
        "ms.Attention", real(1, 2, 64), real(64, 192), real(192), num_heads=1, do_rotary=1
    )
    with pytest.raises(Exception, match=r"Attention \(with do_rotary\)"):
        sessions.ours(case.model())


def test_stock_folds_no_constant_and_other_providers_get_no_node():
    w = real(500)
    model = model_of([node("Erf", "w", "a"), node("Add", "a x")], {"x": 0 * w}, ["y"], {"w": w})
    options = ort.SessionOptions()
    session = provider.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    [expected] = sessions.ours(single("Erf", w).model()).run(None, {"x0": w})
    assert not np.array_equal(sessions.stock(model).run(None, {"x": 0 * w})[0], expected)
    for _ in range(2):
        np.testing.assert_array_equal(session.run(None, {"x": 0 * w})[0], expected)
        session.set_providers(["CPUExecutionProvider"])
    assert options.graph_optimization_level == ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    assert not options.has_providers()


def test_samebits_0_gives_a_stock_session(monkeypatch):
    monkeypatch.setenv("SAMEBITS", "0")
    session = provider.InferenceSession(
        GEMM.model().SerializeToString(), providers=["CPUExecutionProvider"]
    )
    assert ops_run_by_us(session, GEMM.feeds) == set()


@pytest.mark.parametrize(
    ("device", "message"), [("tpu", "must be auto, cpu, gpu or gpu:N"), ("gpu:7", "asks for GPU 7")]
)
def test_a_bad_device_is_an_error(device, message):
    with pytest.raises(Exception, match=message):
        sessions.ours(GEMM.model(), device)


@pytest.mark.parametrize("device", sessions.DEVICES)
def test_a_bad_index_names_its_node_and_the_session_goes_on(device):
    model = model_of(
        [node("Gather", "w i", name="embedding")], {"i": np.array([0])}, ["y"], {"w": real(20, 2)}
    )
    session = sessions.ours(model, device)
    session.enable_fallback()
    with pytest.raises(Exception, match=r"Gather node 'embedding': indices\[1\] = -21 is not in"):
        session.run(None, {"i": np.array([3, -21])})
    assert ops_run_by_us(session, {"i": np.array([3, -20])}) == {"Gather"}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            single("MatMul", real(2, 3), real(4, 64), stored=[1]),
            r"cannot multiply shape \[2,3\] by \[4,64\]",
        ),
        (
            single("Conv", real(1, 3, 5, 5), real(64, 2, 3, 3), stored=[1]),
            "3 channels does not suit",
        ),
        (
            single("Resize", real(2, 2), None, np.float32([1, 2]), mode="smooth"),
            "mode cannot be 'smooth'",
        ),
        (single("ConstantOfShape", np.array([2**25, 2**25])), "no room for"),
        (single("Reshape", real(0), np.array([3, 2**62, 0]), allowzero=1), "would have shape"),
    ],
)
def test_a_malformed_node_is_named(case, message):
    with pytest.raises(Exception, match=f"{case.nodes[0].op_type} node 'y': .*{message}"):
        sessions.run(sessions.ours(case.model()), case.feeds)


def test_external_data_and_weights_that_a_run_overrides(tmp_path):
    model, path = GEMM.model(), tmp_path / "a model.onnx"
    expected = sessions.ours(model).run(None, GEMM.feeds)
    model.graph.input.append(helper.make_tensor_value_info("x2", onnx.TensorProto.FLOAT, [99]))
    onnx.save(model, path, save_as_external_data=True, size_threshold=0)
    session = sessions.ours(path)
    np.testing.assert_array_equal(session.run(None, GEMM.feeds), expected)
    feeds = GEMM.feeds | {"x2": real(99)}
    sessions.assert_close(session.run(None, feeds), sessions.stock(path).run(None, feeds))


def test_random_ops_draw_anew_in_each_run_and_alike_in_each_session():
    model = model_of(
        [
            node("RandomNormal", "", "a", shape=[4000]),
            node("RandomUniformLike", "a", "b", low=1.0, high=3.0),
        ],
        {},
        "ab",
    )
    first, second = sessions.ours(model), sessions.ours(model)
    normal, uniform = first.run(None, {})
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1
    assert 1 <= uniform.min() < 1.1 and 2.9 < uniform.max() < 3
    np.testing.assert_array_equal(second.run(None, {}), [normal, uniform])
    assert not np.array_equal(first.run(None, {})[0], normal)


def test_a_loop_that_slices_at_its_counter_makes_few_plans():
    nodes = [
        node("Unsqueeze", "i zero", "first"),
        node("Add", "first one", "end"),
        node("Slice", "x first end", "row"),
        node("Add", "sum row", "more"),
        node("Identity", "go", "again"),
    ]
    step = body(nodes, {"i": np.int64(0), "go": np.bool_(True), "sum": real(1, 3)}, "again more")
    weights = {"zero": np.array([0]), "one": np.array([1]), "count": np.int64(300)}
    feeds = {"x": real(300, 3), "start": real(1, 3)}
    model = model_of([node("Loop", "count - start", body=step)], feeds, ["y"], weights)
    plans = placement.plan_count()
    sessions.assert_close(
        sessions.ours(model).run(None, feeds), sessions.stock(model).run(None, feeds)
    )
    assert placement.plan_count() - plans < 8


def test_threads_share_a_session():
    case = CASES["images"]
    session = sessions.ours(case.model(), threads=3)
    with ThreadPoolExecutor(4) as pool:
        digests = set(pool.map(lambda _: sessions.digest(session.run(None, case.feeds)), range(16)))
    assert digests == {sessions.digest(sessions.ours(case.model()).run(None, case.feeds))}


LOADED_BY_HAND = """
import sys, numpy, onnxruntime as ort, onnxruntime_ep_samebits as ep
ort.register_execution_provider_library("any name", ep.get_library_path())
options = ort.SessionOptions()
devices = [each for each in ort.get_ep_devices() if each.ep_name == ep.get_ep_name()]
options.add_provider_for_devices(devices, {})
with ep.placement.record() as calls:
    ort.InferenceSession(sys.argv[1], options).run(None, {"x0": numpy.ones(2, "f")})
print(calls[0].op, "tensorflow" in sys.modules)
del options
ort.unregister_execution_provider_library("any name")
"""


def test_loaded_by_hand_it_warns_of_the_optimisations(tmp_path):
    onnx.save(single("Exp", real(2)).model(), tmp_path / "m.onnx")
    result = python("-c", LOADED_BY_HAND, tmp_path / "m.onnx", SAMEBITS_GPU="none")
    assert result.stdout.split() == ["Exp", "False"]
    [warning] = our_lines(result)
    assert "ORT_DISABLE_ALL" in warning


def test_the_module_shows_the_devices():
    lines = python("-m", "onnxruntime_ep_samebits").stdout.splitlines()
    for role in ("cpu", "gpu:0"):
        assert [
            line
            for line in lines
            if line.startswith(role) and line.endswith("passes the self-test")
        ]
    assert "bogus" in python("-m", "onnxruntime_ep_samebits", status=1, SAMEBITS_GPU="bogus").stdout


@on_linux
def test_a_c_program_loads_the_library(tmp_path):
    [headers] = BUILD.glob("headers/onnxruntime*/include/onnxruntime/core/session")
    [runtime] = Path(ort.__file__).parent.glob("capi/libonnxruntime.so.*")
    subprocess.run(
        ["cc", "-I", headers, ROOT / "examples/run_from_c.c", "-o", tmp_path / "run", runtime],
        check=True,
    )
    (tmp_path / "libonnxruntime.so.1").symlink_to(runtime)
    model = model_of(
        [node("Range", "a b c", "x"), node("Erf", "x")],
        {},
        ["y"],
        dict(zip("abc", np.float32([-2, 2, 0.01]), strict=True)),
    )
    onnx.save(model, tmp_path / "m.onnx")
    result = python(
        provider.get_library_path(),
        tmp_path / "m.onnx",
        "y",
        executable=tmp_path / "run",
        LD_LIBRARY_PATH=tmp_path,
        SAMEBITS_GPU="none",
    )
    assert our_lines(result) == []
    assert [float.fromhex(word) for word in result.stdout.split()] == list(
        sessions.ours(model).run(None, {})[0]
    )
