"""Saves one call of an op as a folder that runs without the script."""

import json
import shutil
from pathlib import Path

import numpy as np

from samebits.audit.files import FilePath, InputError, writable
from samebits.audit.op_log import Capture


def check_folder(name: FilePath) -> Path:
    folder = Path(name)
    if not folder.exists():
        writable(folder)
    elif not folder.is_dir() or (any(folder.iterdir()) and not (folder / "op.json").exists()):
        raise InputError(f"{folder} is in use; give --reproducer a new or empty folder")
    return folder


def save(folder: Path, op: str, captures: dict[str, Capture], sides: dict[str, str]) -> None:
    """The inputs are those of the first capture, and none of them may be missing."""
    first = next(iter(captures.values()))
    arrays = {f"input{i}": array for i, array in enumerate(first.inputs)}
    for side, capture in captures.items():
        arrays |= {f"{side}{i}": array for i, array in enumerate(capture.outputs)}
    kept = {name: array for name, array in arrays.items() if array is not None}
    about = {
        "op": op,
        "inputs": len(first.inputs),
        "variables": first.variables,
        "sides": sides,
        "types": {name: array.dtype.name for name, array in kept.items()},
    }
    # NumPy's files have no bfloat16.
    plain = {name: x.view("u2") if x.dtype.name == "bfloat16" else x for name, x in kept.items()}
    try:
        folder.mkdir(exist_ok=True)
        (folder / "op.json").write_text(json.dumps(about, indent=2) + "\n")
        (folder / "node.pb").write_bytes(first.node)
        np.savez_compressed(folder / "tensors.npz", allow_pickle=False, **plain)
        shutil.copy(Path(__file__).with_name("replay.py"), folder)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from error
