"""Replacements for the methods by which TensorFlow's strategies combine their replicas.

patches.py applies them while TensorFlow is imported, so each imports what it needs when it runs.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from samebits.messages import leave_contract, tell_once

if TYPE_CHECKING:
    from samebits.distribution.replicas import Copies, Replicas

Function = Callable[..., Any]


def _host_of(device: str) -> str:
    from tensorflow.python.distribute import device_util

    return str(device_util.canonicalize(device_util.get_host_for_device(device)))


def _mirrored(results: Sequence["Copies"]) -> list[Any]:
    from tensorflow.python.distribute import distribute_utils, values

    return [distribute_utils.regroup(tuple(copies), values.Mirrored) for copies in results]


def _replicas_of(collective: Any, options: Any) -> "Replicas":
    from samebits.distribution.replicas import Replicas, Workers

    options = collective._options.merge(options)
    [launcher] = collective._launchers
    workers = Workers(launcher, options) if launcher._group_size > 1 else None
    return Replicas(collective._devices, workers, options.bytes_per_pack)


def with_one_launcher(initialise: Function) -> Function:
    """A CollectiveAllReduce talks to other workers from its host alone."""

    def replacement(
        self: Any,
        devices: Sequence[str],
        group_size: int,
        options: Any,
        collective_keys: Any = None,
        canonicalize_devices: bool = True,
    ) -> None:
        from tensorflow.python.distribute import device_util

        workers, rest = divmod(group_size, len(devices))
        if rest:
            raise ValueError("group_size must be divisible by the number of devices.")
        # Only NCCL needs a GPU, and the others mean the same here.
        options = options.merge(type(options)(implementation="RING"))
        host = _host_of(devices[0])
        initialise(self, [host], workers, options, collective_keys, canonicalize_devices)
        name = device_util.canonicalize_without_job_and_task
        self._devices = tuple(
            map(device_util.canonicalize if canonicalize_devices else name, devices)
        )
        self._group_size = group_size

    return replacement


def collective_reduce(original: Function) -> Function:
    def replacement(self: Any, operation: Any, values: Sequence[Any], options: Any) -> list[Any]:
        with self._lock:
            replicas = _replicas_of(self, options)
            return _mirrored(replicas.reduce(operation, [value.values for value in values]))

    return replacement


def collective_gather(original: Function) -> Function:
    def replacement(self: Any, values: Sequence[Any], axis: int, options: Any) -> list[Any]:
        import tensorflow as tf

        def gather() -> list["Copies"]:
            with self._lock:
                return [_replicas_of(self, options).gather(value.values, axis) for value in values]

        # TensorFlow's collective gather is for graphs only.
        needs_graph = tf.executing_eagerly() and self._group_size > len(self._devices)
        return _mirrored(tf.function(gather, autograph=False)() if needs_graph else gather())

    return replacement


def local_reduce(original: Function) -> Function:
    """For NcclAllReduce, and HierarchicalCopyAllReduce, whose tree depends on the packing."""

    def replacement(self: Any, operation: Any, values: Sequence[Any]) -> list[Any]:
        from samebits.distribution.replicas import Replicas

        replicas = Replicas(values[0]._devices)
        return _mirrored(replicas.reduce(operation, [value.values for value in values]))

    return replacement


def reduce_within_replica(original: Function) -> Function:
    """Several replicas of one worker meet first. A lone one needs no `merge_call`."""

    def replacement(self: Any, operation: Any, value: Any, options: Any = None) -> Any:
        import tensorflow as tf

        if len(self.worker_devices) > 1 or tf.executing_eagerly():
            merging = tf.distribute.StrategyExtended._replica_ctx_all_reduce
            return merging(self, operation, value, options)
        replicas = _replicas_of(self._cross_device_ops, options)
        results = replicas.reduce(operation, [[each] for each in tf.nest.flatten(value)])
        return tf.nest.pack_sequence_as(value, [copies[0] for copies in results])

    return replacement


def broadcasting_from_host(initial_value: Function) -> Function:
    def replacement(self: Any, replica_id: int, device: str, *others: Any, **keywords: Any) -> Any:
        if replica_id == 0 and self._num_workers > 1:
            device = _host_of(device)
        return initial_value(self, replica_id, device, *others, **keywords)

    return replacement


def as_many_devices_as_the_others(local_devices: Function) -> Function:
    """TensorFlow takes every worker to have as many devices as itself, and hangs otherwise."""

    def replacement(self: Any, cluster_resolver: Any, worker_device: str) -> tuple[Any, str]:
        import tensorflow as tf
        from tensorflow.python.ops import collective_ops

        devices, device_type = local_devices(self, cluster_resolver, worker_device)
        if self._num_workers == 1 or not tf.executing_eagerly():
            return devices, device_type
        # Far from the keys that a strategy counts up from its base.
        key = 2**30 + self._collective_key_base
        with tf.device(_host_of(worker_device)):
            own = tf.constant([len(devices)])
            fewest = int(min(collective_ops.all_gather_v2(own, self._num_workers, key, key)))
        if fewest < len(devices):
            tell_once(
                f"note: this worker uses {fewest} of its {len(devices)} devices, "
                "since every worker must have as many replicas as the others"
            )
        return devices[:fewest], device_type

    return replacement


def warning_of_asynchrony(initialise: Function) -> Function:
    def replacement(*arguments: Any, **keywords: Any) -> None:
        leave_contract("ParameterServerStrategy applies updates in the order that they arrive")
        initialise(*arguments, **keywords)

    return replacement
