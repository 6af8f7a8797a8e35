import pytest

from pinned import AFTER_5_EPOCHS, AFTER_100_STEPS
from processes import cpu_backends, workload

pytestmark = pytest.mark.parametrize("name", AFTER_5_EPOCHS)

# The reference back end takes half a minute. The conformance suite holds the others to it.
CPU_SETTINGS = [
    pytest.param(backend, threads, marks=[pytest.mark.slow] if backend == "reference" else [])
    for backend in cpu_backends()
    for threads in (1, 2, 7)
]


def test_100_steps_on_the_gpu(name):
    assert workload(name, "/GPU:0")["weights_sha256"] == AFTER_100_STEPS[name]


@pytest.mark.parametrize(("backend", "threads"), CPU_SETTINGS)
def test_100_steps_on_the_cpu(name, backend, threads):
    report = workload(
        name,
        "/CPU:0",
        SAMEBITS_CPU=backend,
        SAMEBITS_GPU="none",
        TF_NUM_INTRAOP_THREADS=threads,
        TF_NUM_INTEROP_THREADS=threads,
    )
    assert report["weights_sha256"] == AFTER_100_STEPS[name]


@pytest.mark.slow
def test_5_epochs_agree_and_learn_as_well_as_stock(name):
    cpu, gpu = (workload(name, device, "--epochs", 5) for device in ("/CPU:0", "/GPU:0"))
    stock = workload(name, "/CPU:0", "--epochs", 5, SAMEBITS=0)
    assert cpu["weights_sha256"] == gpu["weights_sha256"] == AFTER_5_EPOCHS[name]
    assert cpu["outputs_sha256"] == gpu["outputs_sha256"]
    assert cpu["test_accuracy"] == gpu["test_accuracy"]
    assert cpu["test_accuracy"] == pytest.approx(stock["test_accuracy"], abs=0.015)
    assert cpu["first_loss"] == pytest.approx(stock["first_loss"], rel=1e-5)
