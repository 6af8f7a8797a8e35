"""Every op of the table, on seeded random arguments: both devices give the same bits, and stock's
values or stock's type of error."""

import zlib

import numpy as np
import pytest

from op_arguments import ARGUMENTS, Draw
from samebits.op_report import read_ops
from samebits.placement import count_calls
from stock import run_op

# Stock rounds 16-bit floats after every step, and we round once.
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 1e-2, "bfloat16": 8e-2}


@pytest.fixture(scope="module")
def table(tf):
    return {op.name: op for op in read_ops().ops}


def test_no_op_escapes_these_tests(table):
    assert set(table) == set(ARGUMENTS)


def assert_like_stock(ours, theirs, moves_data, context):
    if isinstance(ours, str) or isinstance(theirs, str):
        assert str(ours) == str(theirs), context
        return
    for got, want in zip(ours, theirs, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), context
        tolerance = TOLERANCES.get(got.dtype.name)
        if tolerance is None or moves_data:
            assert got.tobytes() == want.tobytes(), context
            continue
        got, want = got.astype(np.float64), want.astype(np.float64)
        scale = 1 + np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale, err_msg=context)


def fingerprint(result):
    return result if isinstance(result, str) else [(a.dtype, a.shape, a.tobytes()) for a in result]


def check_op(tf, stock, op, cases, gpu_cases):
    """Each case on the GPU may build a program, so only the first few run there."""
    types = op.cpu or op.gpu
    compared = on_gpu = 0
    for case in range(cases):
        seed = zlib.crc32(op.name.encode()) ^ case
        dtype = types[0] if case % 2 == 0 else types[seed % len(types)]
        arguments = ARGUMENTS[op.name](Draw(seed, dtype))
        context = f"case {case}: {arguments}"
        with tf.device("/CPU:0"), count_calls() as calls:
            ours = run_op(op.name, arguments)
        assert op.moves_data or isinstance(ours, str) or op.name in {call.op for call in calls}

        if dtype in op.gpu and (on_gpu < gpu_cases or isinstance(ours, str)):
            with tf.device("/GPU:0"), count_calls() as calls:
                assert fingerprint(run_op(op.name, arguments)) == fingerprint(ours), context
            places = {(call.device, "(" in call.backend) for call in calls if call.op == op.name}
            # int32 that comes from the host stays there, as TensorFlow's convention has it.
            if not isinstance(ours, str) and dtype != "int32":
                assert places == {("GPU:0", True)}, context
            on_gpu += not isinstance(ours, str)

        theirs = stock(run_op, op.name, arguments)
        if theirs not in ("NotFoundError", "UnimplementedError"):  # Stock lacks the type.
            assert_like_stock(ours, theirs, op.moves_data, context)
            compared += not isinstance(theirs, str)
    assert compared >= cases // 5
    assert on_gpu >= min(gpu_cases, cases // 5)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_op(tf, stock, table, name):
    op = table[name]
    # The GPU is the only place where a mover runs our code, and movers share their programs.
    check_op(tf, stock, op, cases=40, gpu_cases=12 if op.moves_data else 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", ARGUMENTS)
def test_op_at_length(tf, stock, table, name):
    op = table[name]
    check_op(tf, stock, op, cases=300, gpu_cases=100 if op.moves_data else 10)
