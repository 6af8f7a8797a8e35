"""Settings and fixtures for all Python tests, which run against the installed package.

/GPU:0 is the device that SAMEBITS_GPU names. By default that is Metal on a Mac, and elsewhere PoCL,
an OpenCL driver that computes on the CPU.
"""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from drivers import GPU
from fork_client import FOLDER_VARIABLE
from stock import ForkedRemote

for name in ("SAMEBITS", "SAMEBITS_CPU", "SAMEBITS_FUSION", "SAMEBITS_STRICT", "SAMEBITS_ALLOW"):
    os.environ.pop(name, None)
os.environ.setdefault("SAMEBITS_GPU", GPU)
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
# Whether compiling is slow enough for a line about its progress depends on the machine's load, and
# many tests check what is on standard error.
os.environ["SAMEBITS_PROGRESS_AFTER"] = "86400"
# samebits's commands set this variable too. Setting it for every process lets them share fork
# servers, of which there is one for each set of such variables (see fork_client.py).
os.environ["KERAS_BACKEND"] = "tensorflow"
# A shell starts background jobs with Ctrl-C ignored, and every process that a test starts would
# inherit that. samebits handles Ctrl-C only where it finds Python's default handler on import.
signal.signal(signal.SIGINT, signal.default_int_handler)

if sys.platform != "linux":
    # These tests need PoCL, the stand-in drivers or forking, and so Linux.
    collect_ignore = [
        "test_cuda_stand_in.py",
        "test_driver_faults.py",
        "test_fork_server.py",
        "test_gpu_report.py",
        "test_metal_stand_in.py",
        "test_replayed_plans.py",
        "test_sectors.py",
    ]


def pytest_configure(config):
    """Makes the folder for this run's fork servers. pytest-xdist's workers inherit its name."""
    if not hasattr(config, "workerinput"):
        folder = os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="fork-servers-")
        Path(folder, "pid").write_text(str(os.getpid()))
        config.add_cleanup(lambda: shutil.rmtree(folder))


@pytest.fixture(scope="session")
def tf():
    import tensorflow

    # Without a GPU, TensorFlow would quietly run a GPU test on the CPU, and the test would pass.
    assert tensorflow.config.list_physical_devices("GPU"), "no /GPU:0; run `samebits doctor`"
    return tensorflow


@pytest.fixture(params=["/CPU:0", "/GPU:0"])
def device(request, tf):
    """Runs the test once on each device."""
    with tf.device(request.param):
        yield request.param


@pytest.fixture(scope="session")
def stock():
    """Calls a function in a process that has stock TensorFlow, as in `stock(run_op, ...)`."""
    with ForkedRemote(SAMEBITS="0", TF_ENABLE_ONEDNN_OPTS="0") as remote:
        yield remote
        # A normal exit would spend half a minute freeing TensorFlow's kernels.
        remote.process.kill()


@pytest.fixture(scope="session")
def strict():
    """As `stock`, but the process has samebits in strict mode."""
    with ForkedRemote(SAMEBITS_STRICT="1") as remote:
        yield remote
        remote.process.kill()
