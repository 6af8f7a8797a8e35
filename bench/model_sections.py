"""The sections of `make bench` that measure whole models."""

import functools
import tempfile
from collections.abc import Iterable

import workers
from comparing import Lines, Plan, beside_stock
from figures import Figure, Pairs, Target, alternate, geometric_mean

# For each workload, the steps in one timed burst, which lasts about half a second.
WORKLOAD_STEPS = {"mlp": 200, "mlp_cubic": 200, "cnn": 7, "transformer": 7, "dcgan": 2, "lstm": 2}
EVERYDAY_STEPS = {"adam_mlp": 100, "pooled_cnn": 10, "stacked_lstm": 7, "attention_classifier": 10}
MODELS = {
    "ResNet50, batch 1": ("inference", "ResNet50", 1),
    "ResNet50, batch 32": ("inference", "ResNet50", 32),
    "MobileNetV2 training": ("training_step", "MobileNetV2", 8),
}
TRAINING_STEPS = WORKLOAD_STEPS | EVERYDAY_STEPS
# These two call TensorFlow themselves.
NOT_ON_JAX = ("mlp_cubic", "dcgan")
# The models whose outputs are compared with float64's.
JUDGED = (*TRAINING_STEPS, "ResNet50", "MobileNetV2")


def _training_steps(plan: Plan, names: Iterable[str]) -> Lines:
    yield "A training step on /CPU:0: time relative to the faster of stock and stock with XLA"
    figures, peers = [], []
    with (
        workers.start(workers.OURS) as ours,
        workers.start(workers.STOCK) as stock,
        workers.start(workers.JAX) as jax,
    ):
        for name in plan.chosen(names):
            case = ("workload", name, TRAINING_STEPS[name], 1)
            baselines = {
                "stock": functools.partial(stock.seconds, *case, False),
                "XLA": functools.partial(stock.seconds, *case, True),
            }
            faster = min(baselines, key=lambda side: min(baselines[side](), baselines[side]()))
            times = alternate(plan.pairs, functools.partial(ours.seconds, *case), baselines[faster])
            target = Target("at most", 1)
            figures.append(Figure.of(name, times.ratios(), target, times.describe(faster)))
            yield figures[-1]
            if name not in NOT_ON_JAX:
                on_jax = functools.partial(jax.seconds, *case)
                times = alternate(plan.few_pairs + 1, on_jax, baselines[faster])
                peers.append(Figure.of(name, times.ratios(), None, times.describe(faster)))
    if not plan.only:
        yield geometric_mean(figures, Target("at most", 0.75))
    yield "The same Keras model on JAX, relative to the same baseline"
    yield from peers


def steps(plan: Plan) -> Lines:
    yield from _training_steps(plan, TRAINING_STEPS)


def everyday(plan: Plan) -> Lines:
    yield from _training_steps(plan, EVERYDAY_STEPS)


def models(plan: Plan) -> Lines:
    yield "Large models on /CPU:0, at 224 x 224: time relative to stock"
    with beside_stock(plan.pairs) as compare:
        for name in plan.chosen(MODELS):
            times = compare(*MODELS[name])
            yield Figure.of(name, times.ratios(), Target("at most", 1.15), times.describe("stock"))


def errors(plan: Plan) -> Lines:
    sides = {"samebits": workers.OURS, "stock": workers.STOCK, "JAX": workers.JAX}
    with tempfile.TemporaryDirectory() as folder:
        with workers.start(workers.STOCK) as stock:
            for name in plan.chosen(JUDGED):
                stock.call("accuracy.save_reference", name, folder)
        for side, settings in sides.items():
            yield f"{side}: the relative error of a model's outputs against float64, times 10^7"
            with workers.start(settings) as worker:
                for name in plan.chosen(JUDGED):
                    if side != "JAX" or name not in NOT_ON_JAX:
                        yield Figure.of(name, [1e7 * worker.call("accuracy.error", name, folder)])


def decoding(plan: Plan) -> Lines:
    yield "distilgpt2 writing 28 tokens on /CPU:0: time relative to stock"
    for dtype in plan.chosen(["float32", "bfloat16", "float16", "int8"]):
        # New workers for each type, so that few models are in memory at once.
        with beside_stock(plan.few_pairs + 1, **workers.WITH_KERAS_HUB) as compare:
            times = compare("decoder", dtype)
        yield Figure.of(dtype, times.ratios(), Target("at most", 1), times.describe("stock"))


def lengths(plan: Plan) -> Lines:
    yield "Training on 500 lengths on /CPU:0: the time of a token relative to that on one length"
    with workers.start(workers.OURS) as worker:
        for name in plan.chosen(["attention", "convolution", "lstm"]):
            cycle, one = (
                functools.partial(worker.call, f"lengths.token_seconds_{way}", name)
                for way in ("in_cycle", "on_one_length")
            )
            first = Pairs([cycle()], [one()])
            later = alternate(plan.few_pairs + 1, cycle, one)
            detail = later.describe("one length", "us", 1e6)
            yield Figure.of(name, later.ratios(), Target("at most", 1.3), detail)
            yield Figure.of(f"{name}, at first sight", first.ratios(), Target("at most", 1.3))
