"""Replacements that let Keras 3's `fit` run on several workers, and on uneven shares of a batch."""

from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def building_from_one_replica(build: Function) -> Function:
    """Keras averages the replicas' batches, though it needs only their shapes."""

    def replacement(self: Any, iterator: Any = None, data_batch: Any = None) -> None:
        if self._distribute_strategy is not None and iterator is not None:
            for *_, batches in iterator:
                data_batch = self.distribute_strategy.experimental_local_results(next(batches))[0]
                break
        build(self, data_batch=data_batch)

    return replacement


def averaging_over_workers(reduce: Function) -> Function:
    """Keras would average each metric along an axis that a scalar lacks."""

    def replacement(values: Any, strategy: Any, reduction: str) -> Any:
        import tensorflow as tf

        if reduction not in ("auto", "mean") or not strategy.extended._in_multi_worker_mode():
            return reduce(values, strategy, reduction)
        return tf.nest.map_structure(lambda each: strategy.reduce("MEAN", each, None), values)

    return replacement
