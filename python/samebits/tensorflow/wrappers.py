"""The wrapper of each row of samebits/patches/table.py that is applied at start-up."""

import functools
import sys
from typing import Any

from samebits.distribution import fitting, strategies
from samebits.patches import Function, Patch, Wrapper, Wrappers
from samebits.tensorflow import (
    datasets,
    dlpack,
    eager_random,
    fit_calls,
    interrupts,
    late_errors,
    libraries,
    repeated_calls,
    traces,
    xla,
)


def _returning(answer: object) -> Wrapper:
    """Make a wrapper whose function returns `answer` without calling the original."""
    return lambda original: lambda *arguments, **keywords: answer


def _as_on_the_cpu(choose: Function) -> Function:
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        with sys.modules["tensorflow"].device("/CPU:0"):
            return choose(*arguments, **keywords)

    return replacement


WRAPPERS: dict[Patch, Wrappers] = {
    Patch.SKIP_METAL_PLUGIN: libraries.skipping_metal,
    Patch.KEEP_SYMBOLS_PRIVATE: _returning(False),
    Patch.EXPORT_SYMBOLS_ON_DEMAND: libraries.exporting_symbols_on_demand,
    Patch.SET_ASIDE_CUSTOM_GPU_KERNELS: libraries.setting_gpu_kernels_aside,
    Patch.IGNORE_JIT_COMPILE: xla.ignoring_jit_compile,
    Patch.IGNORE_JIT_COMPILE_ON_LOAD: xla.ignoring_jit_compile_on_load,
    Patch.LEAVE_OPS_OUT_OF_XLA_CLUSTER: xla.leaving_out_of_cluster,
    Patch.PASS_XLA_CLUSTER_OUTPUT_THROUGH: xla.passing_through,
    Patch.SHOW_COMPILER_IR: xla.showing_compiler_ir,
    Patch.MAKE_COMPILER_IR_FOR_CPU: xla.compiling_for_cpu,
    Patch.KERAS_WITHOUT_XLA: _returning(False),
    Patch.NOTE_IGNORED_JIT_COMPILE: xla.noting_ignored_request,
    Patch.MARK_TRACES_THAT_ASKED_FOR_XLA: xla.marking_traces,
    Patch.SAVE_JIT_COMPILE_IN_GRAPH: xla.saving_request_in_graph,
    Patch.SAVE_JIT_COMPILE_IN_SIGNATURE: xla.saving_request_in_signature,
    Patch.RECURRENT_LAYERS_WITHOUT_CUDNN: _returning(False),
    Patch.CTC_WITHOUT_CUDNN: _returning("CPU"),
    Patch.CHANNELS_FIRST_AS_ON_CPU: _returning(False),
    Patch.TRANSPOSED_CONVOLUTIONS_AS_ON_CPU: _as_on_the_cpu,
    Patch.SAME_OPTIMIZER_ON_A_MAC: _returning(False),
    Patch.SERIAL_MAP_AND_BATCH: datasets.one_call_if_needed,
    Patch.SERIAL_MAP_AND_INTERLEAVE: {
        name: functools.partial(datasets.serial_if_needed, serial_name)
        for name, serial_name in datasets.SERIAL_OPS.items()
    },
    Patch.LOCAL_REDUCE: strategies.local_reduce,
    Patch.ONE_LAUNCHER_PER_WORKER: strategies.with_one_launcher,
    Patch.COLLECTIVE_REDUCE: strategies.collective_reduce,
    Patch.COLLECTIVE_GATHER: strategies.collective_gather,
    Patch.REDUCE_WITHIN_REPLICA: strategies.reduce_within_replica,
    Patch.BROADCAST_FROM_HOST: strategies.broadcasting_from_host,
    Patch.EQUAL_DEVICE_COUNTS: strategies.with_equal_device_counts,
    Patch.WARN_OF_PARAMETER_SERVERS: strategies.warning_of_asynchrony,
    Patch.BUILD_FROM_ONE_REPLICA: fitting.building_from_one_replica,
    Patch.AVERAGE_METRICS_OVER_WORKERS: fitting.averaging_over_workers,
    Patch.NUMBER_FUNCTIONS: traces.numbering_functions,
    Patch.NAME_TRACES: traces.naming_traces,
    Patch.RESTART_STREAMS_AT_SET_SEED: eager_random.restarting_streams,
    Patch.MARK_PER_CALL_SEEDS: eager_random.marking_per_call_seeds,
    Patch.STATELESS_EAGER_DRAWS: {
        name: functools.partial(eager_random.drawing_statelessly, stateless_op)
        for name, stateless_op in eager_random.STATELESS_OPS.items()
    },
    Patch.REMEMBER_TRACES: repeated_calls.remembering_traces,
    Patch.UNPACK_PLAIN_BATCHES: repeated_calls.unpacking_plain_batches,
    Patch.READ_LOGS_FIRST: late_errors.reading_logs_first,
    Patch.STOP_UPDATES_AT_A_FAULT: late_errors.stopping_at_a_fault,
    Patch.READ_VARIABLE_BEFORE_REPR: late_errors.raising_faults_first,
    Patch.REPAIR_DISPATCH_CACHE: interrupts.repairing_dispatch_cache,
    Patch.RAISE_LOST_INTERRUPTS: interrupts.raising_lost_interrupts,
    Patch.EXPORT_A_HOST_COPY: dlpack.exporting_a_host_copy,
    Patch.NAME_THE_HOST_AS_DEVICE: dlpack.naming_the_host,
    Patch.REFUSE_CUDA_MEMORY: dlpack.refusing_cuda_memory,
    Patch.REFUSE_TO_SHARE_GPU_MEMORY: dlpack.refusing_to_share,
    Patch.RECORD_FIT_ARGUMENTS: fit_calls.recording_arguments,
}
