"""Prints docs/ops.md, from the kernel registry of the installed plug-in."""

import textwrap

from samebits.cli.op_report import describe_types, ops_outside, read_ops, table_rows

INTRODUCTION = """\
# Ops

`make docs` generates this page from the kernel registry; `samebits ops` prints the same.

An op is under the [contract](contract.md) for the types listed. For an op that only moves data,
stock's kernel serves the CPU. A type that the GPU lacks runs on the CPU with the same bits and one
note. Any other op with a float input or output runs on a stock kernel, with a warning. The
bits of a [provisional](contract.md#provisional-ops) op and type may still change.

| op | CPU | GPU | provisional |
| --- | --- | --- | --- |"""

ONNX = """
## ONNX's ops

The [provider for ONNX Runtime](onnxruntime.md) runs these on the CPU and the GPU.
"""

EXEMPT = """
## Exempt ops

These stock kernels only move data, and so keep the contract. So does any op with no float input or
output. A `*` matches anything.
"""

OUTSIDE = """
## Ops outside the contract

These may take or give floats, and run on stock's kernels. So does an op of the table, in a float or
complex type that is not listed for it. Stock's internal ops, whose names start with `_`, are left
out.
"""


def name_list(names: list[str]) -> str:
    return textwrap.fill(", ".join(f"`{name}`" for name in names), 100)


def main() -> None:
    report = read_ops()
    print(INTRODUCTION)
    for op, row in zip(report.ops, table_rows(report), strict=True):
        some = describe_types(op.provisional) if op.provisional else ""
        print("|", " | ".join([*row, "all" if op.provisional == op.cpu != [] else some]), "|")
    print(ONNX)
    print(name_list([op.name for op in report.onnx if not op.cpu_only]))
    print(
        "\nThese always run on the CPU:", name_list([op.name for op in report.onnx if op.cpu_only])
    )
    print(EXEMPT)
    print(name_list(report.exempt))
    print(OUTSIDE)
    print(name_list(ops_outside()))


if __name__ == "__main__":
    main()
