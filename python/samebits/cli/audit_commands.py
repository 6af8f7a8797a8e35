"""The commands `samebits run` and `samebits compare`: their options, output and exit status.

Typer shows the docstrings of `run` and `compare` as their help.
"""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from samebits import audit
from samebits.audit import files, rendering
from samebits.audit.files import InputError
from samebits.messages import tell_once
from samebits.native import NativeError

Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained page.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, on one line.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show every table in full.")]

_SIDE_HELP = (
    "For a script, .keras or SavedModel: cpu, gpu, reference or stock. For .onnx: "
    "PROVIDER[:KEY=VALUE,...], such as samebits or cpu, where level= is none, basic, extended or "
    "all. For .tflite: xnnpack, builtin, reference, or LIBRARY[:KEY=VALUE,...]."
)
_MODEL_SUFFIXES = (".keras", ".onnx", ".tflite")


@contextlib.contextmanager
def _exit_on_wrong_use() -> Iterator[None]:
    """Turns an error in what the user gave into a message of one line and exit status 2."""
    try:
        yield
    except (InputError, NativeError) as error:
        tell_once(rendering.printable(" ".join(str(error).split())))
        raise typer.Exit(2) from error


def _present(
    result: Any, html: Path | None, as_json: bool, verbose: bool, to_stderr: bool = False
) -> None:
    if as_json:
        print(rendering.as_json(result))
    else:
        console = Console(stderr=to_stderr, highlight=False)
        if not console.is_terminal:
            console.width = shutil.get_terminal_size((200, 0)).columns
        rendering.show(result.page(), console, verbose)
    if html:
        rendering.write_html(result, html)


def run(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", readable=False)],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...")] = None,
    module: Annotated[
        bool, typer.Option("--module", "-m", help="SCRIPT names a module, as for `python -m`.")
    ] = False,
    device: Annotated[str | None, typer.Option(help="cpu, gpu, gpu:N, reference or stock.")] = None,
    receipt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write digests of each step.")
    ] = None,
    html: Html = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Run a script unchanged, and show where each layer ran, at what precision, and for how long.

    Options go before SCRIPT. The script's output and exit status pass through.
    """
    with _exit_on_wrong_use():
        if html:
            files.writable(html, script, *filter(None, [receipt]))
        report = audit.run(script, arguments or (), device=device, receipt=receipt, module=module)
        _present(report, html, as_json, verbose, to_stderr=True)
    raise typer.Exit(report.status)


def _parse_shapes(given: list[str]) -> dict[str, list[int]]:
    """Reads the `--shape` options. A shape without an input's name gets the key ""."""
    shapes = {}
    for text in given:
        name, _, extents = text.rpartition("=")
        parts = extents.replace("x", ",").split(",")
        if not all(part.strip().isdecimal() and int(part) > 0 for part in parts):
            raise InputError(f"--shape {text} is not of the form NAME=1,128 or 1,128")
        shapes[name] = [int(part) for part in parts]
    return shapes


def _what_to_compare(first: Path) -> str:
    """Tells from the first file whether to compare "models", "a script" or "receipts"."""
    suffix = first.suffix.lower()
    if suffix in _MODEL_SUFFIXES or files.saved_model_folder(first):
        return "models"
    if suffix == ".py":
        return "a script"
    if first.is_dir():
        raise InputError(f"{first} is not a file, nor a SavedModel: it has no saved_model.pb")
    with files.readable(first).open("rb") as file:
        # A file with no telling suffix is known by its first bytes, after any byte order mark.
        start = file.read(64)
    if suffix == ".json" or start.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
        return "receipts"
    if start.startswith(b"#!"):
        return "a script"
    raise InputError(
        f"{first} is not a receipt (.json), a script (.py) or a model "
        f"({', '.join(_MODEL_SUFFIXES)}, or a SavedModel's folder)"
    )


def compare(
    first: Annotated[Path, typer.Argument(metavar="A.json | SCRIPT | MODEL", readable=False)],
    rest: Annotated[list[str] | None, typer.Argument(metavar="[B.json | -- ARGS | MODEL]")] = None,
    a: Annotated[str | None, typer.Option("--a", metavar="SIDE", help=_SIDE_HELP)] = None,
    b: Annotated[str | None, typer.Option("--b", metavar="SIDE", help="The other side.")] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="SCRIPT", readable=False, help="Another script, to run as side b."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Stop a script after so many steps.")
    ] = None,
    reproducer: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save the first differing op of a script.")
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A .npy or .npz sample; may be repeated."),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, help="How many samples to generate.")
    ] = None,
    shape: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]1,128", help="Of a generated input.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Of the generated inputs.")] = None,
    html: Html = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find where two receipts, two runs of scripts, or two runs of models part, and why."""
    rest = rest or []
    generating = {"samples": samples, "shape": shape, "seed": seed}
    options = {
        "a": a,
        "b": b,
        "against": against,
        "steps": steps,
        "reproducer": reproducer,
        "inputs": inputs,
        **generating,
    }
    allowed = {
        "receipts": (),
        "a script": ("a", "b", "against", "steps", "reproducer"),
        "models": ("a", "b", "inputs", *(() if inputs else generating)),
    }
    result: audit.ReceiptComparison | audit.ScriptComparison | audit.ModelComparison
    with _exit_on_wrong_use():
        kind = _what_to_compare(first)
        for name, value in options.items():
            if value is not None and name not in allowed[kind]:
                scope = "given inputs" if kind == "models" and name in generating else kind
                raise InputError(f"--{name} does not apply to {scope}")
        if html:
            files.writable(html, first, *rest, *(inputs or ()), *filter(None, [against]))
        if kind == "a script":
            result = audit.compare_script(
                first,
                rest,
                a=a or "cpu",
                b=b or None,
                against=against,
                steps=steps,
                reproducer=reproducer,
            )
        elif len(rest) > 1 or (kind == "receipts" and not rest):
            raise InputError(f"give {'two' if kind == 'receipts' else 'one or two'} {kind}")
        elif kind == "receipts":
            result = audit.compare_receipts(first, rest[0])
        else:
            result = audit.compare_models(
                first,
                *rest,
                a=a,
                b=b,
                inputs=inputs or (),
                samples=samples or 1,
                shapes=_parse_shapes(shape or []),
                seed=seed or 0,
            )
        _present(result, html, as_json, verbose)
    raise typer.Exit(0 if result.same else 1)
