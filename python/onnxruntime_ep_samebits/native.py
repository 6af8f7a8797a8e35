"""Finds the provider's library and its helper program, and calls them."""

import ctypes
import functools
import os
import subprocess
import sys
from pathlib import Path

_FOLDER = Path(__file__).with_name("lib")


def _name_nvidia_wheels() -> None:
    """Tells the CUDA driver where NVIDIA's wheels are, one of which may hold its compiler."""
    folders = [Path(entry, "nvidia").absolute() for entry in sys.path]
    found = ":".join(str(folder) for folder in folders if folder.is_dir())
    os.environ.setdefault("_SAMEBITS_NVIDIA_PACKAGE", found)


def get_library_path() -> str:
    """The library to pass to `onnxruntime.register_execution_provider_library`."""
    _name_nvidia_wheels()
    return str(_FOLDER / "libsamebits_onnxruntime.so")


def get_ep_name() -> str:
    return "SamebitsExecutionProvider"


def get_ep_names() -> list[str]:
    return [get_ep_name()]


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(get_library_path())


def call(name: str, *arguments: int) -> list[list[str]]:
    """Calls a function of src/frontends/onnxruntime/entry.cc, and returns its table."""
    function = getattr(_library(), f"samebits_{name}")
    function.restype = ctypes.c_char_p
    return [line.split("\t") for line in function(*arguments).decode(errors="replace").splitlines()]


def supported_ops() -> dict[str, bool]:
    """For each op inside the contract, whether it always runs on the CPU."""
    return {name: is_on_host == "1" for name, is_on_host in call("ops")}


def ask_helper(*words: str) -> list[list[str]]:
    """Runs samebits-devices, which src/runtime/devices_main.cc describes."""
    _name_nvidia_wheels()
    done = subprocess.run(
        [_FOLDER / "samebits-devices", *words], capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip() or f"it ended with status {done.returncode}")
    return [line.split("\t") for line in done.stdout.split("\n") if "\t" in line]
