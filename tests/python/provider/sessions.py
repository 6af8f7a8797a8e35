"""Opens and runs ONNX models on the provider and on stock ONNX Runtime."""

import ctypes
import hashlib

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

import onnxruntime_ep_samebits as provider

DEVICES = ["cpu", "gpu"]
# The types that ONNX Runtime packs, with their bits.
PACKED = {"int4": 4, "uint4": 4, "int2": 2, "uint2": 2}


def _options(threads=0):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    return options


def _source(model):
    return model.SerializeToString() if isinstance(model, onnx.ModelProto) else model


def ours(model, device="cpu", threads=1):
    own = [(provider.get_ep_name(), {"device": device})]
    return provider.InferenceSession(_source(model), _options(threads), own)


def stock(model):
    options = _options(1)
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(_source(model), options, ["CPUExecutionProvider"])


def _to_value(array):
    """ONNX Runtime takes bfloat16 and the packed types only as raw memory."""
    array = np.asarray(array, order="C")
    if array.dtype.isbuiltin != 2:
        return ort.OrtValue.ortvalue_from_numpy(array)
    tensor = numpy_helper.from_array(array)
    value = ort.OrtValue.ortvalue_from_shape_and_type(list(array.shape), tensor.data_type)
    ctypes.memmove(value.data_ptr(), tensor.raw_data, len(tensor.raw_data))
    return value


def _to_array(value):
    if helper.tensor_dtype_to_np_dtype(value.element_type()).isbuiltin != 2:
        return value.numpy().copy()
    raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    tensor = onnx.TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=raw)
    return numpy_helper.to_array(tensor)


def run(session, feeds):
    """As `session.run(None, feeds)`, for tensors of any type."""
    values = {name: _to_value(array) for name, array in feeds.items()}
    return [_to_array(value) for value in session.run_with_ort_values(None, values)]


def digest(arrays):
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return hashed.hexdigest()[:16]


def model_of(nodes, feeds, outputs, weights=None, opset=21, functions=()):
    """A model whose inputs have the types and ranks of `feeds`, and extents of any size."""
    graph = graph_of(nodes, feeds, outputs, weights)
    domains = {"": opset, "com.microsoft": 1} | {each.domain: 1 for each in functions}
    opsets = [helper.make_opsetid(*pair) for pair in domains.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=functions)


def graph_of(nodes, feeds, outputs, weights=None):
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.asarray(x).dtype), [None] * np.ndim(x)
        )
        for name, x in feeds.items()
    ]
    stored = [numpy_helper.from_array(np.asarray(x), name) for name, x in (weights or {}).items()]
    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    return helper.make_graph(nodes, "graph", inputs, results, stored)


def node(op, inputs, outputs="y", **attributes):
    """Names have spaces between them, and "-" leaves one out. "ms.X" is an op of com.microsoft."""

    def names(text):
        return ["" if name == "-" else name for name in text.split()]

    if op.startswith("ms."):
        attributes["domain"] = "com.microsoft"
    return helper.make_node(op.removeprefix("ms."), names(inputs), names(outputs), **attributes)


def assert_close(given, expected, tolerance=1e-5):
    """Floats may differ by that share of the largest expected one, and integers not at all."""
    assert len(given) == len(expected)
    for ours_, theirs in zip(given, expected, strict=True):
        assert (ours_.dtype, ours_.shape) == (theirs.dtype, theirs.shape)
        if ours_.dtype.kind in "iub":
            np.testing.assert_array_equal(ours_, theirs)
            continue
        theirs = theirs.astype(np.float64)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours_.astype(np.float64), theirs, rtol=0, atol=tolerance * scale)
