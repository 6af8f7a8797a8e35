"""The parts of the report for one device. Each runs a program, and turns its output into JSON."""

from __future__ import annotations

import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import child, machine
from .kit import Kit

Part = dict[str, object]

# The most processes that run the conformance suite at once. Each has a context on the GPU, and more
# would fill a small card's memory.
MOST_SHARDS = 16


@dataclass(frozen=True)
class Size:
    """How much work the report does: "full" suits a GPU, and "small" a device that is a CPU."""

    name: str
    conformance: tuple[str, ...]  # Options for samebits-conformance.
    rounds: int  # How many times each recording is replayed.


SIZES = {
    "full": Size("full", ("--cases=16",), rounds=5),
    "small": Size("small", ("--cases=1", "--small"), rounds=1),
}


@dataclass(frozen=True)
class Parts:
    programs: Path  # The build folder.
    device: str  # As SAMEBITS_GPU names it.
    size: Size
    seconds: float  # The time limit for each part.

    def _report(self, part: str, *operands: object, **settings: str) -> child.Ending:
        command = [self.programs / "samebits-report", part, self.device, *operands]
        return child.run(command, self.seconds, **settings)

    def self_test(self) -> Part:
        ending = child.run([self.programs / "samebits-devices", "test", self.device], self.seconds)
        part = ending.as_part()
        part["facts"] = {name: int(value) for name, value in ending.records("fact")}
        for verdict in ending.records("verdict"):
            passed, software_divide, refusal, speed, cpu_speed, matrix_units = verdict
            part["matrix_units"] = matrix_units == "1"
            part["software_divide"] = software_divide == "1"
            part.update(gigaflops=float(speed), cpu_gigaflops=float(cpu_speed))
            if passed != "1":
                part.update(status="failed", cause=refusal)
        return part

    def conformance(self) -> Part:
        count = min(machine.cores(), MOST_SHARDS)
        shards = child.run_together(
            [
                self.programs / "samebits-conformance",
                *(f"--device={self.device}", "--gtest_color=no", *self.size.conformance),
            ],
            self.seconds,
            [{"GTEST_TOTAL_SHARDS": str(count), "GTEST_SHARD_INDEX": str(i)} for i in range(count)],
        )
        passed = 0
        left_out = []
        failures = {}
        for shard in shards:
            for section in shard.output.split("[ RUN      ] ")[1:]:
                test, _, log = section.partition("\n")
                if f"[       OK ] {test}" in log:
                    passed += 1
                elif f"[  SKIPPED ] {test}" in log:
                    left_out.append(test)
                else:  # The test failed, or the process ended during it.
                    log = log.partition("[  FAILED  ]")[0] or shard.cause
                    failures[test] = log[: child.KEPT_CHARACTERS]
        order = ["crashed", "timed out", "failed", "passed"]
        part = min(shards, key=lambda shard: order.index(shard.status)).as_part()
        if failures:
            part["cause"] = ", ".join(failures)
        elif part["status"] == "passed" and passed == 0:
            part.update(status="failed", cause="no test ran")
        return {**part, "tests_passed": passed, "left_out": left_out, "failures": failures}

    def replay(self, recording: Path) -> Part:
        ending = self._report("replay", recording, self.size.rounds)
        part = ending.as_part()
        steps, rounds = ending.records("step"), ending.records("round")
        if steps:
            building, running, _ = steps[0]
            part["first_step_seconds"] = float(building) + float(running)
            part["first_step_build_seconds"] = float(building)
        if rounds:
            part.update(reads=int(rounds[0][0]), digest=rounds[0][2])
            part["wrong_reads"] = [int(wrong) for _, wrong, _ in rounds]
        if rounds and steps and ending.status == "passed":
            part["steps"] = in_a_round = len(steps) // len(rounds)
            # The first step of a round allocates the memory that later steps reuse, so it is not
            # timed as a warm step.
            if warm := [step for i, step in enumerate(steps) if i % in_a_round]:
                part["warm_step_seconds"] = statistics.median(float(step[1]) for step in warm)
                part["launches_per_step"] = int(warm[-1][2])
        if any(wrong != "0" for _, wrong, _ in rounds):
            part.update(status="differed", cause="it read other bits than the CPU does")
        return part

    def locate(self, recording: Path) -> Part:
        """Finds the first call of a recording whose result differs from the CPU back end's."""
        with tempfile.TemporaryDirectory() as folder:
            ending = self._report("locate", recording, SAMEBITS_DUMP=folder)
            sources = [path for path in Path(folder).iterdir() if path.suffix != ".ptx"]
            kernels = {path.name: path.read_text() for path in sources}
        for call, step, primitive, detail in ending.records("difference"):
            return {
                "status": "differed",
                "cause": f"call {call}, in or after step {step}: {primitive}: {detail}",
                "call": int(call),
                "primitive": primitive,
                "kernels": kernels,
            }
        if ending.status != "passed":
            return ending.as_part()
        cause = "nothing differs if each call is waited for, so suspect a race or unset memory"
        return {"status": "failed", "cause": cause}

    def onnx(self, kit: Kit) -> Part:
        """Runs the kit's model through the ONNX Runtime provider."""
        if not kit.can_run_onnx:
            return {"status": "unavailable", "cause": "it needs the Python package onnxruntime"}
        library = self.programs / "libsamebits_onnxruntime.so"
        command = [sys.executable, "-m", "gpu_report.onnx_model", "run", kit.onnx_model, library]
        ending = child.run(command, self.seconds, SAMEBITS_GPU=self.device, SAMEBITS_STRICT="1")
        part = ending.as_part()
        for version, first, warm, differing in ending.records("onnx"):
            part.update(
                version=version, first_run_seconds=float(first), warm_run_seconds=float(warm)
            )
            if differing:
                part.update(status="differed", cause="other bits than the CPU's in " + differing)
        return part

    def kernels(self, name: str) -> Part:
        """Times samebits's kernels for `name`, "products" or "convolutions", and checks their
        bits."""
        ending = self._report(name, self.size.name)
        rows = ending.records("shape")
        shapes = {row[0]: {**_speed(row), "same_bits": row[3] == "1"} for row in rows}
        part = {**ending.as_part(), "shapes": shapes}
        if wrong := [shape for shape, result in shapes.items() if not result["same_bits"]]:
            part.update(status="differed", cause="other bits than the CPU's at " + ", ".join(wrong))
        return part

    def baseline(self, name: str) -> Part:
        """Times NVIDIA's library `name`, "cublas" or "cudnn", for comparison.

        If that fails, the part is "unavailable" and the report as a whole still passes.
        """
        ending = self._report(name, self.size.name, LD_LIBRARY_PATH=machine.baseline_library_path())
        part = ending.as_part()
        part["shapes"] = {row[0]: _speed(row) for row in ending.records("shape")}
        part["left_out"] = {row[0]: row[1] for row in ending.records("left out")}
        for (version,) in ending.records("version"):
            part["version"] = version
        if ending.status != "passed":
            part["status"] = "unavailable"
        elif not part["shapes"]:
            part.update(status="unavailable", cause="it failed or disagreed at every shape")
        return part


def has_unreadable_recording(replay: Part) -> bool:
    """Whether a replay failed on its file and not on the device. Only the message tells."""
    return str(replay.get("cause")).startswith("cannot replay")


def _speed(row: list[str]) -> dict[str, float]:
    operations, seconds = float(row[1]), float(row[2])
    return {"seconds": seconds, "gigaflops": round(operations / seconds / 1e9, 3)}
