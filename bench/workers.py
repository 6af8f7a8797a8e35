"""Starts *workers*: child processes that run TensorFlow, with the plug-in or without it.

Importing TensorFlow takes seconds and a machine's speed drifts. So a worker lives long, and two
workers are timed in short bursts that alternate.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# The environments of a worker with samebits on the CPU, and of one on stock TensorFlow.
OURS = {"SAMEBITS": "1", "SAMEBITS_GPU": "none", "SAMEBITS_STRICT": "1"}
STOCK = {"SAMEBITS": "0"}
# `make bench` installs the packages that some workers need into folders of their own.
PACKAGES = Path(__file__).resolve().parent.parent / "build" / "bench" / "packages"
JAX = STOCK | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(PACKAGES / "jax")}
WITH_KERAS_HUB = {"PYTHONPATH": str(PACKAGES / "hub")}


class Worker:
    """Sends requests to a process that runs bench/server.py."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log

    def ask(self, request: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            os.write(
                self._process.stdin.fileno(), f"{json.dumps([request, *arguments])}\n".encode()
            )
        reply = self._process.stdout.readline()
        if not reply:
            status = self._process.wait()
            sys.exit(f"{request}{list(arguments)} ended with {status}:\n{self._log.read_text()}")
        return json.loads(reply)

    def call(self, function: str, *arguments: object) -> Any:
        """Call a function of a module in bench/, which is named as MODULE.FUNCTION."""
        return self.ask("call", function, *arguments)

    def seconds(self, *case: object) -> float:
        """Time one burst of a case in bench/timed_cases.py, built at its first use."""
        return float(self.ask("seconds", *case))


@contextlib.contextmanager
def start(settings: Mapping[str, str]) -> Iterator[Worker]:
    # Stock is measured with its default oneDNN settings, whatever the shell has set.
    inherited = {name: value for name, value in os.environ.items() if "ONEDNN" not in name}
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("server.py"))],
            env={**inherited, **settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            yield Worker(process, Path(log.name))
        finally:
            process.kill()
