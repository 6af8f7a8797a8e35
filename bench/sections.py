"""The sections of `make bench`: what each one measures, and its targets.

A section is a function that yields headings, each followed by its figures. *Stock* is TensorFlow
without samebits.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import kernels
import workers
from figures import Figure, Pairs, Target, alternate, geometric_mean, lowest

# For each workload, the steps in one timed burst, which lasts about half a second.
WORKLOAD_STEPS = {"mlp": 200, "mlp_cubic": 200, "cnn": 7, "transformer": 7, "dcgan": 2, "lstm": 2}
EVERYDAY_STEPS = {"adam_mlp": 100, "pooled_cnn": 10, "stacked_lstm": 7, "attention_classifier": 10}
MODELS = {
    "ResNet50, batch 1": ("inference", "ResNet50", 1),
    "ResNet50, batch 32": ("inference", "ResNet50", 32),
    "MobileNetV2 training": ("training_step", "MobileNetV2", 8),
}
FUNCTIONS = (
    *("exp", "log", "tanh", "sigmoid", "softmax"),
    *("sum of axis 0", "sum of axis 1", "sum of all", "normal draws"),
)
# The number of steps of each run in bench/endurance.py.
LONG_RUNS = {"fitting": 20000, "eager_steps": 20000, "training_shapes": 2000, "eager_shapes": 2000}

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
def beside_stock(pairs: int) -> Iterator[Callable[..., Pairs]]:
    """Yield a function that times a case of bench/timed_cases.py with the plug-in and without."""
    with workers.start(workers.OURS) as ours, workers.start(workers.STOCK) as stock:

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


def steps(plan: Plan) -> Lines:
    yield "A training step on /CPU:0: time relative to stock TensorFlow with oneDNN"
    figures = []
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(WORKLOAD_STEPS):
            times = compare("workload", name, WORKLOAD_STEPS[name])
            target = Target("at most", 1)
            figures.append(Figure.of(name, times.ratios(), target, times.describe("stock")))
            yield figures[-1]
    if len(figures) == len(WORKLOAD_STEPS):
        yield geometric_mean(figures, Target("at most", 0.75))


def everyday(plan: Plan) -> Lines:
    yield "A training step on /CPU:0: time relative to the faster of stock and stock with XLA"
    figures = []
    with workers.start(workers.OURS) as ours, workers.start(workers.STOCK) as stock:
        for name in plan.chosen(EVERYDAY_STEPS):
            case = ("workload", name, EVERYDAY_STEPS[name], 1)
            baselines = {
                "stock": functools.partial(stock.seconds, *case, False),
                "XLA": functools.partial(stock.seconds, *case, True),
            }
            faster = min(baselines, key=lambda side: min(baselines[side](), baselines[side]()))
            times = alternate(plan.pairs, functools.partial(ours.seconds, *case), baselines[faster])
            figures.append(
                Figure.of(name, times.ratios(), Target("at most", 1), times.describe(faster))
            )
            yield figures[-1]
    if len(figures) == len(EVERYDAY_STEPS):
        yield geometric_mean(figures, Target("at most", 0.75))


def models(plan: Plan) -> Lines:
    yield "Large models on /CPU:0, at 224 x 224: time relative to stock"
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(MODELS):
            times = compare(*MODELS[name])
            yield Figure.of(name, times.ratios(), Target("at most", 1.15), times.describe("stock"))


def gemm(plan: Plan) -> Lines:
    def time_family(family: str) -> tuple[str, dict[str, Pairs]]:
        baseline = f"--baseline={kernels.openblas()}"
        return kernels.time_kernels(plan.program, family, plan.pairs, "--device=cpu", baseline)

    title, shapes = time_family("gemm")
    yield f"{title}, and tf.matmul beside stock's: the lower of the two speed ratios"
    least_speed = Target("at least", 0.5)
    figures = []
    with beside_stock(plan.pairs) as compare:
        for name, native in shapes.items():
            through_tensorflow = compare("matmul", *kernels.product_shape(name))
            both = [
                Figure.of("OpenBLAS", native.speed_ratios()),
                Figure.of("stock", through_tensorflow.speed_ratios()),
            ]
            detail = ", ".join(f"{side.median:.2f} of {side.name}" for side in both)
            figures.append(lowest(name, both, least_speed, detail))
            yield figures[-1]
    yield geometric_mean(figures, Target("at least", 0.9))
    yield lowest("worst shape", figures, least_speed)

    yield "CPU GEMM: the speed of two threads relative to one"
    for name, times in time_family("two-threads")[1].items():
        yield Figure.of(name, times.speed_ratios(), Target("at least", 1.7), times.describe("one"))
    yield "CPU GEMM: the time for factors near 2^-50, which need flushes, relative to ordinary ones"
    for name, times in time_family("flushing")[1].items():
        yield Figure.of(name, times.ratios(), Target("at most", 4), times.describe("ordinary"))


def functions(plan: Plan) -> Lines:
    yield "Functions of 1024 x 1024 elements on /CPU:0: speed relative to stock"
    target = Target("at least", 0.8)
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(FUNCTIONS):
            times = compare("function", name)
            yield Figure.of(name, times.speed_ratios(), target, times.describe("stock"))


def linear_systems(plan: Plan) -> Lines:
    yield "Inverses, and solves for 8 columns, on /CPU:0: time relative to stock"
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(["inv", "solve"]):
            for shape in ([64, 64], [256, 256], [1024, 1024], [4096, 4, 4]):
                times = compare("linear_system", name, *shape)
                label = f"{name}, {' x '.join(map(str, shape))}"
                yield Figure.of(
                    label, times.ratios(), Target("at most", 1), times.describe("stock")
                )


def families(plan: Plan) -> Lines:
    yield "Ops of audio, detection, speech and statistics on /CPU:0: time relative to stock"
    with workers.start(workers.STOCK) as worker:
        names = worker.ask("family_names")
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(names):
            for scale, label in (1, name), (10, f"{name}, ten times"):
                times = compare("family", name, scale)
                yield Figure.of(
                    label, times.ratios(), Target("at most", 2), times.describe("stock")
                )


def probes(plan: Plan) -> Lines:
    yield "Single ops and layers on /CPU:0: time relative to stock"
    with workers.start(workers.STOCK) as worker:
        names = worker.ask("probe_names")
    figures = []
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(names):
            times = compare("probe", name)
            figures.append(
                Figure.of(name, times.ratios(), Target("at most", 2), times.describe("stock"))
            )
            yield figures[-1]
    if len(figures) == len(names):
        yield geometric_mean(figures, Target("at most", 0.8))


def opencl(plan: Plan) -> Lines:
    target = Target("at least", 1)
    for family in ("gemm", "convolution"):
        title, shapes = kernels.time_kernels(
            plan.program, family, plan.pairs, f"--device={plan.gpu}"
        )
        yield f"{title}: relative speed of {family}"
        figures = [
            Figure.of(name, times.speed_ratios(), target, times.describe("CLBlast"))
            for name, times in shapes.items()
        ]
        yield from figures
        yield geometric_mean(figures, target)


def launches(plan: Plan) -> Lines:
    yield "GPU kernel launches and device copies in a training step"
    # Nothing is timed, so PoCL need not compile each program twice.
    settings = {**workers.OURS, "SAMEBITS_GPU": plan.gpu, "POCL_WORK_GROUP_SPECIALIZATION": "0"}
    targets = {"mlp": Target("at most", 35), "transformer": Target("at most", 180)}
    for name in plan.chosen(WORKLOAD_STEPS):
        yield Figure.of(name, [ask_new_worker(settings, "launches", name, 2)], targets.get(name))


def peak_memory(plan: Plan) -> Lines:
    yield "Peak resident memory of a short run on /CPU:0, relative to stock"
    for name in plan.chosen(WORKLOAD_STEPS):
        request = ("peak_bytes", name, max(5, WORKLOAD_STEPS[name]))
        # Nothing is timed, so both sides run at once.
        with ThreadPoolExecutor(2) as pool:
            sides = [workers.OURS, workers.STOCK] * plan.few_pairs
            runs = [pool.submit(ask_new_worker, settings, *request) for settings in sides]
            sizes = [run.result() for run in runs]
        peaks = Pairs(sizes[::2], sizes[1::2])
        detail = peaks.describe("stock", "MiB", 2**-20)
        yield Figure.of(name, peaks.ratios(), Target("at most", 1.2), detail)


def batch_scaling(plan: Plan) -> Lines:
    yield "A step on /CPU:0 with ten times the batch: time relative to the usual batch"
    with workers.start(workers.OURS) as worker:
        for name in plan.chosen(WORKLOAD_STEPS):
            count = WORKLOAD_STEPS[name]
            times = alternate(
                plan.few_pairs,
                functools.partial(worker.seconds, "workload", name, -(-count // 4), 10),
                functools.partial(worker.seconds, "workload", name, count),
            )
            yield Figure.of(name, times.ratios(), Target("at most", 11), times.describe("usual"))


def start_up(plan: Plan) -> Lines:
    yield "Seconds that the plug-in adds to the first step of mlp, with a warm cache"
    spans = {"from import": Pairs([], []), "step alone": Pairs([], [])}

    def first_step(settings: Mapping[str, str]) -> dict[str, float]:
        with workers.start(settings) as worker:
            return dict(worker.ask("first_step", "mlp"))

    first_step(workers.OURS)
    for _ in range(plan.pairs):
        ours, stock = first_step(workers.OURS), first_step(workers.STOCK)
        for name, times in spans.items():
            times.ours.append(ours[name])
            times.baseline.append(stock[name])
    for name, times in spans.items():
        yield Figure.of(
            name, times.differences(), Target("under", 0.5), times.describe("stock", "s", 1)
        )


def resources(plan: Plan) -> Lines:
    yield from peak_memory(plan)
    yield from batch_scaling(plan)
    yield from start_up(plan)


def receipts(plan: Plan) -> Lines:
    yield "A step on /CPU:0 with a receipt: time relative to one without"
    with workers.start(workers.OURS) as worker:
        sides = [
            functools.partial(worker.seconds, "receipt", "cnn", 10, on) for on in (True, False)
        ]
        times = alternate(3 * plan.pairs, *sides)
    yield Figure.of("cnn", times.ratios(), Target("under", 1.1), times.describe("without"))


def _both_devices(plan: Plan) -> dict[str, Mapping[str, str]]:
    gpu = {"SAMEBITS_GPU": plan.gpu, "POCL_WORK_GROUP_SPECIALIZATION": "0"}
    return {"CPU": workers.OURS, "GPU": workers.OURS | gpu}


def long_runs(plan: Plan) -> Lines:
    sides = {**_both_devices(plan), "stock": workers.STOCK}
    yield "Memory at the end of a long run, relative to its middle"
    for name in plan.chosen(LONG_RUNS):
        for side, settings in sides.items():
            with workers.start(settings) as worker:
                sizes = worker.ask("enduring", "memory_by_quarter", name, LONG_RUNS[name])
            target = None if side == "stock" else Target("at most", 1.05)
            for kind, quarters in sizes.items():
                if quarters:
                    detail = ", ".join(f"{size / 2**20:.1f}" for size in quarters) + " MiB"
                    ratio = quarters[3] / quarters[1]
                    yield Figure.of(f"{name}, {side} {kind}", [ratio], target, detail)


def interrupts(plan: Plan) -> Lines:
    yield "Seconds from Ctrl-C until training has stopped and the device is idle, at worst"
    for side, settings in _both_devices(plan).items():
        with workers.start(settings) as worker:
            for name in plan.chosen(WORKLOAD_STEPS):
                delays = [worker.ask("enduring", "seconds_to_stop", name, 3) for _ in range(5)]
                yield Figure.of(f"{name}, {side}", [max(delays)], Target("under", 2))


SECTIONS: dict[str, Callable[[Plan], Lines]] = {
    section.__name__: section
    for section in (
        steps,
        everyday,
        models,
        gemm,
        functions,
        linear_systems,
        families,
        probes,
        opencl,
        launches,
        resources,
        receipts,
        long_runs,
        interrupts,
    )
}
