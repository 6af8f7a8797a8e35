"""Runs Keras's own tests on stock TensorFlow and on /GPU:0, and compares what passes.

Outcomes are kept in build/keras/, so stock runs once, and --resume goes on after an interruption.
This file is
also the pytest plug-in that records them.
"""

import argparse
import json
import os
import subprocess
import sys
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# The newest release whose source distribution holds its tests.
VERSION = "3.15.1"
SUITES = ("layers", "activations", "losses", "metrics", "optimizers", "initializers", "ops")
# What those tests import, beyond what Keras needs.
PACKAGES = (
    "grain",
    "array-record",
    "etils",
    "portpicker",
    "psutil",
    "importlib-resources",
    "zipp",
    "fsspec",
    "jax",
    "jaxlib",
    "scipy",
    "pandas",
    "python-dateutil",
    "pillow",
)
# The distribution leaves out its conftest.py, from which the tests take one marker.
CONFTEST = """import pytest
def skip_if_backend(backend, reason):
    return pytest.mark.skipif(backend == "tensorflow", reason=reason)
"""
LEAST_SHARE = 0.98

BUILD = Path(__file__).parents[1] / "build/keras"
SOURCE = BUILD / f"keras-{VERSION}"


def read_outcomes(side: str) -> dict[str, str]:
    """Each test's last record: "passed", "skipped", or why it failed."""
    path = BUILD / f"{side}.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return dict(json.loads(line) for line in lines)


def record(test: str, outcome: str) -> None:
    with (BUILD / f"{os.environ['KERAS_SUITE_SIDE']}.jsonl").open("a") as file:
        file.write(json.dumps([test, outcome]) + "\n")


def pytest_configure() -> None:
    """Tests that skip themselves on a GPU, for CUDA's faults, must run here."""
    import tensorflow as tf
    from keras.src import testing

    tf.test.is_gpu_available = lambda *arguments, **keywords: False
    for module in (testing, testing.test_case):
        module.uses_gpu = module.tensorflow_uses_gpu = lambda: False


def pytest_collection_modifyitems(items: list[Any]) -> None:
    side = os.environ["KERAS_SUITE_SIDE"]
    done = read_outcomes(side)
    wanted = items
    if side == "gpu":
        import tensorflow as tf

        assert tf.config.list_physical_devices("GPU"), "there is no /GPU:0"
        stock = read_outcomes("stock")
        wanted = [item for item in items if stock.get(item.nodeid) == "passed"]
    share, shares = map(int, os.environ["KERAS_SUITE_SHARE"].split("/"))
    # Neighbours stay together, since they build the same programs.
    wanted = [item for i, item in enumerate(wanted) if i // 100 % shares == share]
    items[:] = [item for item in wanted if item.nodeid not in done]


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        record(report.nodeid, " ".join(str(crash.message if crash else report.longrepr).split()))
    elif report.skipped or report.when == "call":
        record(report.nodeid, report.outcome)
    elif report.when == "setup":
        record(report.nodeid, "the process ended")


def fetch() -> None:
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if not SOURCE.exists():
        download = ["download", "--no-deps", "--no-binary=keras", f"keras=={VERSION}"]
        subprocess.run([*pip, *download, "--dest", str(BUILD)], check=True)
        with tarfile.open(BUILD / f"keras-{VERSION}.tar.gz") as archive:
            archive.extractall(BUILD, filter="data")
        # As Keras's own build does, make api/ the root of the package.
        for entry in (SOURCE / "keras/api").iterdir():
            entry.rename(SOURCE / "keras" / entry.name)
    (SOURCE / "conftest.py").write_text(CONFTEST)
    if not (BUILD / "packages").exists():
        target = f"--target={BUILD / 'packages'}"
        subprocess.run([*pip, "install", "--no-deps", target, *PACKAGES], check=True)


def run_share(side: str, share: str) -> None:
    environment = {
        **os.environ,
        "SAMEBITS": "1" if side == "gpu" else "0",
        "KERAS_BACKEND": "tensorflow",
        "KERAS_SUITE_SIDE": side,
        "KERAS_SUITE_SHARE": share,
        "PYTHONPATH": f"{SOURCE}:{BUILD / 'packages'}:{Path(__file__).parent}",
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
    command = [sys.executable, "-m", "pytest", "-p", "keras_suite", "-o", "addopts=", "-qs"]
    command += ["-W", "ignore", "--tb=line", "--continue-on-collection-errors"]
    command += [f"keras/src/{suite}" for suite in SUITES]
    with (BUILD / f"{side}.log").open("a") as log:
        # A test that ends the process has been recorded, and the rest go on.
        while True:
            before = len(read_outcomes(side))
            run = subprocess.run(command, cwd=SOURCE, env=environment, stdout=log, stderr=log)
            if run.returncode >= 0 or len(read_outcomes(side)) == before:
                return


def report() -> bool:
    stock, gpu = read_outcomes("stock"), read_outcomes("gpu")
    expected = [test for test, outcome in stock.items() if outcome == "passed"]
    failures = [test for test in expected if gpu.get(test) != "passed"]
    for test in failures:
        if test in gpu:
            print(f"{test}: {gpu[test][:200]}")
    totals, lost = (Counter(test.split("/")[2] for test in tests) for tests in (expected, failures))
    for suite in SUITES:
        print(f"{suite:13} {totals[suite] - lost[suite]:6} of {totals[suite]:6}")
    share = 1 - len(failures) / len(expected) if expected else 0
    print(f"/GPU:0 passes {share:.2%} of the {len(expected)} tests that stock passes.")
    return share >= LEAST_SHARE and all(totals[suite] for suite in SUITES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--sides", nargs="*", choices=["stock", "gpu"], default=["stock", "gpu"])
    parser.add_argument("--resume", action="store_true", help="leave out what passed on the GPU")
    arguments = parser.parse_args()
    fetch()
    earlier = read_outcomes("gpu") if arguments.resume else {}
    passes = [json.dumps(entry) + "\n" for entry in earlier.items() if entry[1] == "passed"]
    (BUILD / "gpu.jsonl").write_text("".join(passes))
    for side in arguments.sides:
        shares = [f"{i}/{arguments.jobs}" for i in range(arguments.jobs)]
        with ThreadPoolExecutor(arguments.jobs) as pool:
            list(pool.map(run_share, [side] * len(shares), shares))
    sys.exit(0 if report() else 1)


if __name__ == "__main__":
    main()
