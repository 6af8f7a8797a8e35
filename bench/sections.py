"""The sections of `make bench`: what each one measures, and its targets.

A section is a function that yields headings, each followed by its figures. *Stock* is TensorFlow
without samebits. Those on whole models are in model_sections.py.
"""

import functools
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import kernels
import model_sections
import onnx_section
import workers
from comparing import Lines, Plan, ask_new_worker, beside_stock
from figures import Figure, Pairs, Target, alternate, geometric_mean, lowest
from model_sections import WORKLOAD_STEPS

FUNCTIONS = (
    *("exp", "log", "tanh", "sigmoid", "softmax"),
    *("sum of axis 0", "sum of axis 1", "sum of all", "normal draws"),
)
MEMORY_CASES = ("sparse_gradient", "unrolled_lstm", "500_lengths")  # In bench/memory_cases.py.
# The number of steps of each run in bench/endurance.py.
LONG_RUNS = {"fitting": 20000, "eager_steps": 20000, "training_shapes": 2000, "eager_shapes": 2000}


def gemm(plan: Plan) -> Lines:
    def time_family(family: str) -> tuple[str, dict[str, Pairs]]:
        baseline = f"--baseline={kernels.openblas()}"
        return kernels.time_kernels(plan.program, family, plan.pairs, "--device=cpu", baseline)

    title, shapes = time_family("gemm")
    yield f"{title}, and tf.matmul beside stock's: the lower of the two speed ratios"
    least_speed = Target("at least", 0.9)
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
    yield geometric_mean(figures)
    yield lowest("worst shape", figures, least_speed)

    yield "CPU GEMM: the speed of two threads relative to one"
    for name, times in time_family("two-threads")[1].items():
        yield Figure.of(name, times.speed_ratios(), Target("at least", 1.7), times.describe("one"))
    yield "CPU GEMM: the time for factors near 2^-50, which need flushes, relative to ordinary ones"
    for name, times in time_family("flushing")[1].items():
        yield Figure.of(name, times.ratios(), Target("at most", 4), times.describe("ordinary"))


def functions(plan: Plan) -> Lines:
    yield "Functions of 1024 x 1024 elements on /CPU:0: speed relative to stock"
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(FUNCTIONS):
            target = Target("at least", 1 if name == "softmax" else 0.8)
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


def _probes(plan: Plan, request: str) -> Lines:
    with workers.start(workers.STOCK) as worker:
        names = worker.ask(request)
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


def probes(plan: Plan) -> Lines:
    yield "Single ops and layers at unusual shapes on /CPU:0: time relative to stock"
    yield from _probes(plan, "probe_names")


def family_probes(plan: Plan) -> Lines:
    yield "Ops and layers of the other families on /CPU:0: time relative to stock"
    yield from _probes(plan, "family_probe_names")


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
    for name in plan.chosen([*WORKLOAD_STEPS, *MEMORY_CASES]):
        request = ("peak_bytes", name, max(5, WORKLOAD_STEPS.get(name, 0)))
        # Nothing is timed, so both sides run at once.
        with ThreadPoolExecutor(2) as pool:
            sides = [workers.OURS, workers.STOCK] * plan.few_pairs
            runs = [pool.submit(ask_new_worker, settings, *request) for settings in sides]
            sizes = [run.result() for run in runs]
        peaks = Pairs(sizes[::2], sizes[1::2])
        detail = peaks.describe("stock", "MiB", 2**-20)
        yield Figure.of(name, peaks.ratios(), Target("at most", 1.1), detail)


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
                sizes = worker.call("endurance.memory_by_quarter", name, LONG_RUNS[name])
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
                delays = [worker.call("endurance.seconds_to_stop", name, 3) for _ in range(5)]
                yield Figure.of(f"{name}, {side}", [max(delays)], Target("under", 2))


SECTIONS: dict[str, Callable[[Plan], Lines]] = {
    section.__name__: section
    for section in (
        model_sections.steps,
        model_sections.everyday,
        model_sections.models,
        model_sections.errors,
        model_sections.decoding,
        model_sections.lengths,
        onnx_section.onnx,
        gemm,
        functions,
        linear_systems,
        families,
        probes,
        family_probes,
        opencl,
        launches,
        resources,
        receipts,
        long_runs,
        interrupts,
    )
}
# The section `everyday` is a part of `steps`.
DEFAULT_SECTIONS = [name for name in SECTIONS if name != "everyday"]
