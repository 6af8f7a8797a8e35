"""`make gpu-kit`: records the workloads, and packs them with the sources that a build needs."""

import argparse
import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

from . import ROOT, child, machine
from .kit import Kit

WORKLOADS = ["mlp", "cnn", "lstm", "transformer"]
STEPS = 3
LONGEST_SECONDS = 3600


def passed(what: str, ending: child.Ending) -> child.Ending:
    """Returns `ending` if its process succeeded, and otherwise exits with a message about
    `what`."""
    if ending.status != "passed":
        sys.exit(f"{ending.errors}\ngpu-kit: {what} {ending.status}: {ending.cause}")
    return ending


def record(workload: str, kit: Kit, build: Path) -> None:
    """Records a few training steps into the kit, and checks that they give the pinned digests."""
    file = kit.recording(workload)
    command = [sys.executable, "-m", "gpu_report.recorded_workload", workload]
    search_path = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), str(ROOT / "bench")]
    training = child.run(
        [*command, "--device", "/GPU:0", "--steps", STEPS],
        LONGEST_SECONDS,
        SAMEBITS_RECORD=str(file),
        SAMEBITS_STRICT="1",
        PYTHONPATH=os.pathsep.join(search_path),
    )
    result = json.loads(passed(f"training {workload}", training).output.splitlines()[-1])
    pinned = runpy.run_path(str(ROOT / "tests/python/pinned.py"))[f"AFTER_{STEPS}_STEPS"]
    if (result["weights_sha256"], result["outputs_sha256"]) != pinned[workload]:
        sys.exit(f"gpu-kit: the recorded run of {workload} did not give its pinned digests")

    # A recording holds a digest of everything that was read back from the device. Replaying it
    # shows that the CPU back end gives those digests too.
    replay = child.run([build / "samebits-report", "replay", "cpu", file, 1], LONGEST_SECONDS)
    [(reads, wrong_reads, _)] = passed(f"replaying {workload}", replay).records("round")
    if wrong_reads != "0":
        sys.exit(f"gpu-kit: on the CPU, {wrong_reads} reads of {workload} differ from the run's")
    print(f"{workload}: pinned digests, and {reads} reads that the CPU repeats", flush=True)


def source_folder(build: Path, setting: str, inside: str) -> Path:
    """The folder `inside` of the library source that the build's CMake `setting` points to."""
    found = re.search(rf"^{setting}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)
    if not found or not Path(found[1], inside).is_dir():
        sys.exit(f"gpu-kit: give CMake a {setting} that holds {inside}/, in {build}")
    return Path(found[1], inside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that has samebits-report")
    build = parser.parse_args().build
    # The kit is made in another folder first, so that a failure leaves the previous kit intact.
    draft, final = Kit(ROOT / "build/gpu-kit-draft"), ROOT / "gpu-kit"
    shutil.rmtree(draft.folder, ignore_errors=True)
    shutil.copytree(source_folder(build, "SAMEBITS_HIGHWAY_DIR", "hwy"), draft.highway / "hwy")
    for part in ("googletest/include", "googletest/src"):
        source = source_folder(build, "SAMEBITS_GOOGLETEST_DIR", part)
        shutil.copytree(source, draft.googletest / part)
    for workload in WORKLOADS:
        record(workload, draft, build)
    [headers] = build.glob("headers/onnxruntime-*/include/onnxruntime/core/session")
    shutil.copytree(headers, draft.onnx_headers)
    command = [sys.executable, "-m", "gpu_report.onnx_model", "write", str(draft.onnx_model)]
    passed("writing the ONNX model", child.run(command, LONGEST_SECONDS))
    draft.write_contents(WORKLOADS, machine.commit())
    shutil.rmtree(final, ignore_errors=True)
    shutil.move(draft.folder, final)
    size = sum(path.stat().st_size for path in final.rglob("*"))
    print(f"gpu-kit/ holds {size / 2**20:.1f} MiB. Take it along with the tree.")


if __name__ == "__main__":
    main()
