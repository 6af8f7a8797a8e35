"""The table of all changes to TensorFlow, Keras, tf-keras and TensorFlow Probability.

A change belongs here only if no public hook of the library can do the same job. To make one, add a
row to `Patch`, and pass that row to a function of `applying.py`. The wrappers of the rows that
apply at start-up are listed in `samebits/tensorflow/wrappers.py`.
"""

import enum
from dataclasses import dataclass
from typing import NamedTuple

# Importing one of these packages imports every module of it that the table names. So a module that
# is absent after its package was imported has moved or gone.
LIBRARIES = ("tensorflow", "keras", "tf_keras", "tensorflow_probability")


class When(enum.Enum):
    """The condition under which a row is applied."""

    # These two are applied before TensorFlow's `__init__.py` runs, which calls their targets.
    BEFORE_IMPORT = enum.auto()
    BEFORE_IMPORT_ON_LINUX = enum.auto()
    # The plug-in has started.
    ALWAYS = enum.auto()
    # The plug-in has started, and the script has no Ctrl-C handler of its own.
    DEFAULT_CTRL_C = enum.auto()
    # The plug-in has started, and the device type GPU is its own, as in every build but ROCm's.
    OWN_GPU = enum.auto()
    # `samebits run` or `compare` watches the script, or a receipt is written.
    AUDIT = enum.auto()
    # The script uses `samebits.resume`.
    RESUME = enum.auto()


class Kind(enum.Enum):
    """What a row does to its targets."""

    # Wraps a function of a module or class, for the whole process.
    WRAP = enum.auto()
    # Wraps a method in whichever base class defines it, as Keras picks those by its back end.
    WRAP_INHERITED = enum.auto()
    # Sets an attribute, or overrides a method, on single objects of a class.
    PER_OBJECT = enum.auto()


class Target(NamedTuple):
    module: str
    path: str  # A function's name, or CLASS.ATTRIBUTE.

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def attribute(self) -> str:
        return self.path.rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.module}.{self.path}"


@dataclass(frozen=True)
class Row:
    when: When
    targets: tuple[Target, ...]
    reason: str  # Why the library cannot be left as it is.
    risk: str  # What may go wrong without the change. Messages put it after the word "so".
    kind: Kind = Kind.WRAP
    # A variable in the library. A release that sets it to false does not need the row.
    needed_if: Target | None = None


def _in(module: str, *paths: str) -> tuple[Target, ...]:
    return tuple(Target(module, path) for path in paths)


def _tf(module: str, *paths: str) -> tuple[Target, ...]:
    return _in(f"tensorflow.python.{module}", *paths)


def _keras(module: str, *paths: str) -> tuple[Target, ...]:
    return _in(f"keras.src.{module}", *paths)


def _tf_keras(module: str, *paths: str) -> tuple[Target, ...]:
    return _in(f"tf_keras.src.{module}", *paths)


_FUNCTION = "eager.polymorphic_function.polymorphic_function"
_TRACING = "eager.polymorphic_function.tracing_compilation"
_CROSS_DEVICE = "distribute.cross_device_ops"
_COLLECTIVE = "distribute.collective_all_reduce_strategy"
_TRAINER = "backend.tensorflow.trainer"
_LOADERS = ("load_op_library", "load_library", "load_pluggable_device_library")
_STEP_KINDS = ("train", "test", "predict")
_STEP_FUNCTION_MAKERS = tuple(f"Model.make_{kind}_function" for kind in _STEP_KINDS)

# Maps a module and a class's present name to the class's name in older supported releases.
OLDER_CLASS_NAMES = {(f"keras.src.{_TRAINER}", "Trainer"): "TensorFlowTrainer"}

# The risks that several rows share.
_XLA_RUNS = "jit_compile=True may bypass the contract"
_XLA_COMPILE_FAILS = "tf.xla.experimental.compile may fail"
_COMPILER_IR_FAILS = "experimental_get_compiler_ir may fail"
_SAVED_WITHOUT_XLA = "a function that asks for XLA may be saved without asking"
_PIPELINE_VARIES = "a seeded input pipeline may not repeat"
_STRATEGY_FAILS = "a distribution strategy may fail, or add in another order"
_FIT_FAILS_ON_WORKERS = "`fit` may fail on several workers"
_OTHER_NUMBERS = "a resumed run may draw other random numbers"
_MEMORY_FILLS = "eager random ops may fill memory"
_STEPS_SLOWER = "each step may take a little longer"
_FAULT_UNNOTICED = "a bad index on the GPU may go unnoticed"
_TAKEN_FOR_CUDA = "DLPack may take the GPU's memory for CUDA's"
_FIT_UNKNOWN = "ResumeCallback may refuse to run"
_PLACE_LOST = "a resumed `fit` may go on from another place"
_NO_ORIGINS = "layers and lines cannot be named"
_INITIALISER_BLAMED = "an initialiser may be blamed though a load overwrote its values"
_FOLDED_UNSEEN = "an op on constants may go unseen"
_STEPS_MISSING = "steps may be missing"
# The audit's hooks on other libraries, such as NumPy, have these two risks as well.
CAUSE_MISSED = "a cause of irreproducibility may be missed"
WORK_UNNOTICED = "work in another process or runtime may go unnoticed"


@enum.unique
class Patch(enum.Enum):
    """The table of patches. If two rows that apply at start-up have the same target, the later
    row's wrapper goes around the earlier one's."""

    @property
    def row(self) -> Row:
        row: Row = self.value
        return row

    # Loading libraries.

    SKIP_METAL_PLUGIN = Row(
        When.BEFORE_IMPORT,
        _tf("framework.load_library", "load_library", "load_pluggable_device_library"),
        reason="TensorFlow loads all of tensorflow-plugins/, and tensorflow-metal fails to load.",
        risk="tensorflow-metal may load",
    )
    KEEP_SYMBOLS_PRIVATE = Row(
        When.BEFORE_IMPORT_ON_LINUX,
        _tf("pywrap_dlopen_global_flags", "set_dlopen_flags"),
        reason="TensorFlow exports a whole LLVM, to which PoCL and Mesa would bind as they load.",
        risk="an OpenCL driver may crash",
        # TensorFlow 2.22 lacks the module, and keeps its symbols private by itself.
        needed_if=Target("tensorflow.python.pywrap_tensorflow", "_use_dlopen_global_flags"),
    )
    EXPORT_SYMBOLS_ON_DEMAND = Row(
        When.BEFORE_IMPORT_ON_LINUX,
        _tf("framework.load_library", *_LOADERS),
        reason="A custom op may need the symbols that KEEP_SYMBOLS_PRIVATE hides.",
        risk="custom ops may not load",
    )
    SET_ASIDE_CUSTOM_GPU_KERNELS = Row(
        When.BEFORE_IMPORT,
        _tf("framework.load_library", *_LOADERS),
        reason="A library of custom ops may register CUDA kernels for the device type GPU.",
        risk="a custom op may fail on the GPU",
    )
    LIST_DEVICES_AGAIN = Row(
        When.ALWAYS,
        _tf("eager.context", "Context._physical_devices"),
        reason="With a tensorflow-plugins/ folder, devices are listed before the plug-in starts.",
        risk="/GPU:0 may be missing",
        kind=Kind.PER_OBJECT,
    )

    # Running without XLA, which would bypass the contract.

    IGNORE_JIT_COMPILE = Row(
        When.ALWAYS,
        _tf(_FUNCTION, "Function.__init__"),
        reason="A tf.function with jit_compile=True would run XLA's code instead of our kernels.",
        risk=_XLA_RUNS,
    )
    IGNORE_JIT_COMPILE_ON_LOAD = Row(
        When.ALWAYS,
        _tf("saved_model.function_deserialization", "load_function_def_library"),
        reason="The functions of a SavedModel may ask for XLA.",
        risk=_XLA_RUNS,
    )
    LEAVE_OPS_OUT_OF_XLA_CLUSTER = Row(
        When.ALWAYS,
        _tf("compiler.xla.xla", "XLACompileContext.AddOp"),
        reason="tf.xla.experimental.compile marks each of its ops for XLA.",
        risk=_XLA_COMPILE_FAILS,
    )
    PASS_XLA_CLUSTER_OUTPUT_THROUGH = Row(
        When.ALWAYS,
        _in("tensorflow.compiler.jit.ops.xla_ops", "xla_cluster_output"),
        reason="The op that ends an XLA cluster cannot run outside one.",
        risk=_XLA_COMPILE_FAILS,
    )
    SHOW_COMPILER_IR = Row(
        When.ALWAYS,
        _tf(_FUNCTION, "Function.experimental_get_compiler_ir"),
        reason="The method refuses a function whose jit_compile was turned off.",
        risk=_COMPILER_IR_FAILS,
    )
    MAKE_COMPILER_IR_FOR_CPU = Row(
        When.ALWAYS,
        _tf("eager.context", "Context.get_compiler_ir"),
        reason="XLA takes every GPU for CUDA's.",
        risk=_COMPILER_IR_FAILS,
    )
    KERAS_WITHOUT_XLA = Row(
        When.ALWAYS,
        _keras("models.model", "Model._resolve_auto_jit_compile")
        + _tf_keras("utils.tf_utils", "can_jit_compile"),
        reason="Keras turns XLA on by itself when it sees a GPU.",
        risk="Keras may ask for XLA",
    )

    # Saving a function so that stock TensorFlow still compiles it with XLA.

    NOTE_IGNORED_JIT_COMPILE = Row(
        When.ALWAYS,
        _tf(_FUNCTION, "Function._generate_tracing_options"),
        reason="Tracing sees a function's options, and not the function that asked for XLA.",
        risk=_SAVED_WITHOUT_XLA,
    )
    MARK_TRACES_THAT_ASKED_FOR_XLA = Row(
        When.ALWAYS,
        _tf(_TRACING, "_create_concrete_function"),
        reason="A traced graph must remember the request until it is saved.",
        risk=_SAVED_WITHOUT_XLA,
    )
    SAVE_JIT_COMPILE_IN_GRAPH = Row(
        When.ALWAYS,
        _tf("saved_model.save", "_build_meta_graph"),
        reason="Stock's CPU needs XLA for some saved ops, such as a grouped convolution.",
        risk=_SAVED_WITHOUT_XLA,
    )
    SAVE_JIT_COMPILE_IN_SIGNATURE = Row(
        When.ALWAYS,
        _tf("saved_model.function_serialization", "_serialize_function_spec"),
        reason="A SavedModel states jit_compile a second time, beside each function's signature.",
        risk=_SAVED_WITHOUT_XLA,
    )

    # Choosing the same ops on every device and platform.

    RECURRENT_LAYERS_WITHOUT_CUDNN = Row(
        When.ALWAYS,
        _keras("backend.tensorflow.rnn", "_is_gpu_available")
        + _tf_keras("layers.rnn.gru_lstm_utils", "is_cudnn_supported_inputs"),
        reason="LSTM and GRU layers take every GPU to have cuDNN.",
        risk="recurrent layers may ask for cuDNN",
    )
    CTC_WITHOUT_CUDNN = Row(
        When.ALWAYS,
        _tf("ops.ctc_ops", "_get_context_device_type"),
        reason="The CTC loss takes every GPU to have cuDNN.",
        risk="the CTC loss may ask for cuDNN",
    )
    CHANNELS_FIRST_AS_ON_CPU = Row(
        When.ALWAYS,
        _tf_keras("backend", "_has_nchw_support"),
        reason="tf-keras builds other ops for channels-first data when it sees a GPU.",
        risk="batch normalisation with channels first may give other bits on a GPU",
    )
    TRANSPOSED_CONVOLUTIONS_AS_ON_CPU = Row(
        When.ALWAYS,
        _in(
            "tensorflow_probability.python.experimental.nn.convolutional_transpose_layers",
            "_get_convolution_transpose_fn",
        ),
        reason="TensorFlow Probability chooses its algorithm by the current device.",
        risk="Probability's transposed convolutions may give other bits on a GPU",
    )
    SAME_OPTIMIZER_ON_A_MAC = Row(
        When.ALWAYS,
        _tf_keras("optimizers", "is_arm_mac"),
        reason='On Apple silicon, "adam" names a legacy optimizer that has another formula.',
        risk="a Mac may train with another optimizer",
    )

    # Input pipelines.

    SERIAL_MAP_AND_BATCH = Row(
        When.ALWAYS,
        _tf("ops.gen_experimental_dataset_ops", "map_and_batch_dataset"),
        reason="Parallel calls of the mapped function would race for random streams and variables.",
        risk=_PIPELINE_VARIES,
    )
    SERIAL_MAP_AND_INTERLEAVE = Row(
        When.ALWAYS,
        _tf(
            "ops.gen_dataset_ops",
            "parallel_map_dataset",
            "parallel_map_dataset_v2",
            "parallel_interleave_dataset_v4",
        ),
        reason="Parallel calls of the mapped function would race for random streams and variables.",
        risk=_PIPELINE_VARIES,
    )

    # Distribution strategies.

    LOCAL_REDUCE = Row(
        When.ALWAYS,
        _tf(_CROSS_DEVICE, "AllReduceCrossDeviceOps._do_batch_all_reduce"),
        reason="NCCL needs CUDA, and a hierarchical copy adds in an order of its own.",
        risk=_STRATEGY_FAILS,
    )
    ONE_LAUNCHER_PER_WORKER = Row(
        When.ALWAYS,
        _tf(_CROSS_DEVICE, "CollectiveAllReduce.__init__"),
        reason="A collective group has one type of device, so workers must talk from their CPUs.",
        risk=_STRATEGY_FAILS,
    )
    KEEP_REPLICA_DEVICES = Row(
        When.ALWAYS,
        _tf(_CROSS_DEVICE, "CollectiveAllReduce._devices", "CollectiveAllReduce._group_size"),
        reason="ONE_LAUNCHER_PER_WORKER gives the constructor only the CPU, not the replicas.",
        risk=_STRATEGY_FAILS,
        kind=Kind.PER_OBJECT,
    )
    COLLECTIVE_REDUCE = Row(
        When.ALWAYS,
        _tf(_CROSS_DEVICE, "CollectiveAllReduce._all_reduce_per_replica_values"),
        reason="A ring adds in an order that depends on how the replicas are spread over workers.",
        risk=_STRATEGY_FAILS,
    )
    COLLECTIVE_GATHER = Row(
        When.ALWAYS,
        _tf(_CROSS_DEVICE, "CollectiveAllReduce._batch_all_gather"),
        reason="TensorFlow's gather needs a launcher for each replica, and there is one a worker.",
        risk=_STRATEGY_FAILS,
    )
    REDUCE_WITHIN_REPLICA = Row(
        When.ALWAYS,
        _tf(_COLLECTIVE, "CollectiveAllReduceExtended._replica_ctx_all_reduce"),
        reason="An all-reduce that a replica calls would go straight to TensorFlow's ring.",
        risk=_STRATEGY_FAILS,
    )
    BROADCAST_FROM_HOST = Row(
        When.ALWAYS,
        _tf(_COLLECTIVE, "CollectiveAllReduceExtended._get_variable_creator_initial_value"),
        reason="Initial values are broadcast in a collective group, which has one type of device.",
        risk=_STRATEGY_FAILS,
    )
    EQUAL_DEVICE_COUNTS = Row(
        When.ALWAYS,
        _tf(_COLLECTIVE, "CollectiveAllReduceExtended._initialize_local_devices"),
        reason="TensorFlow hangs unless all workers have the same number of devices.",
        risk=_STRATEGY_FAILS,
    )
    WARN_OF_PARAMETER_SERVERS = Row(
        When.ALWAYS,
        _tf("distribute.parameter_server_strategy_v2", "ParameterServerStrategyV2.__init__"),
        reason="Parameter servers apply updates as they arrive, which is outside the contract.",
        risk=_STRATEGY_FAILS,
    )
    BUILD_FROM_ONE_REPLICA = Row(
        When.ALWAYS,
        _keras(_TRAINER, "Trainer._maybe_symbolic_build"),
        reason="Keras averages the replicas' batches to build a model, and their sizes may differ.",
        risk=_FIT_FAILS_ON_WORKERS,
    )
    AVERAGE_METRICS_OVER_WORKERS = Row(
        When.ALWAYS,
        _keras(_TRAINER, "reduce_per_replica"),
        reason="On several workers, Keras averages each metric along an axis that a scalar lacks.",
        risk=_FIT_FAILS_ON_WORKERS,
    )

    # Random streams.

    NUMBER_FUNCTIONS = Row(
        When.ALWAYS,
        _tf(_FUNCTION, "Function.__init__"),
        reason="A checkpoint must tell apart the streams of tf.functions that share a name.",
        risk=_OTHER_NUMBERS,
    )
    KEEP_NUMBER_IN_CACHE = Row(
        When.ALWAYS,
        _tf(_FUNCTION, "Function._function_cache"),
        reason="Its cache is the only part of a tf.function that tracing can see.",
        risk=_OTHER_NUMBERS,
        kind=Kind.PER_OBJECT,
    )
    NAME_TRACES = Row(
        When.ALWAYS,
        _tf(_TRACING, "_create_concrete_function"),
        reason="TensorFlow's name for a traced graph differs between processes.",
        risk=_OTHER_NUMBERS,
    )
    RESTART_STREAMS_AT_SET_SEED = Row(
        When.ALWAYS,
        _tf("eager.context", "Context._set_global_seed"),
        reason="Setting the seed restarts every stream, also those whose positions samebits holds.",
        risk=_OTHER_NUMBERS,
    )
    MARK_PER_CALL_SEEDS = Row(
        When.ALWAYS,
        _tf("framework.random_seed", "get_seed"),
        reason="STATELESS_EAGER_DRAWS must tell a seed made for one call from the user's.",
        risk=_MEMORY_FILLS,
    )
    STATELESS_EAGER_DRAWS = Row(
        When.ALWAYS,
        _tf(
            "ops.gen_random_ops",
            "random_uniform",
            "random_uniform_int",
            "random_standard_normal",
            "truncated_normal",
        ),
        reason="TensorFlow keeps a kernel for each seed, and gives each eager call a new seed.",
        risk=_MEMORY_FILLS,
    )

    # The fixed cost of a step.

    REMEMBER_TRACES = Row(
        When.ALWAYS,
        _tf(_TRACING, "call_function"),
        reason="Finding a tf.function's trace takes longer than running a small model's step.",
        risk=_STEPS_SLOWER,
    )
    UNPACK_PLAIN_BATCHES = Row(
        When.ALWAYS,
        _tf("data.ops.optional_ops", "_OptionalImpl.get_value"),
        reason="TensorFlow checks and rebuilds the structure of every batch in Python.",
        risk=_STEPS_SLOWER,
    )

    # Errors that a GPU raises late, when a result is read.

    READ_LOGS_FIRST = Row(
        When.ALWAYS,
        _keras("utils.python_utils", "pythonify_logs"),
        reason="Keras swallows every error while it reads a step's logs.",
        risk=_FAULT_UNNOTICED,
    )
    STOP_UPDATES_AT_A_FAULT = Row(
        When.ALWAYS,
        _keras(_TRAINER, "Trainer.fit", "Trainer.evaluate"),
        reason="Keras reads logs in another thread, and runs more steps before an error there.",
        risk=_FAULT_UNNOTICED,
    )
    READ_VARIABLE_BEFORE_REPR = Row(
        When.ALWAYS,
        _keras("backend.common.variables", "Variable.__repr__")
        + _tf("ops.resource_variable_ops", "BaseResourceVariable.__repr__"),
        reason="A variable's repr swallows every error while it reads the value.",
        risk=_FAULT_UNNOTICED,
    )

    # Ctrl-C.

    REPAIR_DISPATCH_CACHE = Row(
        When.ALWAYS,
        _in("tensorflow.core.function.polymorphism.type_dispatch", "TypeDispatchTable.dispatch"),
        reason="A Ctrl-C can leave half an entry in a tf.function's cache of traces.",
        risk="a tf.function may fail after Ctrl-C",
    )
    RAISE_LOST_INTERRUPTS = Row(
        When.DEFAULT_CTRL_C,
        _tf("pywrap_tfe", "TFE_Py_Execute", "TFE_Py_FastPathExecute")
        + _tf("client.pywrap_tf_session", "TF_SessionRun_wrapper")
        + _keras("utils.python_utils", "pythonify_logs"),
        reason="These calls can clear a KeyboardInterrupt, or turn it into another error.",
        risk="Ctrl-C may be lost",
    )

    # DLPack.

    EXPORT_A_HOST_COPY = Row(
        When.OWN_GPU,
        _tf("pywrap_tfe", "TFE_ToDlpackCapsule"),
        reason="No other library can read our GPU's memory.",
        risk=_TAKEN_FOR_CUDA,
    )
    NAME_THE_HOST_AS_DEVICE = Row(
        When.OWN_GPU,
        _tf("pywrap_tfe", "TFE_DlpackDevice"),
        reason="A tensor must name the device that its exported copy will be on.",
        risk=_TAKEN_FOR_CUDA,
    )
    REFUSE_CUDA_MEMORY = Row(
        When.OWN_GPU,
        _tf("pywrap_tfe", "TFE_FromDlpackCapsule"),
        reason="TensorFlow would give another library's CUDA memory to our GPU.",
        risk=_TAKEN_FOR_CUDA,
    )
    REFUSE_TO_SHARE_GPU_MEMORY = Row(
        When.OWN_GPU,
        _tf("framework.ops", "_EagerTensorBase.__dlpack__"),
        reason="copy=False forbids the copy by which a tensor leaves our GPU.",
        risk=_TAKEN_FOR_CUDA,
    )

    # Resume.

    # This row applies from the start, because `model.fit(callbacks=make_callbacks())` looks up
    # `fit` before `make_callbacks` can import samebits.resume.
    RECORD_FIT_ARGUMENTS = Row(
        When.ALWAYS,
        _keras(_TRAINER, "Trainer.fit"),
        reason="Keras does not show a callback the arguments of `fit`, such as `initial_epoch`.",
        risk=_FIT_UNKNOWN,
    )
    RECORD_FIT_ITERATOR = Row(
        When.RESUME,
        _keras(_TRAINER, "TFEpochIterator.__init__"),
        reason="Keras does not show a callback the data that `fit` goes through.",
        risk=_FIT_UNKNOWN,
    )
    RECORD_FIT_CALLBACKS = Row(
        When.RESUME,
        _keras("callbacks.callback_list", "CallbackList.on_train_begin"),
        reason="Keras does not show a callback the other callbacks, whose state must be saved too.",
        risk=_FIT_UNKNOWN,
    )
    FOLLOW_FIT_STEPS = Row(
        When.RESUME,
        _keras(_TRAINER, "TFEpochIterator._enumerate_iterator"),
        reason="A resumed `fit` must enter an epoch in its middle.",
        risk=_PLACE_LOST,
        kind=Kind.PER_OBJECT,
    )
    START_AT_SAVED_EPOCH = Row(
        When.RESUME,
        _keras(_TRAINER, "Trainer._initial_epoch"),
        reason="A callback has no public way to choose the first epoch.",
        risk=_PLACE_LOST,
        kind=Kind.PER_OBJECT,
    )
    KEEP_LAST_BATCH = Row(
        When.RESUME,
        _tf("data.ops.iterator_ops", "OwnedIterator.get_next_as_optional")
        + _tf("distribute.input_lib", "DistributedIterator.get_next_as_optional"),
        reason="A save holds a digest of the last batch, and Keras shows a callback no batch.",
        risk="data that does not repeat may go unnoticed",
        kind=Kind.PER_OBJECT,
    )
    LOGS_OF_AN_EMPTY_EPOCH = Row(
        When.RESUME,
        _keras(_TRAINER, "Trainer._get_metrics_result_or_logs"),
        reason="Keras takes the names of an epoch's logs from a step, and none may be left to run.",
        risk="the History of a resumed `fit` may lack an epoch",
        kind=Kind.PER_OBJECT,
    )
    RESTORE_OPTIMIZER_WHEN_BUILT = Row(
        When.RESUME,
        _keras("optimizers.base_optimizer", "BaseOptimizer.build"),
        reason="An optimizer makes most of its variables at its first step, after the restore.",
        risk="a resumed optimizer may lose its state",
        kind=Kind.PER_OBJECT,
    )
    RESTORE_EAGER_SEEDS = Row(
        When.RESUME,
        _tf("eager.context", "Context._seed", "Context._rng"),
        reason="tf.random.set_seed can only restart the sequence of seeds that eager ops take.",
        risk=_OTHER_NUMBERS,
        kind=Kind.PER_OBJECT,
    )

    # The audit: the layer and the line that each op comes from.

    WATCH_OPS = Row(
        When.AUDIT,
        _tf("pywrap_tfe", "TFE_Py_FastPathExecute", "TFE_Py_Execute", "TFE_Py_ExecuteCancelable")
        + _tf("framework.constant_op", "convert_to_eager_tensor")
        + _tf("client.session", "BaseSession._do_call"),
        reason="A kernel does not know which line of Python ran it.",
        risk=_NO_ORIGINS,
    )
    WATCH_GRAPH_NODES = Row(
        When.AUDIT,
        _tf("framework.ops", "Graph._create_op_helper"),
        reason="A node's layer and line are on the stack only while the node is made.",
        risk=_NO_ORIGINS,
    )
    WATCH_AUTOGRAPH = Row(
        When.AUDIT,
        _tf("autograph.impl.api", "_convert_actual"),
        reason="AutoGraph runs generated code, whose lines must be mapped back to the user's.",
        risk=_NO_ORIGINS,
    )
    WATCH_NEW_LAYERS = Row(
        When.AUDIT,
        _keras("layers.layer", "Layer.__init__") + _tf_keras("engine.base_layer", "Layer.__init__"),
        reason="A layer does not record the line that made it.",
        risk=_NO_ORIGINS,
    )

    # The audit: initial values that a load overwrites.

    WATCH_NEW_VARIABLES = Row(
        When.AUDIT,
        _tf("ops.resource_variable_ops", "ResourceVariable._init_from_args"),
        reason="The ops of an initialiser must be tied to the variable that they are for.",
        risk=_INITIALISER_BLAMED,
    )
    WATCH_LAYER_BUILDS = Row(
        When.AUDIT,
        _keras("layers.layer", "Layer.__call__") + _tf_keras("engine.base_layer", "Layer.__call__"),
        reason="A layer's first call may serve only to make its variables.",
        risk=_INITIALISER_BLAMED,
    )

    # The audit: causes that keep a script from repeating.

    WATCH_KERAS_SEEDS = Row(
        When.AUDIT,
        _keras("random.seed_generator", "draw_seed", "SeedGenerator.next"),
        reason="A seed that Keras took by chance matters only once something draws from it.",
        risk=CAUSE_MISSED,
    )
    WATCH_OP_SEEDS = Row(
        When.AUDIT,
        _tf("framework.random_seed", "get_seed"),
        reason="TensorFlow does not report a random op that has no seed.",
        risk=CAUSE_MISSED,
    )
    WATCH_GENERATOR_SEEDS = Row(
        When.AUDIT,
        _tf("ops.stateful_random_ops", "non_deterministic_ints"),
        reason="TensorFlow does not report a tf.random.Generator that has no seed.",
        risk=CAUSE_MISSED,
    )
    WATCH_UNORDERED_STAGES = Row(
        When.AUDIT,
        _tf(
            "ops.gen_dataset_ops",
            "parallel_map_dataset_v2",
            "parallel_interleave_dataset_v4",
            "parallel_batch_dataset",
        ),
        reason="A stage with deterministic=False yields its elements in any order.",
        risk=CAUSE_MISSED,
    )
    WATCH_DATASET_OPTIONS = Row(
        When.AUDIT,
        _tf("data.ops.dataset_ops", "DatasetV2.with_options"),
        reason="An option can set deterministic=False for a whole pipeline.",
        risk=CAUSE_MISSED,
    )
    WATCH_NORMALIZATION = Row(
        When.AUDIT,
        _keras("layers.preprocessing.normalization", "Normalization.adapt"),
        reason="The method may sum with NumPy, which runs no op that the audit could see.",
        risk=CAUSE_MISSED,
    )

    # The audit: work that would go unseen.

    WATCH_LITE_INTERPRETER = Row(
        When.AUDIT,
        _in("tensorflow.lite.python.interpreter", "Interpreter.invoke"),
        reason="The interpreter runs kernels of its own, which the audit cannot see.",
        risk=WORK_UNNOTICED,
    )
    NO_CONSTANT_FOLDING = Row(
        When.AUDIT,
        _tf("pywrap_tfe", "TFE_ContextOptionsSetConfig")
        + _tf("client.pywrap_tf_session", "TF_NewSessionOptions"),
        reason="Folding runs kernels on a private device, and tf.config turns off only Grappler's.",
        risk=_FOLDED_UNSEEN,
    )

    # The audit: steps.

    WATCH_KERAS_STEPS = Row(
        When.AUDIT,
        _keras("models.model", *_STEP_FUNCTION_MAKERS),
        reason="A watched script passes no callback of ours to Keras's loops.",
        risk=_STEPS_MISSING,
        kind=Kind.WRAP_INHERITED,
    )
    WATCH_TF_KERAS_STEPS = Row(
        When.AUDIT,
        _tf_keras("engine.training", *_STEP_FUNCTION_MAKERS),
        reason="A watched script passes no callback of ours to tf-keras's loops.",
        risk=_STEPS_MISSING,
        kind=Kind.WRAP_INHERITED,
    )
    WATCH_FIT = Row(
        When.AUDIT,
        _keras("models.model", "Model.fit") + _tf_keras("engine.training", "Model.fit"),
        reason="The last step's weights must be read before the script changes them.",
        risk=_STEPS_MISSING,
        kind=Kind.WRAP_INHERITED,
    )
    WATCH_FUNCTION_CALLS = Row(
        When.AUDIT,
        _tf("eager.polymorphic_function.concrete_function", "ConcreteFunction._call_flat"),
        reason="In a custom loop, a step may be a call of a tf.function.",
        risk=_STEPS_MISSING,
    )
    WATCH_MODEL_CALLS = Row(
        When.AUDIT,
        _keras("layers.layer", "Layer.__call__"),
        reason="In a custom loop, a step may be an eager call of a model.",
        risk=_STEPS_MISSING,
    )
    WATCH_OPTIMIZER_UPDATES = Row(
        When.AUDIT,
        _keras("optimizers.base_optimizer", "BaseOptimizer.apply"),
        reason="In a custom loop, a step may be an eager update by an optimizer.",
        risk=_STEPS_MISSING,
    )
    RECORD_STEP_FUNCTION = Row(
        When.AUDIT,
        _keras("models.model", *(f"Model.{kind}_function" for kind in _STEP_KINDS))
        + _tf_keras("engine.training", *(f"Model.{kind}_function" for kind in _STEP_KINDS)),
        reason="A receipt needs each step's own outputs, which a callback gets late or not at all.",
        risk=_STEPS_MISSING,
        kind=Kind.PER_OBJECT,
    )
    RETURN_STEP_INPUTS = Row(
        When.AUDIT,
        _keras("models.model", *(f"Model.{kind}_step" for kind in _STEP_KINDS))
        + _tf_keras("engine.training", *(f"Model.{kind}_step" for kind in _STEP_KINDS)),
        reason="Keras takes each batch inside its step function, and a receipt digests the batch.",
        risk="a receipt may lack the inputs of its steps",
        kind=Kind.PER_OBJECT,
    )
