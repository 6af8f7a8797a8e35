"""`make bench`: each speed as a ratio to a baseline that is measured in the same run."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

import scipy_openblas32

WORKLOADS = Path(__file__).with_name("workloads.py")
PAIRS = 5
STEPS = 1000


def step_seconds(workload: str, **settings: str) -> float:
    command = [sys.executable, str(WORKLOADS), workload, "--device", "/CPU:0", "--time"]
    environment = {**os.environ, "SAMEBITS_GPU": "none", **settings}
    result = subprocess.run(
        [*command, "--steps", str(STEPS)], env=environment, capture_output=True, text=True
    )
    if result.returncode != 0:
        sys.exit(f"{workload} failed:\n{result.stderr}")
    return float(json.loads(result.stdout.splitlines()[-1])["seconds_per_step"])


def time_workload(workload: str) -> None:
    pairs = [
        (
            step_seconds(workload, SAMEBITS="1", SAMEBITS_STRICT="1"),
            step_seconds(workload, SAMEBITS="0"),
        )
        for _ in range(PAIRS)
    ]
    ours, stock = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [first / second for first, second in pairs]
    print(
        f"  {workload:12} {ours:7.2f} ms, baseline {stock:7.2f}: time ratio "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def time_kernels(program: Path, *options: str) -> None:
    # These would hold OpenBLAS to an older kernel than the processor's best.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")
    }
    subprocess.run([str(program), "--benchmark", *options], env=environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the path of samebits-conformance")
    parser.add_argument(
        "--gpu", default="opencl", help="the OpenCL device, as SAMEBITS_GPU names it"
    )
    arguments = parser.parse_args()

    print("Medians of alternating pairs, with the range of the ratio.", flush=True)
    openblas = next(Path(scipy_openblas32.get_lib_dir()).glob("libscipy_openblas*"))
    time_kernels(arguments.program, "--device=cpu", f"--baseline={openblas}")
    time_kernels(arguments.program, f"--device={arguments.gpu}")
    print("A training step on /CPU:0 beside stock TensorFlow at its defaults", flush=True)
    for workload in ("mlp", "mlp_cubic"):
        time_workload(workload)


if __name__ == "__main__":
    main()
