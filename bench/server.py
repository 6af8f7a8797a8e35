"""The main program of a worker process (see workers.py). It reads one JSON request from each line,
and writes one JSON reply on a line.

TensorFlow is imported by the first request, so that the import can be timed.
"""

import functools
import importlib
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from typing import Any


# Two cases are kept, because some sections alternate between two in the same worker.
@functools.lru_cache(maxsize=2)
def built(kind: str, *arguments: object) -> Callable[[], float]:
    import timed_cases

    return timed_cases.KINDS[kind](*arguments)


def seconds(kind: str, *arguments: object) -> float:
    return built(kind, *arguments)()


def first_step(workload: str) -> dict[str, float]:
    """Return the seconds from the import to the end of the first step, and of that step alone."""
    started = time.perf_counter()
    import training

    step, ended = training.first_step(workload)
    return {"from import": ended - started, "step alone": step}


def peak_bytes(name: str, steps: int) -> int:
    """Run some steps of a workload, or a case of memory_cases.py."""
    import memory_cases
    import workloads

    if name in memory_cases.CASES:
        memory_cases.CASES[name]()
    else:
        workloads.WORKLOADS[name](workloads.Budget(steps))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def launches(workload: str, steps: int) -> float:
    """Return the GPU launches of one step, less what `fit` does once."""
    import training

    placement = importlib.import_module("samebits.placement")
    train = training.take_apart(workload).train

    def count(length: int) -> int:
        with placement.count_launches() as launched:
            train(length)
        return int(launched.count)

    train(steps)
    extra = count(2 * steps) - count(steps)
    if extra <= 0:
        sys.exit("No step ran on a GPU; see `samebits doctor`.")
    return extra / steps


def family_names() -> list[str]:
    import families

    return list(families.CASES)


def probe_names() -> list[str]:
    import probes

    return list(probes.PROBES)


def family_probe_names() -> list[str]:
    import family_probes

    return family_probes.NAMES


def call(function: str, *arguments: object) -> Any:
    module, name = function.split(".")
    return getattr(importlib.import_module(module), name)(*arguments)


REQUESTS: dict[str, Callable[..., Any]] = {
    "seconds": seconds,
    "first_step": first_step,
    "peak_bytes": peak_bytes,
    "launches": launches,
    "family_names": family_names,
    "probe_names": probe_names,
    "family_probe_names": family_probe_names,
    "call": call,
}


def main() -> None:
    # Standard output is redirected to the log, so that a library's prints cannot corrupt the
    # replies.
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for line in sys.stdin:
            request, *arguments = json.loads(line)
            print(json.dumps(REQUESTS[request](*arguments)), file=replies, flush=True)


if __name__ == "__main__":
    main()
