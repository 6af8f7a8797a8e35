"""What would keep a script from repeating, however exact its ops are."""

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

from samebits import datasets
from samebits.audit.watching.origins import Function, Origins
from samebits.importing import after_import
from samebits.patches import replace

_RISK = "the audit may miss a cause of irreproducibility"
_SET_SEED = "call keras.utils.set_random_seed first"
_UNORDERED = "a dataset has deterministic=False, so its order may differ between runs"


class Causes:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins
        self._found: dict[tuple[str, str], str] = {}
        # Generators that no one has seeded, and how to tell whether they have been drawn from.
        self._unseeded: dict[str, Callable[[], bool]] = {}

    def _note(self, kind: str, detail: str) -> None:
        self._found.setdefault((kind, detail), self._origins.here().source)

    def _after(
        self, module: str, path: str, kind: str, detail: str, applies: Callable[..., bool]
    ) -> None:
        """`applies` gets the function's result, and then its arguments."""

        def make(original: Function) -> Function:
            def replacement(*arguments: Any, **keywords: Any) -> Any:
                result = original(*arguments, **keywords)
                if applies(result, *arguments, **keywords):
                    self._note(kind, detail)
                return result

            return replacement

        replace(module, path, make, _RISK)

    def _watch_generator(self, name: str, module: Any, state: Callable[[], object]) -> None:
        first, seed = pickle.dumps(state()), module.seed
        self._unseeded[name] = lambda: pickle.dumps(state()) != first

        def seeding(*arguments: Any, **keywords: Any) -> None:
            if any(value is not None for value in (*arguments, *keywords.values())):
                self._unseeded.pop(name, None)
            seed(*arguments, **keywords)

        module.seed = seeding

    def install(self) -> None:
        self._watch_generator("Python's random, which seeds Keras,", random, random.getstate)
        after_import(
            "numpy.random", lambda m: self._watch_generator("numpy.random", m, m.get_state)
        )
        self._after(
            "numpy.random",
            "default_rng",
            "no seed",
            "numpy.random.default_rng() has no seed; give it one",
            lambda _, seed=None: seed is None and _is_called_by_user(self._origins),
        )
        self._after(
            "tensorflow.python.framework.random_seed",
            "get_seed",
            "no seed",
            f"a random op or a shuffle has no seed; {_SET_SEED}",
            lambda seeds, *_, **__: seeds[0] is None,
        )
        self._after(
            "tensorflow.python.ops.stateful_random_ops",
            "non_deterministic_ints",
            "no seed",
            "a tf.random.Generator has no seed; make it with from_seed",
            lambda *_, **__: True,
        )
        for op in ("map_dataset_v2", "interleave_dataset_v4", "batch_dataset"):
            self._after(
                datasets.MODULE,
                f"parallel_{op}",
                "dataset order",
                _UNORDERED,
                lambda *_, **keywords: keywords.get("deterministic") == "false",
            )
        self._after(
            "tensorflow.python.data.ops.dataset_ops",
            "DatasetV2.with_options",
            "dataset order",
            _UNORDERED,
            lambda _, dataset, options, name=None: options.deterministic is False,
        )
        self._after(
            "keras.src.layers.preprocessing.normalization",
            "Normalization.adapt",
            "NumPy",
            "Normalization.adapt may sum with NumPy, whose bits vary by machine; save the layer",
            lambda *_, **__: True,
        )

    def found(self) -> list[dict[str, str]]:
        drawn = [name for name, was_drawn_from in self._unseeded.items() if was_drawn_from()]
        causes = {("no seed", f"{name} was used without a seed; {_SET_SEED}"): "" for name in drawn}
        return [
            {"kind": kind, "detail": detail, "source": source}
            for (kind, detail), source in (causes | self._found).items()
        ]


def _is_called_by_user(origins: Origins) -> bool:
    """Whether the hooked function's caller is the innermost line of the user's."""
    caller = sys._getframe(3)
    return origins.here().source == f"{caller.f_code.co_filename}:{caller.f_lineno}"
