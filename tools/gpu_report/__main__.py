"""Checks and times each GPU driver of this machine, and writes one JSON file."""

from __future__ import annotations

import argparse
import dataclasses
import os
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from . import ROOT, building, devices, machine
from .kit import Kit, KitError
from .parts import SIZES, Part, Parts, has_unreadable_recording
from .report import BASELINES, Report, print_speeds

GROUPS = ["self-test", "replays", "onnx", "conformance", "kernels"]
# The time limits for one part. A GPU needs only seconds, so a part that hangs is stopped soon and
# leaves time for the others.
GPU_SECONDS = 150
CPU_SECONDS = 1800


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu_report", description=__doc__)
    out = Path(os.environ.get("OUT") or ROOT / "build")
    parser.add_argument("--output", type=Path, default=out / "gpu-report.json")
    parser.add_argument("--size", choices=SIZES, help="default: full for a GPU, else small")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--limit", type=float, metavar="SECONDS", help="for each part")
    parser.add_argument("--kit", type=Path, default=ROOT / "gpu-kit")
    parser.add_argument("--programs", type=Path, help="a build folder to use, instead of building")
    return parser.parse_args()


def report_on(
    device: devices.Device,
    report: Report,
    programs: Path,
    kit: Kit,
    workloads: list[str],
    arguments: argparse.Namespace,
) -> None:
    """Runs the chosen parts on one device, and adds them to the report."""
    is_gpu = device.kind == "gpu"
    size = SIZES[arguments.size or ("full" if is_gpu else "small")]
    limit = arguments.limit or (GPU_SECONDS if is_gpu else CPU_SECONDS)
    parts = Parts(programs, device.setting, size, limit)
    results: dict[str, Part] = {}
    timings = "a GPU's" if is_gpu else f"not a GPU's: this {device.kind} device computes on the CPU"
    report.contents["devices"].append(
        {**dataclasses.asdict(device), "size": size.name, "timings": timings, "parts": results}
    )
    print(f"{device.setting}: {device.name}, {size.name} size. Its timings are {timings}.")
    add = partial(report.add, results)

    # The other parts run even if the self-test fails, since they show what is wrong.
    if "self-test" in arguments.only:
        add("self-test", parts.self_test)
    if "replays" in arguments.only:
        for workload in workloads:
            recording = kit.recording(workload)
            replay = add(f"replay {workload}", partial(parts.replay, recording))
            if replay["status"] in ("differed", "failed") and not has_unreadable_recording(replay):
                add(f"locate {workload}", partial(parts.locate, recording))
    if "onnx" in arguments.only:
        add("onnx", partial(parts.onnx, kit))
    if "conformance" in arguments.only:
        add("conformance", parts.conformance)
    if "kernels" in arguments.only:
        for name, baseline in BASELINES.items():
            add(name, partial(parts.kernels, name))
            if device.driver == "CUDA":
                add(baseline, partial(parts.baseline, baseline))
        print_speeds(results)


def fill(report: Report, kit: Kit, workloads: list[str], arguments: argparse.Namespace) -> None:
    """Builds the programs unless they were given, finds the devices, and reports on each."""
    programs = (arguments.programs or ROOT / "build/gpu-report").resolve()
    if not arguments.programs:
        print(f"Building in {programs}, on {machine.cores()} cores.", flush=True)
        build = report.add(report.contents, "build", partial(building.build, programs, kit))
        if build["status"] != "passed":
            print(build.get("messages", ""), file=sys.stderr)
            return
    found, drivers = devices.find(programs, CPU_SECONDS)
    report.add(report.contents, "drivers", lambda: drivers)
    for driver, advice in report.contents["drivers"]["advice"].items():
        print(f"    {driver}: {advice}")
    for device in found:
        report_on(device, report, programs, kit, workloads, arguments)


def main() -> int:
    arguments = parse_arguments()
    kit = Kit(arguments.kit.resolve())
    try:
        workloads, kit_commit = kit.read_contents()
    except KitError as error:
        print(f"gpu-report: {error}", file=sys.stderr)
        return 2
    # Turn SIGTERM into an exception, so that the running part's process is stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    os.environ.setdefault("_SAMEBITS_NVIDIA_PACKAGE", ":".join(machine.nvidia_package()))
    report = Report(
        arguments.output,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        commit=machine.commit(),
        kit_commit=kit_commit,
        machine=machine.facts(),
    )
    # Start from an empty cache, so that no self-test verdict or compiled program is reused.
    with tempfile.TemporaryDirectory(prefix="samebits-cache-") as cache:
        os.environ["SAMEBITS_CACHE"] = cache
        fill(report, kit, workloads, arguments)
    report.finish()
    return int(report.failed)


if __name__ == "__main__":
    sys.exit(main())
