"""A receipt: what a run was made with, and digests of each of its steps. docs/audit.md has the
format."""

import dataclasses
import hashlib
import json
import time
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from samebits.audit import files
from samebits.audit.files import InputError
from samebits.messages import tell_once

FORMAT = "samebits receipt"
VERSION = 1
MOST_BYTES = 256 << 20
TAG_LENGTH = 4


@dataclass(frozen=True)
class Step:
    kind: str  # train, test, predict, call, apply, or the name of a tf.function.
    number: int  # From 1 within its kind. Step 0 has the weights that the first one found.
    inputs: dict[str, str]
    outputs: dict[str, str]
    weights: str  # The digest of them all.
    tags: str  # The start of each one's digest.
    names: int  # Its place in the receipt's `weight_names`.


@dataclass(frozen=True)
class Receipt:
    contract: int | None  # None on stock TensorFlow.
    versions: dict[str, str]
    hardware: dict[str, str]
    complete: bool = False
    weight_names: list[list[str]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def tags_of(self, step: Step) -> list[tuple[str, str]]:
        names = self.weight_names[step.names]
        return [(name, step.tags[i * TAG_LENGTH :][:TAG_LENGTH]) for i, name in enumerate(names)]


def digest(*parts: bytes | memoryview) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
    return hasher.hexdigest()[:16]


class ReceiptWriter:
    """Rewrites the whole file, as often as takes about a hundredth of the time."""

    def __init__(self, path: files.FilePath) -> None:
        self.path = files.writable(path)
        self.setting = Receipt(None, {}, {})
        self._names: dict[tuple[str, ...], int] = {}
        self._lines: list[str] = []
        self._due = 0.0

    def add(
        self,
        kind: str,
        number: int,
        inputs: dict[str, str],
        outputs: dict[str, str],
        weights: Mapping[str, str],
    ) -> None:
        names = self._names.setdefault(tuple(weights), len(self._names))
        whole = digest("".join(weights.values()).encode())
        tags = "".join(each[:TAG_LENGTH] for each in weights.values())
        step = Step(kind, number, inputs, outputs, whole, tags, names)
        self._lines.append(json.dumps(vars(step), separators=(",", ":")))
        if time.monotonic() >= self._due or number == 1:
            self.write(complete=False)

    def write(self, complete: bool) -> None:
        started = time.monotonic()
        head = {
            "format": FORMAT,
            "version": VERSION,
            **dataclasses.asdict(self.setting),
            "complete": complete,
            "weight_names": list(self._names),
        }
        lines = [f'"{key}": {json.dumps(value)},' for key, value in head.items() if key != "steps"]
        steps = ",\n".join(self._lines)
        try:
            files.write_atomically(self.path, "\n".join(["{", *lines, '"steps": [', steps, "]}\n"]))
        except InputError as error:
            tell_once(f"warning: {error}")  # A full disk is no reason to lose the training.
        self._due = started + 100 * (time.monotonic() - started)


def _has_type(value: object, kind: Any) -> bool:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is dict:
        return isinstance(value, dict) and all(isinstance(v, str) for v in value.values())
    if origin is list:
        return isinstance(value, list) and all(_has_type(v, arguments[0]) for v in value)
    return isinstance(value, dict if dataclasses.is_dataclass(kind) else kind)


def _checked(kind: type[Receipt | Step], given: dict[str, Any]) -> dict[str, Any]:
    for each in dataclasses.fields(kind):
        if each.name not in given or not _has_type(given[each.name], each.type):
            raise ValueError(f'"{each.name}" is missing, or of the wrong type')
    return {each.name: given[each.name] for each in dataclasses.fields(kind)}


def read_receipt(name: files.FilePath) -> Receipt:
    path = files.readable(name, MOST_BYTES)
    try:
        # Given bytes, it sees to a byte order mark and to UTF-16.
        given = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut short, or is not JSON: {error}") from error
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise InputError(f"{path} is not a receipt; `samebits run --receipt` writes one")
    version = given.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this samebits reads "
            f"({VERSION}); upgrade samebits"
        )
    try:
        if version != VERSION:
            raise ValueError('"version" is not valid')
        fields = _checked(Receipt, given)
        steps = [Step(**_checked(Step, step)) for step in fields.pop("steps")]
        names = fields["weight_names"]
        for step in steps:
            is_listed = 0 <= step.names < len(names)
            if not is_listed or len(step.tags) != TAG_LENGTH * len(names[step.names]):
                raise ValueError(f"the weights of step {step.number} do not fit their names")
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return Receipt(**fields, steps=steps)
