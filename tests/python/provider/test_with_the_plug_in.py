"""What the `samebits` command knows of the provider."""

import json

import onnx
import pytest
from onnx import TensorProto
from typer.testing import CliRunner

from op_cases import real
from samebits import audit
from samebits.cli import app
from sessions import model_of, node


def test_ops_lists_the_providers_ops(tf):
    listed = json.loads(CliRunner().invoke(app, ["ops", "--json"]).stdout)["onnx"]
    assert {"name": "com.microsoft.MatMulNBits", "cpu_only": False} in listed
    assert {"name": "NonZero", "cpu_only": True} in listed
    result = CliRunner().invoke(app, ["ops", "layer_normalization"])
    assert (
        result.exit_code == 0 and "ONNX's LayerNormalization is under the contract" in result.stdout
    )


def test_compare_takes_the_provider_as_its_reference(tmp_path):
    nodes = [node("MatMul", "x w", "a", name="product"), node("Erf", "a", name="erf")]
    model = model_of(nodes, {"x": real(1, 1)}, ["y"], {"w": real(64, 64) / 8})
    for axis in model.graph.input[0].type.tensor_type.shape.dim:
        axis.dim_value = 64
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    onnx.save(model, exact := tmp_path / "model.onnx")
    comparison = audit.compare_models(exact, a="samebits:device=cpu", b="cpu")
    assert comparison.flagged == []
    comparison = audit.compare_models(exact, a="cpu", b="samebits:device=cpu")
    assert {layer.b.provider for layer in comparison.layers} == {"SamebitsExecutionProvider"}
    with pytest.raises(audit.InputError, match="only level=none"):
        audit.compare_models(exact, a="samebits:level=all", b="cpu")
