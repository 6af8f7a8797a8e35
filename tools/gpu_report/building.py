"""Builds the report's programs without a network, from the source tree and the kit."""

import shutil
from pathlib import Path

from . import ROOT, child, machine
from .kit import Kit

PROGRAMS = ["samebits-devices", "samebits-conformance", "samebits-report"]
LONGEST_SECONDS = 3600


def build(folder: Path, kit: Kit) -> dict[str, object]:
    if not shutil.which("cmake"):
        return {"status": "failed", "cause": "there is no cmake on PATH"}
    configure = [
        *("cmake", "-S", ROOT, "-B", folder),
        *(["-GNinja"] if shutil.which("ninja") else []),
        *("-DSAMEBITS_TESTS=ON", "-DSAMEBITS_UNIT_TESTS=OFF"),
        f"-DSAMEBITS_HIGHWAY_DIR={kit.highway}",
        f"-DSAMEBITS_GOOGLETEST_DIR={kit.googletest}",
        f"-DSAMEBITS_ONNXRUNTIME={kit.can_run_onnx}",
        f"-DSAMEBITS_ONNXRUNTIME_DIR={kit.onnx_headers}",
    ]
    targets = PROGRAMS + ["samebits_onnxruntime"] * kit.can_run_onnx
    compile_ = ["cmake", "--build", folder, "--parallel", machine.cores(), "--target", *targets]
    for command in (configure, compile_):
        ending = child.run(command, LONGEST_SECONDS)
        if ending.status != "passed":
            log = (ending.output + ending.errors)[-child.KEPT_CHARACTERS :]
            return {**ending.as_part(), "messages": log}
    return {"status": "passed"}
