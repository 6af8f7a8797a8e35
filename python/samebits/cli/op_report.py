"""`samebits ops`: the table of ops, from TensorFlow's kernel registry and from the provider."""

import difflib
import importlib.util
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from samebits import corrections, native
from samebits.cli.tensorflow_import import start_tensorflow

Standing = Literal["under the contract", "exempt", "outside the contract", "no floats"]

_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_ORDER = (
    *("float32", "float16", "bfloat16", "float64", *_INTEGERS, "bool"),
    *("complex64", "complex128", "float8_e4m3fn", "float8_e5m2"),
)


@dataclass(frozen=True)
class Op:
    name: str
    cpu: list[str]
    gpu: list[str]
    moves_data: bool  # The op only moves data, so the CPU runs stock's kernel for every type.
    provisional: list[str] = field(default_factory=list)  # The types whose bits may still change.


@dataclass(frozen=True)
class OpReport:
    ops: list[Op]
    exempt: list[str]  # Name patterns of the other stock ops that only move data.
    onnx: list["OnnxOp"] = field(default_factory=list)  # Empty unless the provider is installed.


@dataclass(frozen=True)
class OnnxOp:
    name: str  # With its domain in front, unless that is ONNX's own.
    cpu_only: bool

    def __str__(self) -> str:
        devices = "It always runs on the CPU." if self.cpu_only else "It runs on the CPU and GPU."
        return f"ONNX's {self.name} is under the contract in ONNX Runtime. {devices}"


def onnx_ops(name: str | None = None) -> list[OnnxOp]:
    """Return the provider's ops, or those of that name."""
    if not importlib.util.find_spec("onnxruntime_ep_samebits"):
        return []
    import onnxruntime_ep_samebits

    ops = onnxruntime_ep_samebits.supported_ops().items()
    return [OnnxOp(*op) for op in ops if name is None or _plain(op[0]) == _plain(name)]


def read_ops() -> OpReport:
    start_tensorflow()
    types: dict[tuple[str, str], set[str]] = defaultdict(set)
    moves = {}
    for name, device, dtype, moves_data, is_provisional in native.call("kernels"):
        if is_provisional == "1":
            types[name, "provisional"].add(dtype)
        types[name, device].add(dtype)
        moves[name] = moves_data == "1"

    def ordered(name: str, column: str) -> list[str]:
        return sorted(types[name, column], key=_ORDER.index)

    return OpReport(
        [
            Op(
                name,
                ordered(name, "CPU"),
                ordered(name, "GPU"),
                moves[name],
                ordered(name, "provisional"),
            )
            for name in sorted(moves)
        ],
        sorted(pattern for (pattern,) in native.call("exempt")),
        onnx_ops(),
    )


@dataclass(frozen=True)
class OpStanding:
    """How the contract treats one of TensorFlow's ops, which need not have a kernel of ours."""

    name: str
    standing: Standing
    cpu: list[str]
    gpu: list[str]
    moves_data: bool
    corrections: list[str]
    provisional: list[str] = field(default_factory=list)


class UnknownOp(Exception):
    """TensorFlow has no op of the given name. The message is one line for the user."""


def _plain(name: str) -> str:
    """Drop a name's module, underscores and case, so crop_and_resize matches CropAndResize."""
    return name.rpartition(".")[2].replace("_", "").lower()


def _may_hold_floats(definition: Any) -> bool:
    import tensorflow as tf

    allowed = {each.name: each.allowed_values.list.type for each in definition.attr}
    for argument in (*definition.input_arg, *definition.output_arg):
        name = argument.type_attr or argument.type_list_attr
        types = allowed[name] if name else [argument.type]
        if not types or any(tf.as_dtype(t).is_floating or tf.as_dtype(t).is_complex for t in types):
            return True
    return False


def ops_outside() -> list[str]:
    """Return the ops that may hold floats, are not exempt, and have only stock's CPU kernel."""
    start_tensorflow()
    from tensorflow.python.framework import op_def_registry

    definitions = (op_def_registry.get(name) for (name,) in native.call("stock_ops"))
    return [op.name for op in definitions if op and op.name[0] != "_" and _may_hold_floats(op)]


def look_up(name: str) -> list[OpStanding]:
    """Return the op of that name and its numbered versions: Add finds AddV2 too."""
    ours = {op.name: op for op in read_ops().ops}
    from tensorflow import raw_ops
    from tensorflow.python.framework import op_def_registry

    known = sorted(op for op in {*dir(raw_ops), *ours} if op_def_registry.get(op))
    wanted = re.compile(rf"{re.escape(_plain(name))}(?:v\d)?")
    names = [op for op in known if wanted.fullmatch(_plain(op))]
    if not names:
        by_plain = {_plain(op): op for op in known}
        near = [op for plain, op in by_plain.items() if _plain(name) and _plain(name) in plain]
        near.sort(key=len)
        near += [by_plain[plain] for plain in difflib.get_close_matches(_plain(name), by_plain)]
        advice = f"; try {', '.join(list(dict.fromkeys(near))[:6])}" if near else ""
        raise UnknownOp(f"TensorFlow has no op named {name!r}{advice}")
    found = []
    for each in names:
        standing: Standing = "under the contract"
        if each not in ours and native.call("is_exempt", each):
            standing = "exempt"
        elif each not in ours:
            has_floats = _may_hold_floats(op_def_registry.get(each))
            standing = "outside the contract" if has_floats else "no floats"
        op = ours.get(each, Op(each, [], [], False))
        changes = [str(change) for change in corrections.between(0, corrections.LATEST, [each])]
        found.append(
            OpStanding(each, standing, op.cpu, op.gpu, op.moves_data, changes, op.provisional)
        )
    return found


def describe_standing(op: OpStanding) -> list[str]:
    if op.standing == "exempt":
        return [f"{op.name} is exempt: stock's kernel only moves data, so its bits are the same."]
    if op.standing == "no floats":
        return [f"{op.name} takes and gives no floats, so the contract leaves it to stock."]
    if op.standing == "outside the contract":
        return [
            f"{op.name} is outside the contract. On floats it runs on a stock kernel, whose bits "
            "may differ between machines; SAMEBITS_STRICT=1 makes that an error."
        ]
    cpu = "any type, by stock's kernel, which only moves data"
    return [
        f"{op.name} is under the contract.",
        f"  CPU  {cpu if op.moves_data else describe_types(op.cpu)}",
        f"  GPU  {describe_types(op.gpu)}",
        *[f"  Its bits may still change in {describe_types(op.provisional)}."]
        * bool(op.provisional),
        *(f"  Its results changed in {change}." for change in op.corrections),
    ]


def describe_types(types: list[str]) -> str:
    return ", ".join(types).replace(", ".join(_INTEGERS), "integers") or "none"


def table_rows(report: OpReport) -> list[tuple[str, str, str]]:
    return [
        (op.name, "stock" if op.moves_data else describe_types(op.cpu), describe_types(op.gpu))
        for op in report.ops
    ]
