"""The runtime for an `.onnx` file, on ONNX Runtime.

A side is an execution provider with its options. The option `level` is not passed on, and sets how
far the graph is optimised. The provider `samebits` needs the package onnxruntime-ep-samebits.
"""

import contextlib
import difflib
import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

from samebits.audit.files import InputError
from samebits.audit.measures import Array
from samebits.audit.models.graph import Placement, Runtime, Side, Tensor
from samebits.audit.models.onnx_graph import OnnxGraph, reads

_CPU = "CPUExecutionProvider"
_SAMEBITS = "SamebitsExecutionProvider"
_LEVELS = {
    "none": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def _short_provider_name(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


def _session(model: str | bytes, level: str, providers: Sequence[Any], **settings: str) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = _LEVELS[level]
    options.log_severity_level = 4
    if settings.pop("order", None):
        options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    for name, value in settings.items():
        options.add_session_config_entry(f"session.{name}", value)
    if providers[0][0] == _SAMEBITS:
        import onnxruntime_ep_samebits

        return onnxruntime_ep_samebits.InferenceSession(model, options, providers)
    # With fallback on, a provider that fails would silently be replaced by the CPU's.
    return ort.InferenceSession(model, options, providers, enable_fallback=False)


class OnnxRuntime(Runtime):
    def __init__(self, path: Path, side: Side, folder: Path) -> None:
        options = dict(side.options)
        is_ours = _short_provider_name(side.name) == _short_provider_name(_SAMEBITS)
        self._level = options.pop("level", "none" if is_ours else "all").lower()
        if self._level not in _LEVELS:
            raise InputError(f"level={self._level} is not valid; choose from {', '.join(_LEVELS)}")
        available = {
            _short_provider_name(provider): provider for provider in ort.get_available_providers()
        }
        if importlib.util.find_spec("onnxruntime_ep_samebits"):
            available[_short_provider_name(_SAMEBITS)] = _SAMEBITS
        elif is_ours:
            raise InputError("the provider samebits needs the package onnxruntime-ep-samebits")
        if is_ours and (self._level != "none" or set(options) - {"device", "threads"}):
            raise InputError("samebits takes the options device and threads, and only level=none")
        if _short_provider_name(side.name) not in available:
            raise InputError(
                f"there is no provider '{side.name}' here; choose from {', '.join(available)}"
            )
        provider = available[_short_provider_name(side.name)]
        # A provider may ignore an option that it does not know. Two sides that differed only in a
        # misspelt option would then be the same, and agree.
        for key in options:
            is_misspelt = difflib.get_close_matches(key.lower(), ["level"], cutoff=0.7)
            if provider == _CPU or is_misspelt:
                own = "" if provider == _CPU else ", and the provider's own"
                raise InputError(f"{side.name} has no option '{key}'; it takes level{own}")
        super().__init__(needs_accelerator=provider != _CPU)
        self._providers = [(provider, options), *([(_CPU, {})] if provider != _CPU else [])]
        self._onnx = OnnxGraph(path, folder)
        self.graph = self._onnx.graph
        self._assigned: dict[str, str] = {}
        self._cached: tuple[object, Any] = None, None

    def _cached_session(self, key: object, make: Any) -> Any:
        """The session for `key`, from `make` if need be. Only the latest is kept, since every
        session holds a copy of the weights."""
        if self._cached[0] != key:
            self._cached = None, None
            self._cached = key, make()
        return self._cached[1]

    def _feeds(self, inputs: Sequence[Array]) -> dict[str, Array]:
        return {each.name: value for each, value in zip(self.graph.inputs, inputs, strict=True)}

    def _session_of(self, model: Any, level: str, providers: Sequence[Any], **settings: str) -> Any:
        path = self._onnx.folder / "model.onnx"
        path.write_bytes(model.SerializeToString())
        return _session(str(path), level, providers, **settings)

    def _with_outputs(self, names: Sequence[str]) -> Any:
        model = onnx.ModelProto.FromString(self._onnx.model.SerializeToString())
        for name in names:
            if name not in self.graph.outputs:
                model.graph.output.add(name=name)
        return model

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        recording = {"record_ep_graph_assignment_info": "1"}
        session = self._cached_session(
            "plain",
            lambda: self._session_of(self._onnx.model, self._level, self._providers, **recording),
        )
        self._assigned = {
            node.name: part.ep_name
            for part in session.get_provider_graph_assignment_info()
            for node in part.get_nodes()
        }
        return [np.asarray(output) for output in session.run(None, self._feeds(inputs))]

    def placement(self) -> list[Placement]:
        providers = [self._assigned.get(layer.name) for layer in self.graph.layers]
        return [
            Placement("optimised away", False) if name is None else Placement(name, name != _CPU)
            for name in providers
        ]

    @functools.cached_property
    def _exposable(self) -> list[str]:
        """The layers' outputs that ONNX Runtime can hand to NumPy. That leaves out sequences, and
        bfloat16 and the types that ONNX added after it."""
        known = []
        with contextlib.suppress(onnx.shape_inference.InferenceError):
            graph = onnx.shape_inference.infer_shapes(self._onnx.model).graph
            known = [*graph.value_info, *graph.output]
        hidden = {
            value.name
            for value in known
            if value.type.WhichOneof("value") not in (None, "tensor_type")
            or value.type.tensor_type.elem_type >= TensorProto.BFLOAT16
        }
        return [name for layer in self.graph.layers for name in layer.outputs if name not in hidden]

    def sizes(self, inputs: Sequence[Array]) -> dict[str, int]:
        counts = [f"samebits/size/{i}" for i in range(len(self._exposable))]

        def make() -> Any:
            model = self._with_outputs(counts)
            pairs = zip(self._exposable, counts, strict=True)
            model.graph.node.extend(helper.make_node("Size", [x], [count]) for x, count in pairs)
            # In priority order each Size node runs as soon as its input exists, so the tensors need
            # not all stay in memory until the end.
            return self._session_of(model, "none", [_CPU], order="priority")

        values = self._cached_session("sizes", make).run(counts, self._feeds(inputs))
        return dict(zip(self._exposable, map(int, values), strict=True))

    def _run_exposing(
        self, inputs: Sequence[Array], names: Sequence[str]
    ) -> tuple[list[Array], list[Tensor]]:
        session = self._cached_session(
            names, lambda: self._session_of(self._with_outputs(names), self._level, self._providers)
        )
        wanted = list(dict.fromkeys([*self.graph.outputs, *names]))
        values = dict(zip(wanted, session.run(wanted, self._feeds(inputs)), strict=True))
        outputs = [np.asarray(values[name]) for name in self.graph.outputs]
        return outputs, [Tensor(values[name], values[name].dtype.name) for name in names]

    def _run_nodes(
        self, nodes: Sequence[Any], feeds: dict[str, Array], outputs: Sequence[str]
    ) -> list[Array]:
        """Runs some nodes as a model of their own, unoptimised and on the CPU."""
        # ONNX Runtime cannot be fed bfloat16, float8 or int4 from NumPy, so such tensors go into
        # the model as constants. NumPy marks those added types with `isbuiltin == 2`.
        is_fed = {name: x.dtype.isbuiltin != 2 for name, x in feeds.items()}
        stored = [numpy_helper.from_array(x, name) for name, x in feeds.items() if not is_fed[name]]
        feeds = {name: x for name, x in feeds.items() if is_fed[name]}
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        source = self._onnx.model
        model = helper.make_model(
            helper.make_graph(nodes, "layer", inputs, results, stored),
            ir_version=source.ir_version,
            opset_imports=source.opset_import,
            functions=source.functions,
        )
        return list(self._session_of(model, "none", [_CPU]).run(outputs, feeds))

    def _constant(self, name: str) -> Array:
        """The value of a weight, computed first if nodes derive it from stored ones."""
        if name in self._onnx.stored:
            return self._onnx.stored_value(name)
        nodes: dict[str, Any] = {}
        feeds = {}

        def gather(wanted: str) -> None:
            if wanted in self._onnx.stored:
                feeds[wanted] = self._onnx.stored_value(wanted)
            elif (node := self._onnx.constant_nodes[wanted]).output[0] not in nodes:
                for other in reads(node):
                    gather(other)
                nodes[node.output[0]] = node

        gather(name)
        return self._run_nodes(list(nodes.values()), feeds, [name])[0]

    def weights(self, layer: int) -> list[Array]:
        return [self._constant(name) for name in self._onnx.constants(self._onnx.nodes[layer])]

    def stored_precision(self, layer: int) -> str | None:
        return self._onnx.stored_precision(self._onnx.nodes[layer])

    def _compute(
        self, layer: int, inputs: Sequence[Array], weights: list[Array] | None
    ) -> list[Array]:
        node = self._onnx.nodes[layer]
        names = [*self._onnx.activations(node), *self._onnx.constants(node)]
        values = [*inputs, *(self.weights(layer) if weights is None else weights)]
        feeds = dict(zip(names, values, strict=True))
        return self._run_nodes([node], feeds, [name for name in node.output if name])
