"""`samebits compare A.json B.json`: the step and tensor at which two receipts part."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from samebits.audit import files
from samebits.audit.page import Page, Table, counted, listed
from samebits.audit.receipt import Receipt, Step, read_receipt

Cause = Literal["inputs", "initial weights", "arithmetic", "model", "length"]

_ADVICE: dict[Cause, str] = {
    "inputs": "The inputs differed: look at the data, its order and its seeds.",
    "initial weights": "The weights differed from the start: look at the seed, or the checkpoint.",
    "arithmetic": "The inputs and the weights before it were the same, so the arithmetic differed "
    "(or a random stream, the optimizer's state, or code that changed a weight). "
    "`samebits compare SCRIPT` finds the op.",
    "model": "The runs do not have the same tensors, so they are not of one model.",
    "length": "They agree until one of them ends.",
}


@dataclass(frozen=True)
class Parting:
    kind: str
    step: int
    cause: Cause
    tensors: list[str]  # All that differ at that step.


@dataclass(frozen=True)
class Setting:
    name: str
    a: str
    b: str


@dataclass(frozen=True)
class ReceiptComparison:
    a: str
    b: str
    same: bool
    agreeing_steps: int
    parting: Parting | None
    settings: list[Setting]
    notes: list[str]

    def page(self) -> Page:
        verdict = (
            f"Same: the receipts have the same bits at {counted(self.agreeing_steps, 'step')}."
        )
        facts = [("a", self.a), ("b", self.b)]
        if parting := self.parting:
            where = f"at step {parting.step}" if parting.step else "before step 1"
            tensor = f", in {parting.tensors[0]}" if parting.tensors else ""
            verdict = f"Different: the runs part {where} of {parting.kind}{tensor}."
            facts.append(("cause", _ADVICE[parting.cause]))
            facts += [("tensors", listed(parting.tensors))] if parting.tensors else []
        rows = [(each.name, each.a, each.b) for each in self.settings]
        marked = frozenset(i for i, (_, a, b) in enumerate(rows) if a != b)
        table = Table("Versions and hardware", ("", "a", "b"), rows, marked=marked)
        return Page("two receipts", verdict, self.same, facts, self.notes, [table])


def _differing(role: str, a: dict[str, str], b: dict[str, str]) -> list[str]:
    return [f"{role} {name}" for name in {**a, **b} if a.get(name) != b.get(name)]


def _parting(a: Receipt, first: Step, b: Receipt, second: Step) -> Parting | None:
    inputs = _differing("input", first.inputs, second.inputs)
    outputs = _differing("output", first.outputs, second.outputs)
    weights = []
    if first.weights != second.weights:
        if len(first.tags) != len(second.tags):
            return Parting(first.kind, first.number, "model", [])
        # By position, since Keras numbers its layers by how many the process has made.
        pairs = zip(a.tags_of(first), b.tags_of(second), strict=True)
        weights = [f"weight {name}" for (name, x), (_, y) in pairs if x != y] or ["a weight"]
    if not (tensors := inputs + outputs + weights):
        return None
    cause: Cause = "inputs" if inputs else ("arithmetic" if first.number else "initial weights")
    return Parting(first.kind, first.number, cause, tensors)


def _settings(a: Receipt, b: Receipt) -> list[Setting]:
    first, second = (
        {"contract": str(each.contract or "none"), **each.versions, **each.hardware}
        for each in (a, b)
    )
    return [Setting(name, first.get(name, ""), second.get(name, "")) for name in first | second]


def compare_receipts(a: files.FilePath, b: files.FilePath) -> ReceiptComparison:
    """Steps are matched by kind and number, so a callback's receipt fits that of a whole run."""
    first, second = read_receipt(a), read_receipt(b)
    counts = [Counter(s.kind for s in each.steps if s.number) for each in (first, second)]
    for name, count in zip((a, b), counts, strict=True):
        if not count:
            raise files.InputError(f"{name} has no steps, so there is nothing to compare")
    twins = {(step.kind, step.number): step for step in second.steps}
    agreeing, parting = 0, None
    for step in first.steps:
        if twin := twins.get((step.kind, step.number)):
            if parting := _parting(first, step, second, twin):
                break
            agreeing += step.number > 0

    notes = [
        f"{name} is of a run that did not finish; it has {counted(count.total(), 'step')}."
        for name, each, count in zip("ab", (first, second), counts, strict=True)
        if not each.complete
    ]
    for kind in counts[0] | counts[1]:
        ours, theirs = counts[0][kind], counts[1][kind]
        if ours == theirs:
            continue
        notes.append(f"a has {counted(ours, 'step')} of {kind}, and b has {theirs}.")
        shorter = first if ours < theirs else second
        if not parting and ((ours and theirs and shorter.complete) or not agreeing):
            parting = Parting(kind, min(ours, theirs) + 1, "length", [])
    settings = _settings(first, second)
    if parting and None in (first.contract, second.contract):
        notes.append("Stock TensorFlow promises no bits, so rounding alone parts such runs.")
    for each in settings:
        if parting and each.name in ("contract", "tensorflow", "keras") and each.a != each.b:
            notes.append(f"The bits are promised only for one version of {each.name}.")
    return ReceiptComparison(str(a), str(b), not parting, agreeing, parting, settings, notes)
