"""ONNX's own tests of single nodes."""

import collections
import re

import numpy as np
import onnx
import pytest

import node_cases
import sessions
from node_departures import DEPARTURES
from onnxruntime_ep_samebits import placement

SHARDS = 16
# One for each way in which a node reaches a GPU: in a region, alone, in a body, and not at all.
FEW = [
    "matmul_2d",
    "lstm_defaults",
    "loop11",
    "nonzero_example",
    "reduce_log_sum_exp_keepdims_example",
]


def test_most_pass_and_each_other_is_refused_or_listed():
    names = collections.defaultdict(set)
    for name, case in node_cases.cases().items():
        names[node_cases.outcome(case, "cpu")[0]].add(name.removeprefix("test_"))
    everything = set().union(*names.values())
    listed = [{name for name in everything if re.match(each, name)} for each in DEPARTURES]
    assert all(listed)
    assert names["differs"] == set().union(*listed) - names["unloadable"]
    assert len(names["passes"]) >= 1695


def assert_equal_bits(cases):
    for case in cases:
        _, on_cpu = node_cases.outcome(case, "cpu")
        if on_cpu is not None:
            _, on_gpu = node_cases.outcome(case, "gpu")
            assert sessions.digest(on_gpu) == sessions.digest(on_cpu), case.name


def test_a_few_give_the_same_bits_on_the_gpu():
    with placement.record() as calls:
        assert_equal_bits(node_cases.cases()[f"test_{name}"] for name in FEW)
    kinds = {each.op: each.kind for each in calls if each.device == "GPU"}
    assert [kinds[op] for op in ("MatMul", "LSTM", "Add")] == ["gpu"] * 3
    assert [kinds[op] for op in ("NonZero", "ReduceLogSumExp")] == [
        "cpu"
    ] * 2  # That one is float64.


@pytest.mark.onnx
@pytest.mark.parametrize("shard", range(SHARDS))
def test_all_give_the_same_bits_on_the_gpu(shard):
    assert_equal_bits(list(node_cases.cases().values())[shard::SHARDS])


def test_no_bit_changes_without_fusion(monkeypatch):
    cases = [case for name, case in node_cases.cases().items() if "expanded" in name][::5]
    fused = [node_cases.outcome(case, "cpu")[1] or [] for case in cases]
    monkeypatch.setenv("SAMEBITS_FUSION", "0")
    plans = placement.plan_count()
    for case, expected in zip(cases, fused, strict=True):
        results = node_cases.outcome(case, "cpu")[1] or []
        assert sessions.digest(results) == sessions.digest(expected), case.name
    assert placement.plan_count() == plans


def damaged(array, random):
    """The array with another shape, or with other whole numbers."""
    if (
        array.dtype.kind == "i"
        and array.dtype.itemsize >= 4
        and array.size
        and random.random() < 0.5
    ):
        changed = array.copy()
        # A size of 2^31 would be valid, and fill the memory.
        extremes = [np.iinfo(array.dtype).min, *[2**62, 2**63 - 1] * (array.dtype.itemsize == 8)]
        changed.flat[random.integers(array.size)] = random.choice(
            [-9, -2, -1, 0, 1, 3, 50, *extremes]
        )
        return changed
    shape = list(array.shape)
    place = int(random.integers(len(shape) + 1))
    change = random.integers(3)
    shape[place : place + (change > 0)] = [int(random.integers(6))] if change < 2 else []
    return np.resize(array, shape)


def open_to_any_shape(case):
    model = onnx.load_from_string(case.model)
    for value in [*model.graph.input, *model.graph.output]:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    try:
        return sessions.ours(model)
    except Exception:
        return None


@pytest.mark.parametrize("rounds", [4, pytest.param(150, marks=pytest.mark.onnx)])
def test_a_wrong_input_gives_a_result_or_an_error_that_names_the_node(rounds):
    random = np.random.default_rng(rounds)
    errors = 0
    for name, case in node_cases.cases().items():
        # A loop may be told to run for ever.
        if (
            re.search("expanded|loop", name)
            or not case.feeds
            or not (session := open_to_any_shape(case))
        ):
            continue
        for _ in range(rounds):
            chosen = random.choice(list(case.feeds))
            feeds = case.feeds | {chosen: damaged(np.asarray(case.feeds[chosen]), random)}
            try:
                sessions.run(session, feeds)
            except Exception as error:
                assert re.search(r"samebits: \w+ node '", str(error)), (name, str(error))
                errors += 1
    assert errors > 300 * rounds
