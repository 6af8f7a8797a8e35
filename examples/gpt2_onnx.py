"""Writes a GPT-2 as an ONNX model with a key-value cache, from its published weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEAD_WIDTH = 64
# A probability of 1 becomes this count.
CERTAIN = 2**24


class _Graph:
    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.stored: dict[str, Any] = {}

    def add(self, op: str, *inputs: Any, out: str | list[str] = "", **attributes: Any) -> str:
        """An input is the name of a value or of a weight, or else a constant."""
        names = [
            x if isinstance(x, str) else f"c{len(self.nodes)}.{i}" for i, x in enumerate(inputs)
        ]
        for name, x in zip(names, inputs, strict=True):
            if name in self.weights or not isinstance(x, str):
                self.stored[name] = np.asarray(self.weights.get(name, x))
        outputs = out if isinstance(out, list) else [out or f"v{len(self.nodes)}"]
        self.nodes.append(helper.make_node(op, names, outputs, **attributes))
        return outputs[0]

    def dense(self, x: str, layer: str) -> str:
        return self.add("Add", self.add("MatMul", x, f"{layer}.weight"), f"{layer}.bias")

    def normalised(self, x: str, layer: str) -> str:
        return self.add("LayerNormalization", x, f"{layer}.weight", f"{layer}.bias")

    def block(self, x: str, index: int, heads: int) -> str:
        layer = f"h.{index}"
        parts = [f"{part}.{index}" for part in ("query", "key", "value")]
        projected = self.dense(self.normalised(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        self.add("Split", projected, out=parts, axis=2, num_outputs=3)
        seen = self.add(
            "Attention",
            *parts,
            "",
            *(f"past.{part}" for part in parts[1:]),
            out=[f"seen.{index}", *(f"present.{part}" for part in parts[1:])],
            is_causal=1,
            q_num_heads=heads,
            kv_num_heads=heads,
        )
        x = self.add("Add", x, self.dense(seen, f"{layer}.attn.c_proj"))
        wide = self.dense(self.normalised(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        wide = self.add("Gelu", wide, approximate="tanh")
        return self.add("Add", x, self.dense(wide, f"{layer}.mlp.c_proj"))


def build(weights: Mapping[str, Any]) -> onnx.ModelProto:
    """The model takes `tokens`, `positions` and the past, and gives `logits`, `counts` and the
    present. The counts are the probabilities of the next token as whole numbers, none of them 0."""
    weights = {name.removeprefix("transformer."): value for name, value in weights.items()}
    layers = sum(name.endswith(".ln_1.weight") for name in weights)
    heads = weights["wte.weight"].shape[1] // HEAD_WIDTH
    graph = _Graph(weights)
    words = graph.add("Gather", "wte.weight", "tokens")
    x = graph.add("Add", words, graph.add("Gather", "wpe.weight", "positions"))
    for index in range(layers):
        x = graph.block(x, index, heads)
    graph.add(
        "MatMul", graph.normalised(x, "ln_f"), graph.add("Transpose", "wte.weight"), out="logits"
    )
    # This is part of the model because NumPy's exp differs between machines.
    scaled = graph.add("Mul", graph.add("Softmax", "logits"), np.float32(CERTAIN))
    graph.add("Add", graph.add("Cast", scaled, to=TensorProto.INT32), np.int32(1), out="counts")

    describe = helper.make_tensor_value_info
    parts = [f"{part}.{index}" for index in range(layers) for part in ("key", "value")]
    inputs = [describe(name, TensorProto.INT64, [1, "new"]) for name in ("tokens", "positions")]
    inputs += [
        describe(f"past.{p}", TensorProto.FLOAT, [1, heads, "old", HEAD_WIDTH]) for p in parts
    ]
    outputs = [
        describe("logits", TensorProto.FLOAT, None),
        describe("counts", TensorProto.INT32, None),
    ]
    outputs += [describe(f"present.{part}", TensorProto.FLOAT, None) for part in parts]
    stored = [numpy_helper.from_array(value, name) for name, value in graph.stored.items()]
    whole = helper.make_graph(graph.nodes, "gpt2", inputs, outputs, stored)
    return helper.make_model(whole, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
