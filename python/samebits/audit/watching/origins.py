"""The layer and the line of the user's source that each op comes from."""

import contextlib
import ctypes
import functools
import os
import re
import sys
import sysconfig
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import samebits
from samebits import native
from samebits.patches import replace

Function = Callable[..., Any]

_RISK = "the audit cannot name layers and lines"
_LIBRARIES = (
    *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")),
    str(Path(samebits.__file__).parent) + os.sep,
    "<frozen",
)
_LAYER_FILES = (os.path.join("layers", "layer.py"), os.path.join("engine", "base_layer.py"))
_FUNCTION_NAME = re.compile(r"__(?:inference|forward)_(.*)_\d+")
_GRADIENT = re.compile(r"(?:^|/)(?:gradient_tape|gradients(?:_\d+)?)/")


class Origin(NamedTuple):
    layer: str = ""
    source: str = ""


@functools.cache
def _is_library(file: str) -> bool:
    return file.startswith(_LIBRARIES) or "site-packages" in file or "__autograph_generated" in file


def _suffixes(name: str) -> Iterator[str]:
    """Inlining a function puts names in front of its nodes'."""
    parts = name.split("/")
    return ("/".join(parts[i:]) for i in range(len(parts)))


class Origins:
    def __init__(self) -> None:
        self.step = 0
        self._is_muted = False
        self._mark: Function | None = None
        # The calls into TensorFlow, by op or function. Number 0 is for what is not to be counted.
        self._calls: dict[tuple[str, Origin], int] = {("", Origin()): 0}
        self._nodes: dict[tuple[str, str], Origin] = {}
        self._scopes: dict[str, Origin] = {}
        self._layer_lines: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
        self._converted: dict[tuple[str, int], tuple[str, int]] = {}

    def here(self) -> Origin:
        """For an op of a stock layer, the line is the one that made the layer."""
        frame: FrameType | None = sys._getframe(1)
        layers: list[Any] = []
        source = ""
        while frame is not None:
            code = frame.f_code
            if code.co_name == "__call__" and code.co_filename.endswith(_LAYER_FILES):
                layer = frame.f_locals["self"]
                if not hasattr(layer, "fit") and not (layers and layers[-1] is layer):
                    layers.append(layer)
                source = source or self._layer_lines.get(layer, "")
            elif not source:
                place = code.co_filename, frame.f_lineno
                file, line = self._converted.get(place, place)
                source = "" if _is_library(file) else f"{file}:{line}"
            frame = frame.f_back
        return Origin("/".join(layer.name for layer in reversed(layers)), source)

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        self._is_muted = True
        try:
            yield
        finally:
            self._is_muted = False

    def _enter(self, name: str) -> None:
        if self._mark is not None:
            key = ("", Origin()) if self._is_muted else (name, self.here())
            self._mark(self._calls.setdefault(key, len(self._calls)), self.step)

    def start_marking(self) -> None:
        self._mark = native.load_library().samebits_mark_audit
        self._mark.argtypes = (ctypes.c_uint32, ctypes.c_uint32)
        self._mark.restype = None

    def _note_node(self, graph: Any, name: str) -> None:
        while hasattr(getattr(graph, "outer_graph", None), "outer_graph"):
            graph = graph.outer_graph
        origin = self.here()
        if origin.layer:
            self._scopes[name] = self._scopes[name.rpartition("/")[0]] = origin
        else:
            origin = self._forward_origin(name) or origin
        self._nodes[getattr(graph, "name", ""), name] = self._nodes["", name] = origin

    def _forward_origin(self, name: str) -> Origin | None:
        """A gradient's name holds that of the op that it is for."""
        scope = _GRADIENT.split(name)[-1] if _GRADIENT.search(name) else ""
        while scope and scope not in self._scopes:
            scope = scope.rpartition("/")[0]
        return self._scopes[scope] if scope else None

    def resolver(self) -> Callable[[str, int], tuple[Origin, bool]]:
        """Gives the origin of a node that ran during a call, and whether it ran eagerly."""
        calls = list(self._calls)

        def resolve(node: str, call: int) -> tuple[Origin, bool]:
            name, origin = calls[call]
            function = _FUNCTION_NAME.fullmatch(name)
            if not function and (node.endswith(name) or node.startswith("_")):
                return origin, True
            for owner in (function[1] if function else "", ""):
                for suffix in _suffixes(node):
                    if (owner, suffix) in self._nodes:
                        return self._nodes[owner, suffix], False
            return origin, False

        return resolve

    def install(self) -> None:
        def entering(name_of: Callable[[tuple[Any, ...]], str]) -> Callable[[Function], Function]:
            def make(original: Function) -> Function:
                def replacement(*arguments: Any, **keywords: Any) -> Any:
                    self._enter(name_of(arguments))
                    return original(*arguments, **keywords)

                return replacement

            return make

        def noting_node(original: Function) -> Function:
            def replacement(graph: Any, op: Any, *arguments: Any, **keywords: Any) -> Any:
                self._note_node(graph, op.name)
                return original(graph, op, *arguments, **keywords)

            return replacement

        def noting_layer(original: Function) -> Function:
            def replacement(layer: Any, /, *arguments: Any, **keywords: Any) -> None:
                original(layer, *arguments, **keywords)
                self._layer_lines[layer] = self.here().source

            return replacement

        def noting_conversion(original: Function) -> Function:
            def replacement(*arguments: Any, **keywords: Any) -> Any:
                converted = original(*arguments, **keywords)
                for place, origin in converted.ag_source_map.items():
                    self._converted[tuple(place)] = origin.loc.filename, origin.loc.lineno
                return converted

            return replacement

        def name_at(index: int) -> Callable[[tuple[Any, ...]], str]:
            return lambda arguments: os.fsdecode(arguments[index])

        for module, path, make in (
            ("pywrap_tfe", "TFE_Py_FastPathExecute", entering(name_at(1))),
            ("pywrap_tfe", "TFE_Py_Execute", entering(name_at(2))),
            ("framework.constant_op", "convert_to_eager_tensor", entering(lambda _: "_EagerConst")),
            ("framework.ops", "Graph._create_op_helper", noting_node),
            ("autograph.impl.api", "_convert_actual", noting_conversion),
        ):
            replace(f"tensorflow.python.{module}", path, make, _RISK)
        for module in ("keras.src.layers.layer", "tf_keras.src.engine.base_layer"):
            replace(module, "Layer.__init__", noting_layer, _RISK)
