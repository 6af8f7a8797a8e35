"""Tests run against the installed package. /GPU:0 is SAMEBITS_GPU, or else PoCL."""

import os

import pytest

from stock import Remote

for name in ("SAMEBITS", "SAMEBITS_CPU", "SAMEBITS_FUSION", "SAMEBITS_STRICT"):
    os.environ.pop(name, None)
os.environ.setdefault("SAMEBITS_GPU", "opencl:pocl")
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"


@pytest.fixture(scope="session")
def tf():
    import tensorflow

    # Soft placement would let a test of the GPU pass without one.
    assert tensorflow.config.list_physical_devices("GPU"), "no /GPU:0; run `samebits doctor`"
    return tensorflow


@pytest.fixture(params=["/CPU:0", "/GPU:0"])
def device(request, tf):
    with tf.device(request.param):
        yield request.param


@pytest.fixture(scope="session")
def stock():
    with Remote(SAMEBITS="0", TF_ENABLE_ONEDNN_OPTS="0") as remote:
        yield remote
        remote.process.kill()  # It would take half a minute to free its kernels.
