"""Shows which back end computed each op."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from onnxruntime_ep_samebits import native


@dataclass(frozen=True)
class Calls:
    op: str
    dtype: str
    device: str  # "CPU" or "GPU": what the session runs on.
    backend: str  # The name of the GPU or the instruction set that computed the op.
    kind: str  # "gpu", "cpu", or "reference" for work on shapes that became part of a plan.
    count: int


@contextlib.contextmanager
def record() -> Iterator[list[Calls]]:
    """Counts the ops of all sessions. The list is filled when the block ends."""
    calls: list[Calls] = []
    native.call("count_calls", 1)
    try:
        yield calls
    finally:
        for op, dtype, device, backend, kind, count in native.call("count_calls", 0):
            calls.append(Calls(op, dtype, device, backend, kind, int(count)))


def plan_count() -> int:
    """How many plans have been made in this process. It should stop rising in a steady workload."""
    return int(native.call("plan_count")[0][0])
