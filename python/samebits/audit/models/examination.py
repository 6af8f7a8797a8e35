"""Takes one side through a model's layers, a stretch at a time so that memory stays bounded."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from samebits.audit import measures
from samebits.audit.measures import Array
from samebits.audit.models import worker
from samebits.audit.models.graph import Runtime, Tensor
from samebits.audit.models.precision import KINDS, Change, Evidence, Precision, judge
from samebits.audit.models.samples import Sample
from samebits.audit.receipt import digest

_LEAST_BUDGET = 16 << 20


@dataclass(frozen=True)
class Glimpse:
    """Enough of a tensor to compare it with another side's."""

    digest: str
    values: Array


@dataclass
class Findings:
    """By the reference's layers."""

    outputs: list[list[Array]]  # Of the plain run of each sample.
    output_types: set[str] = field(default_factory=set)
    providers: dict[int, str] = field(default_factory=dict)
    precisions: dict[int, Precision] = field(default_factory=dict)
    glimpses: dict[tuple[int, int, int], Glimpse] = field(default_factory=dict)
    exposure_error: float | None = None  # If exposing layers changed an output.


def are_identical(a: Array, b: Array) -> bool:
    if a.dtype == object:
        return np.array_equal(a, b)
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


def _glimpse(array: Array) -> Glimpse:
    plain = array.astype("S") if array.dtype == object else np.ascontiguousarray(array)
    whole = digest(f"{array.dtype}{array.shape}".encode(), plain.reshape(-1).view("u1").data)
    return Glimpse(whole, measures.thinned(array, 1024))


class Examination:
    def __init__(
        self,
        subject: Runtime,
        reference: Runtime,
        twins: dict[str, str],
        is_other_model: bool,
    ) -> None:
        """`twins` gives the subject's name for tensors of the reference, inputs included."""
        self._subject, self._reference = subject, reference
        self._own, self._graph = subject.describe(), reference.describe()
        self._twins = twins
        self._is_other_model = is_other_model
        self._makers = {x: i for i, layer in enumerate(self._graph.layers) for x in layer.outputs}
        self._own_makers = {x: i for i, layer in enumerate(self._own.layers) for x in layer.outputs}
        self._given: dict[str, Array] = {}
        self._output_types: set[str] = set()
        self._weight_precision = functools.cache(subject.weight_precision)

    def _span(self, index: int) -> tuple[list[int], list[str]]:
        """The layers back to tensors that the subject has too, in order, and those tensors."""
        layers, wanted = {index}, list(self._graph.layers[index].inputs)
        sources: dict[str, None] = {}
        while wanted:
            name = wanted.pop()
            if name in self._twins:
                sources[name] = None
            elif name in self._makers and self._makers[name] not in layers:
                layers.add(self._makers[name])
                wanted += self._graph.layers[self._makers[name]].inputs
        return sorted(layers), list(sources)

    def _stretches(
        self, sizes: dict[str, int], budget: int
    ) -> Iterator[tuple[list[int], list[str]]]:
        layers: list[int] = []
        names: dict[str, int] = {}
        for index, layer in enumerate(self._graph.layers):
            outputs = [name for name in layer.outputs if name in self._twins]
            if not outputs:
                continue
            own = [self._twins[name] for name in (*self._span(index)[1], *outputs)]
            needed = {name: 4 * sizes[name] for name in own if name in sizes}
            if layers and sum((names | needed).values()) > budget:
                yield layers, list(names)
                layers, names = [], {}
            layers.append(index)
            names |= needed
        if layers:
            yield layers, list(names)

    def _value(self, name: str) -> Array:
        own = self._twins[name]
        return self._given[own] if own in self._given else self._subject.fetch(own).values

    def _recompute(
        self,
        span: list[int],
        sources: dict[str, Array],
        output: str,
        left_out: int | None,
        change: Change | None = None,
        weights: list[Array] | str | None = None,
    ) -> Array:
        values = {name: change(x) if change else x for name, x in sources.items()}
        for index in span:
            layer = self._graph.layers[index]
            inputs = [values[name] for name in layer.inputs]
            used = weights if index == span[-1] or isinstance(weights, str) else None
            outputs = inputs if index == left_out else self._reference.compute(index, inputs, used)
            values |= zip(layer.outputs, outputs, strict=False)
        return values[output]

    def _own_weights(self, index: int, own: int) -> list[Array]:
        """Empty unless they can stand in for the reference's."""
        ours, theirs = self._subject.weights(own), self._reference.weights(index)
        if [x.shape for x in ours] != [x.shape for x in theirs]:
            return []
        return [x.astype(y.dtype) for x, y in zip(ours, theirs, strict=True)]

    def _judge(self, index: int, name: str, output: Tensor) -> Iterator[tuple[int, Precision]]:
        span, names = self._span(index)
        sources = {each: self._value(each) for each in names}
        if self._is_other_model and "float32" in self._output_types:
            sources = {
                n: x.astype(np.float32) if x.dtype.name in measures.HALVES else x
                for n, x in sources.items()
            }
        own = self._own_makers[self._twins[name]]

        def attempt(left_out: int | None) -> Precision:
            return judge(
                Evidence(
                    output,
                    list(sources.values()),
                    self._weight_precision(own),
                    (lambda: self._own_weights(index, own)) if self._is_other_model else None,
                    functools.partial(self._recompute, span, sources, name, left_out),
                )
            )

        found = attempt(None)
        for suspect in span if found.kind == "wrong" else ():
            layer = self._graph.layers[suspect]
            if len(layer.inputs) != 1 or len(layer.outputs) != 1:
                continue
            with contextlib.suppress(worker.RuntimeFailure):
                if (without := attempt(suspect)).kind != "wrong":
                    yield suspect, dataclasses.replace(found, detail=f"this {layer.op} is left out")
                    if suspect == index:
                        return
                    found = without
                    break
        yield index, found

    def _examine(self, index: int, sample: int, sizes: dict[str, int], findings: Findings) -> None:
        for place, name in enumerate(self._graph.layers[index].outputs):
            if self._twins.get(name) not in sizes:
                continue
            output = self._subject.fetch(self._twins[name])
            findings.glimpses[index, place, sample] = _glimpse(output.values)
            try:
                verdicts = list(self._judge(index, name, output))
            except (worker.RuntimeFailure, KeyError):
                detail = "it cannot be run alone"
                verdicts = [(index, Precision("unchecked", output.declared, "", 0, 0, detail))]
            for layer, found in verdicts:
                earlier = findings.precisions.get(layer, found)
                worst = max(earlier, found, key=lambda p: (KINDS.index(p.kind), p.error))
                findings.precisions[layer] = worst

    def run(self, samples: Sequence[Sample], output_types: set[str]) -> Findings:
        """`output_types` are the reference's; empty if it is the subject's own model."""
        subject = self._subject
        findings = Findings([subject.run(sample) for sample in samples])
        findings.output_types = {output.dtype.name for output in findings.outputs[0]}
        self._output_types = output_types
        budget = max(_LEAST_BUDGET, worker.peak_bytes(subject) // 5)
        sizes: dict[str, int] = {}
        for sample in samples:
            sizes |= {name: max(n, sizes.get(name, 0)) for name, n in subject.sizes(sample).items()}
        placement = subject.placement()
        for name, index in self._makers.items():
            if self._twins.get(name) in self._own_makers:
                findings.providers[index] = placement[self._own_makers[self._twins[name]]]

        for layers, names in self._stretches(sizes, budget):
            for number, sample in enumerate(samples):
                self._given = {
                    each.name: x for each, x in zip(self._own.inputs, sample, strict=True)
                }
                outputs = subject.expose(sample, names)
                for exposed, plain in zip(outputs, findings.outputs[number], strict=True):
                    if not are_identical(exposed, plain):
                        error = measures.difference(exposed, plain).relative
                        findings.exposure_error = max(findings.exposure_error or 0, error)
                for index in layers:
                    self._examine(index, number, sizes, findings)
        return findings
