"""The `samebits` command. Exit status: 0 fine or same, 1 a fault or difference, 2 wrong use."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

import samebits
from samebits.cli import audit_commands
from samebits.cli.doctor import Diagnosis, diagnose
from samebits.cli.op_report import (
    OpStanding,
    UnknownOp,
    describe_standing,
    look_up,
    onnx_ops,
    read_ops,
    table_rows,
)
from samebits.messages import CommandError, tell_once
from samebits.native import NativeError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
# Markup is off, since a name that comes from a driver may hold brackets or colons.
console = Console(markup=False, highlight=False, emoji=False)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    """Turn an expected failure into one line and exit status 1, with no traceback."""
    try:
        yield
    except (CommandError, NativeError) as error:
        tell_once(str(error))
        raise typer.Exit(1) from error


def _show_version(wanted: bool) -> None:
    if wanted:
        print(samebits.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """The same bits from TensorFlow on every device."""


@app.command()
def demo(epochs: Annotated[int, typer.Option(min=1, help="Passes over the data.")] = 1) -> None:
    """Train a small classifier on both devices, and show that the weights are identical."""
    from samebits.cli.demo import run_demo

    with _one_line_errors():
        same = run_demo(epochs, console)
    raise typer.Exit(0 if same else 1)


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    for name, value in {**diagnosis.versions, "cache": diagnosis.cache}.items():
        console.print(f"{name:11} {value or 'none'}")
    for device in diagnosis.devices:
        verdict = "passed" if device.passed else "FAILED"
        console.print(f"\n{device.kind}: {device.name}", style="bold")
        if device.driver:
            console.print(f"  {device.driver}")
        console.print(
            f"  {'in use' if device.selected else 'not in use'}; {device.setting} selects it"
        )
        console.print(f"  self-test {verdict}{': ' if device.detail else ''}{device.detail}")
        if device.gigaflops is not None:
            console.print(
                f"  multiplies matrices at {device.gigaflops:g} GFLOP/s, "
                f"and the CPU at {device.cpu_gigaflops:g}"
            )
    console.print()
    for driver, advice in diagnosis.drivers.items():
        console.print(f"{driver}: {advice}", soft_wrap=True)
    for note in diagnosis.notes:
        console.print(f"Note: {note}", soft_wrap=True)
    for fault in diagnosis.faults:
        console.print(f"Fault: {fault}", style="red", soft_wrap=True)
    if not diagnosis.faults:
        console.print("No faults found.", style="green")


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Show versions, devices and their self-tests, and what to do about each fault."""
    diagnosis = diagnose()
    if as_json:
        print(json.dumps(dataclasses.asdict(diagnosis), indent=2))
    else:
        _show_diagnosis(diagnosis)
    raise typer.Exit(1 if diagnosis.faults else 0)


app.command(context_settings={"allow_interspersed_args": False})(audit_commands.run)
app.command()(audit_commands.compare)


def _show_op(name: str, as_json: bool) -> None:
    found: list[OpStanding] = []
    in_onnx = onnx_ops(name)
    try:
        with _one_line_errors():
            found = look_up(name)
    except UnknownOp as error:
        if not in_onnx:
            tell_once(str(error))
            raise typer.Exit(2) from error
    if as_json:
        lists = {"ops": list(map(dataclasses.asdict, found))}
        lists["onnx"] = list(map(dataclasses.asdict, in_onnx))
        print(json.dumps(lists, indent=2))
        return
    for line in [*(line for op in found for line in describe_standing(op)), *map(str, in_onnx)]:
        console.print(line, soft_wrap=True)


@app.command()
def ops(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One op, such as MatMul or cholesky.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the ops under the contract with their types on each device, or say how one stands."""
    if name is not None:
        _show_op(name, as_json)
        return
    with _one_line_errors():
        report = read_ops()
    if as_json:
        print(json.dumps(dataclasses.asdict(report), indent=2))
        return
    table = Table(Column("op", no_wrap=True), "CPU", "GPU", box=None)
    for row in table_rows(report):
        table.add_row(*row)
    console.print(table)
    console.print("\nThese stock ops only move data, and are exempt:", ", ".join(report.exempt))
    if report.onnx:
        console.print("\nIn ONNX Runtime:", ", ".join(op.name for op in report.onnx))
