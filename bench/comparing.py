"""What the sections of `make bench` share: the options, and ways to time two sides in turn."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import workers
from figures import Figure, Pairs, alternate

# What a section yields: headings, each followed by its figures.
Lines = Iterator[str | Figure]


@dataclass(frozen=True)
class Plan:
    """The options of `make bench`."""

    pairs: int  # How many times each side is sampled for one figure.
    program: Path  # samebits-conformance.
    gpu: str  # As SAMEBITS_GPU names it.
    only: str  # A workload, model or function is measured only if its name holds this text.

    @property
    def few_pairs(self) -> int:
        """A quarter as many pairs, for samples that take seconds each and vary little."""
        return -(-self.pairs // 4)

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.only in name]


@contextlib.contextmanager
def beside_stock(pairs: int, **settings: str) -> Iterator[Callable[..., Pairs]]:
    """Yield a function that times a case of bench/timed_cases.py with the plug-in and without."""
    with (
        workers.start(workers.OURS | settings) as ours,
        workers.start(workers.STOCK | settings) as stock,
    ):

        def compare(*case: object) -> Pairs:
            sides = [functools.partial(worker.seconds, *case) for worker in (ours, stock)]
            # Building a case is not timed, so both sides may do it at once.
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda side: side(), sides))
            return alternate(pairs, *sides)

        yield compare


def ask_new_worker(settings: Mapping[str, str], request: str, *arguments: object) -> float:
    with workers.start(settings) as worker:
        return float(worker.ask(request, *arguments))
