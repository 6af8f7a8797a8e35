"""`samebits ops`: the table of ops, read from TensorFlow's kernel registry."""

from collections import defaultdict
from dataclasses import dataclass

from samebits import native
from samebits.command import start_tensorflow

_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_ORDER = ("float32", "float16", "bfloat16", "float64", *_INTEGERS, "bool")


@dataclass(frozen=True)
class Op:
    name: str
    cpu: list[str]
    gpu: list[str]
    moves_data: bool  # If so, stock's kernel serves the CPU for every type.


@dataclass(frozen=True)
class OpReport:
    ops: list[Op]
    exempt: list[str]  # Patterns of the other stock ops that only move data.


def read_ops() -> OpReport:
    start_tensorflow()
    types: dict[tuple[str, str], set[str]] = defaultdict(set)
    moves = {}
    for name, device, dtype, moves_data in native.call("kernels"):
        types[name, device].add(dtype)
        moves[name] = moves_data == "1"

    def ordered(name: str, device: str) -> list[str]:
        return sorted(types[name, device], key=_ORDER.index)

    return OpReport(
        [
            Op(name, ordered(name, "CPU"), ordered(name, "GPU"), moves[name])
            for name in sorted(moves)
        ],
        sorted(pattern for (pattern,) in native.call("exempt")),
    )


def describe_types(types: list[str]) -> str:
    return ", ".join(types).replace(", ".join(_INTEGERS), "integers") or "none"


def table_rows(report: OpReport) -> list[tuple[str, str, str]]:
    return [
        (op.name, "stock" if op.moves_data else describe_types(op.cpu), describe_types(op.gpu))
        for op in report.ops
    ]
