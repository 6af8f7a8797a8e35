"""Compares one model on two sides, or two models, or audits one."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from samebits.audit import files, measures
from samebits.audit.files import InputError
from samebits.audit.models import matching
from samebits.audit.models.examination import Examination, Findings, are_identical
from samebits.audit.models.graph import Graph, Side
from samebits.audit.models.result import (
    COREML,
    LayerResult,
    LayerSide,
    ModelComparison,
    OutputResult,
    SideResult,
    Verdict,
)
from samebits.audit.models.samples import Sample, fitted, generate_sample, read_sample
from samebits.audit.models.worker import FORMATS, open_runtime, parse_side

__all__ = ["ModelComparison", "compare_models"]

_REFERENCES = {".keras": "cpu", ".onnx": "cpu", ".tflite": "builtin"}


@dataclass(frozen=True)
class _Subject:
    path: Path
    label: str
    side: Side

    @classmethod
    def of(cls, name: files.FilePath, label: str | None) -> "_Subject":
        path = files.readable(name, files.memory_bytes() // 2)
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path} is not a model: its name must end in {', '.join(FORMATS)}")
        return cls(path, label or "cpu", parse_side(label or "cpu", path.suffix.lower()))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def reference(self) -> Side:
        return Side(_REFERENCES[self.suffix], {})


def _own_twins(graph: Graph) -> dict[str, str]:
    names = [each.name for each in graph.inputs] + [
        x for layer in graph.layers for x in layer.outputs
    ]
    return dict(zip(names, names, strict=True))


def _examine_second(
    first: _Subject, graph: Graph, second: _Subject, samples: list[Sample], types: set[str]
) -> tuple[Findings, Graph | None]:
    """Also returns the second's own graph, if its layers are not the first's."""
    with open_runtime(second.path, second.side) as subject:
        own = subject.describe()
        if len(own.inputs) != len(graph.inputs):
            raise InputError(f"the models take {len(graph.inputs)} and {len(own.inputs)} inputs")
        order = matching.input_order(graph, own)
        given = [
            [fitted(each, sample[i], first.path) for each, i in zip(own.inputs, order, strict=True)]
            for sample in samples
        ]
        twins = {}
        if first.suffix == second.suffix:
            twins = matching.twins_of(graph, own, trusts_names=first.suffix == ".onnx")
        standard = first if twins else second
        inputs = {
            graph.inputs[i].name: each.name for each, i in zip(own.inputs, order, strict=True)
        }
        with open_runtime(standard.path, standard.reference) as reference:
            is_other = not standard.path.samefile(second.path)
            examination = Examination(
                subject, reference, twins | inputs if twins else _own_twins(own), is_other
            )
            return examination.run(given, types), None if twins else own


def _difference_at(
    index: int, count: int, a: Findings, b: Findings
) -> tuple[bool | None, float | None]:
    keys = [(index, place, sample) for place in range(count) for sample in range(len(a.outputs))]
    pairs = [
        (a.glimpses[key], b.glimpses[key])
        for key in keys
        if key in a.glimpses and key in b.glimpses
    ]
    if not pairs:
        return None, None
    same = all(x.digest == y.digest for x, y in pairs)
    return same, max(measures.difference(y.values, x.values).relative for x, y in pairs)


def _layer_side(findings: Findings | None, index: int) -> LayerSide | None:
    if findings is None or index not in findings.precisions:
        return None
    return LayerSide(findings.providers.get(index, "none"), **vars(findings.precisions[index]))


def _layers(graph: Graph, a: Findings | None, b: Findings | None) -> list[LayerResult]:
    results = []
    for index, layer in enumerate(graph.layers):
        same, difference = (
            _difference_at(index, len(layer.outputs), a, b) if a and b else (None, None)
        )
        sides = _layer_side(a, index), _layer_side(b, index)
        declared = {side.declared for side in sides if side}
        # A low type is news if the other side's is not low, or if the model's outputs hide it.
        is_news = len(declared) > 1 if a and b else "float32" in (a or b).output_types  # type: ignore[union-attr]
        is_flagged = any(
            side.kind in ("rounded weights", "rounded arithmetic", "wrong")
            or (side.kind == "declared" and is_news and layer.op != "Cast")
            for side in sides
            if side
        )
        results.append(LayerResult(layer.name, layer.op, is_flagged, same, difference, *sides))
    return results


def _outputs(graph: Graph, a: Findings, b: Findings) -> list[OutputResult]:
    if len(a.outputs[0]) != len(b.outputs[0]):
        raise InputError(f"the models have {len(a.outputs[0])} and {len(b.outputs[0])} outputs")
    results = []
    for i, name in enumerate(graph.outputs):
        pairs = [(x[i], y[i]) for x, y in zip(a.outputs, b.outputs, strict=True)]
        found = max((measures.difference(y, x) for x, y in pairs), key=lambda d: d.relative)
        results.append(OutputResult(name, all(are_identical(*pair) for pair in pairs), found))
    return results


def _verdict(layers: list[LayerResult], outputs: list[OutputResult], exposure: float) -> Verdict:
    flagged = [side for layer in layers if layer.is_flagged for side in (layer.a, layer.b) if side]
    if flagged:
        return "wrong" if any(side.kind == "wrong" for side in flagged) else "lower precision"
    if all(output.same for output in outputs) and exposure < 1e-4:
        return "same"
    # No layer answers for it: the graphs are unrelated, or exposing their layers hid the cause.
    error = max([exposure, *(output.difference.relative for output in outputs)])
    is_low = any(
        side and side.kind == "declared" for layer in layers for side in (layer.a, layer.b)
    )
    if error < (0.05 if is_low else 1e-4):
        return "rounding"
    return "lower precision" if error < 0.05 else "wrong"


def _notes(subjects: Sequence[_Subject], findings: Sequence[Findings]) -> list[str]:
    notes = []
    for name, subject, found in zip("ab", subjects, findings, strict=False):
        if found.exposure_error is not None:
            notes.append(
                f"Exposing the layers changed the final output of {name}, by a relative "
                f"{found.exposure_error:.1e}: its runtime fuses layers that are not exposed."
            )
        if unchecked := sum(each.kind == "unchecked" for each in found.precisions.values()):
            notes.append(f"{unchecked} layers of {name} cannot be run alone, and were not checked.")
        provider = subject.side.name.lower().removesuffix("executionprovider")
        if subject.suffix == ".onnx" and not any(
            each.lower().startswith(provider) for each in found.providers.values()
        ):
            notes.append(f"The provider {subject.side.name} took no node of {name}.")
    return notes


def compare_models(
    model: files.FilePath,
    other: files.FilePath | None = None,
    *,
    a: str | None = None,
    b: str | None = None,
    inputs: Sequence[files.FilePath] = (),
    samples: int = 1,
    shapes: Mapping[str, Sequence[int]] | None = None,
    seed: int = 0,
) -> ModelComparison:
    """With neither `other` nor `b`, the model is only held to a float32 run of its own layers.

    Each file of `inputs` is one sample. Without any, `samples` are generated; in `shapes`, the name
    "" stands for every input.
    """
    subjects = [_Subject.of(model, a)]
    if other is not None or b is not None:
        subjects.append(_Subject.of(model if other is None else other, b))
    first = subjects[0]
    for name in inputs:
        files.readable(name)
    if samples < 1 or not 0 <= seed < 2**31:
        raise InputError("there must be at least one sample, and a seed from 0 to 2^31")
    with contextlib.ExitStack() as stack:
        subject = stack.enter_context(open_runtime(first.path, first.side))
        graph = subject.describe()
        given = [read_sample(name, graph.inputs) for name in inputs] or [
            generate_sample(graph.inputs, shapes or {}, seed + i) for i in range(samples)
        ]
        reference = stack.enter_context(open_runtime(first.path, first.reference))
        findings = [Examination(subject, reference, _own_twins(graph), False).run(given, set())]

    layers, outputs, unmatched = _layers(graph, findings[0], None), [], None
    if len(subjects) == 2:
        second, unmatched = _examine_second(
            first, graph, subjects[1], given, findings[0].output_types
        )
        findings.append(second)
        outputs = _outputs(graph, *findings)
        layers = (
            layers + _layers(unmatched, None, second) if unmatched else _layers(graph, *findings)
        )
    notes = _notes(subjects, findings)
    if unmatched:
        notes.append("The models' layers do not pair up, so each was held to its own float32 run.")
    verdict = _verdict(layers, outputs, max(found.exposure_error or 0 for found in findings))
    is_onnx = any(subject.suffix == ".onnx" for subject in subjects)
    if is_onnx and (
        verdict == "lower precision" or any("coreml" in s.label.lower() for s in subjects)
    ):
        notes.append(COREML)
    sides = [
        SideResult(str(subject.path), subject.label, found.exposure_error)
        for subject, found in zip(subjects, findings, strict=True)
    ]
    return ModelComparison(verdict, sides, len(given), outputs, layers, notes)
