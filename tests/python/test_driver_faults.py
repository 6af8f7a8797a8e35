"""Each OpenCL call in turn is made to fail, by the loader in tests/native/faulty_opencl/."""

import ctypes
import itertools
import re

import numpy as np
import pytest

from processes import ROOT, python
from stock import Remote

LOADER = str(ROOT / "build/main/libfaulty-opencl.so")
OUT_OF_RESOURCES, INVALID_VALUE = -5, -30

# What a driver is asked as a device is found and opened.
OPENING = [
    *("clGetPlatformIDs", "clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo"),
    *("clCreateContext", "clCreateCommandQueue"),
]
WORKING = [
    *("clCreateBuffer", "clCreateProgramWithSource", "clBuildProgram", "clGetProgramInfo"),
    *("clCreateKernel", "clSetKernelArg", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer"),
    *("clEnqueueWriteBuffer", "clEnqueueCopyBuffer", "clGetEventInfo", "clWaitForEvents"),
    *("clFlush", "clFinish"),
]
# The source is compiled instead, or else only memory is lost.
HARMLESS = [
    *("clCreateProgramWithBinary", "clReleaseProgram", "clReleaseEvent", "clReleaseMemObject"),
    *("clReleaseContext", "clReleaseCommandQueue", "clReleaseKernel"),
]
# Only after another call has failed.
EXPLAINING = ["clGetProgramBuildInfo"]


def loader():
    library = ctypes.CDLL(LOADER)
    library.faulty_calls.restype = ctypes.c_char_p
    return library


def test_no_call_is_left_out():
    listed = OPENING + WORKING + HARMLESS + EXPLAINING
    assert sorted(listed) == sorted(loader().faulty_calls().decode().split())


LARGE = np.zeros(40 * 2**20, np.uint8)
_serials = itertools.count(1)
_functions, _kept = [], []


def work(device, serial, call):
    """Eager ops, a variable, a loop with a gradient, a checked index, and perhaps a new program."""
    import tensorflow as tf

    @tf.function
    def step(variable, x):
        with tf.GradientTape() as tape:
            y = tf.scan(lambda state, row: tf.nn.relu(state @ variable + row), x)
            loss = tf.reduce_sum(tf.gather(y, [2, 0]))
        return variable.assign_sub(tape.gradient(loss, variable) / 64)

    if not _functions:
        _functions.append(step)
    with tf.device(device):
        x = tf.constant(np.arange(48, dtype=np.float32).reshape(3, 4, 4) / (64 + serial))
        results = [_functions[0](tf.Variable(x[0]), x), tf.raw_ops.DeepCopy(x=x)]
        results.append(sum([x] * 40))  # Enough for a flush.
        if call == "clCreateBuffer":
            _kept.append(tf.zeros([100000]))  # So that the pool has none to spare.
        # More than the host may stage, so it waits.
        results += [tf.identity(tf.constant(LARGE))[:1] for _ in range(2 * ("Wait" in call))]
        if re.search("Program|CreateKernel", call):
            ops = [tf.abs if bit == "1" else tf.square for bit in f"{serial:b}"]
            results.append(tf.function(lambda x: _chained(ops, x))(x))
        arrays = [result.numpy().tobytes() for result in results]
        tf.test.experimental.sync_devices()
    return arrays


def _chained(ops, x):
    for op in ops:
        x = op(x) - 0.5
    return x


def outcome_of(call, passes, status):
    """Returns whether the call was reached, what the work gave, and what it gave next time."""
    import tensorflow as tf

    serial = next(_serials)
    expected = work("/CPU:0", serial, call)

    def attempt():
        try:
            return "right" if work("/GPU:0", serial, call) == expected else "wrong"
        except tf.errors.OpError as error:
            return f"{type(error).__name__}: {error.message}"

    if serial == 1:
        attempt()
    loader().faulty_plan(call.encode(), passes, status)
    outcome = attempt()
    return bool(loader().faulty_plan(b"", 0, 0)), outcome, attempt()


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    cache = str(tmp_path_factory.mktemp("cache"))
    with Remote(SAMEBITS_OPENCL_LIBRARY=LOADER, SAMEBITS_CACHE=cache) as process:
        yield process


@pytest.mark.parametrize("stride", [3, pytest.param(1.1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("call", WORKING)
def test_a_failed_call_is_an_exception_that_passes(faulty, call, stride):
    raised, passes = 0, 0
    for status in itertools.cycle([INVALID_VALUE, OUT_OF_RESOURCES]):
        outcome = faulty(outcome_of, call, passes, status)
        assert isinstance(outcome, tuple), outcome
        is_reached, first, second = outcome
        assert second == "right"
        if first != "right":
            assert re.search(rf"Error: .*OpenCL error {status}", first, re.DOTALL)
            raised += 1
        if not is_reached:
            break
        passes = int(passes * stride) + 1
    assert raised > 0


def test_work_that_fails_in_the_queue_ends_the_gpu_but_not_the_process():
    with Remote(SAMEBITS_OPENCL_LIBRARY=LOADER) as process:
        for _ in range(2):  # The second time, the CPU still gives the expected values.
            _, first, second = process(outcome_of, "a queued command", 2, INVALID_VALUE)
            assert "nothing in its memory can be trusted" in first
            assert "nothing in its memory can be trusted" in second


@pytest.mark.parametrize("call", ["clReleaseProgram", "clReleaseEvent"])
def test_a_failed_release_changes_nothing(faulty, call):
    assert faulty(outcome_of, call, 0, INVALID_VALUE) == (True, "right", "right")


STARTING = """
import ctypes, os, sys
loader = ctypes.CDLL(os.environ["SAMEBITS_OPENCL_LIBRARY"])
import tensorflow as tf
def attempt(call, passes):
    loader.faulty_plan(call.encode(), passes, -30)
    for _ in range(2):
        try:
            y = tf.reduce_sum(tf.range(5.0) * 3)
            print("=", call, float(y), y.device[-5:], file=sys.stderr)
            break
        except tf.errors.OpError as error:
            print(error.message, file=sys.stderr)
    print(file=sys.stderr, flush=True)
    os._exit(loader.faulty_plan(b"", 0, 0))
# TensorFlow is imported once, and each attempt has a copy of this process.
for call in sys.argv[2:]:
    passes, is_reached = 0, 1
    while is_reached:
        if os.fork() == 0:
            attempt(call, passes)
        is_reached = os.waitstatus_to_exitcode(os.wait()[1])
        assert is_reached in (0, 1), f"{call} {passes} ended with {is_reached}"
        passes = int(passes * float(sys.argv[1])) + 1
"""


@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.slow)])
def test_a_failure_as_a_device_is_opened_is_told_and_costs_at_most_the_gpu(stride):
    calls = [*OPENING, "clCreateProgramWithBinary", *HARMLESS[-4:]]
    result = python("-c", STARTING, stride, *calls, SAMEBITS_OPENCL_LIBRARY=LOADER)
    for attempt in result.stderr.strip().split("\n\n"):
        call, total, device = attempt.rpartition("= ")[2].split()
        assert total == "30.0"
        assert device == "GPU:0" or f"{call} failed with OpenCL error -30" in attempt
    assert all(f"{call} failed" in result.stderr for call in OPENING)
