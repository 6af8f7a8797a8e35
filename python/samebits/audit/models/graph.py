"""What the comparison needs of a model and its runtime, whatever the format."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass, field

from samebits.audit import measures
from samebits.audit.measures import Array


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
    bound: int = 2  # Generated integers stay below it.
    # The stored type, scale and zero of a quantised input, whose `dtype` is float32.
    quantisation: tuple[str, float, int] | None = None


@dataclass(frozen=True)
class Layer:
    """Conversions there and back are no layers: they belong to the layer beside them."""

    name: str
    op: str
    inputs: tuple[str, ...]  # The tensors that it reads, apart from its weights.
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Graph:
    inputs: list[Input]
    layers: list[Layer]  # In an order in which they can run.
    outputs: list[str]
    # For each name that a layer's output has on its way through conversions, the last one.
    aliases: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tensor:
    values: Array  # What a quantised tensor stands for.
    declared: str


@dataclass(frozen=True)
class Side:
    """NAME[:KEY=VALUE,...]"""

    name: str
    options: dict[str, str]


class Runtime(abc.ABC):
    """It lives in a worker process. Inputs are listed in the graph's order."""

    graph: Graph

    def __init__(self) -> None:
        self._exposed: dict[str, Tensor] = {}

    @abc.abstractmethod
    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """As a user would, with nothing exposed."""

    @abc.abstractmethod
    def placement(self) -> list[str]:
        """What took each layer in the last run."""

    @abc.abstractmethod
    def sizes(self, inputs: Sequence[Array]) -> dict[str, int]:
        """The elements in each of the layers' outputs that can be exposed."""

    @abc.abstractmethod
    def _run_exposing(
        self, inputs: Sequence[Array], names: Sequence[str]
    ) -> tuple[list[Array], list[Tensor]]: ...

    @abc.abstractmethod
    def weights(self, layer: int) -> list[Array]:
        """As the layer gets them, after any conversion."""

    @abc.abstractmethod
    def _compute(
        self, layer: int, inputs: Sequence[Array], weights: list[Array] | None
    ) -> list[Array]:
        """One layer alone, with no conversion, on plain CPU kernels."""

    def describe(self) -> Graph:
        return self.graph

    def expose(self, inputs: Sequence[Array], names: Sequence[str]) -> list[Array]:
        """Return the model's outputs, and keep the named tensors for `fetch`."""
        self._exposed = {}
        outputs, tensors = self._run_exposing(inputs, names)
        self._exposed = dict(zip(names, tensors, strict=True))
        return outputs

    def fetch(self, name: str) -> Tensor:
        return self._exposed[name]

    def weight_precision(self, layer: int) -> str | None:
        """That of the layer's largest weight which has been rounded."""
        weights = sorted(self.weights(layer), key=lambda weight: -weight.size)
        return next(filter(None, map(measures.precision_of_weight, weights)), None)

    def compute(
        self, layer: int, inputs: Sequence[Array], weights: list[Array] | str | None = None
    ) -> list[Array]:
        """`weights` replaces the layer's own, or names a type to round them to."""
        if isinstance(weights, str):
            weights = [measures.rounded(weight, weights) for weight in self.weights(layer)]
        return self._compute(layer, inputs, weights)
