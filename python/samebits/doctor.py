"""`samebits doctor`: versions, devices, their self-tests, and what to do about each fault.

Drivers and TensorFlow run in other processes, so that one which crashes is a finding.
"""

import importlib.metadata
import importlib.util
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import samebits
from samebits import installation, native
from samebits.settings import read_settings

TESTED_KERAS = "3.16"

_LOAD_CHECK = """
import tensorflow
from samebits import startup
raise SystemExit(0 if startup.is_active() else 1)
"""


@dataclass
class Device:
    name: str
    setting: str  # What selects it.
    kind: str
    driver: str
    selected: bool
    passed: bool
    detail: str


@dataclass
class Diagnosis:
    versions: dict[str, str | None] = field(default_factory=dict)
    cache: str = ""
    devices: list[Device] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _installed(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def _check_loading(diagnosis: Diagnosis) -> None:
    environment = {**os.environ, "SAMEBITS": "1", "SAMEBITS_GPU": "none", "SAMEBITS_CPU": ""}
    command = [sys.executable, "-c", _LOAD_CHECK]
    result = subprocess.run(command, env=environment, capture_output=True, errors="replace")
    if result.returncode != 0:
        lines = result.stderr.strip().splitlines() or [
            "samebits.pth did not run; reinstall samebits"
        ]
        ours = [line for line in lines if line.startswith("samebits: ")]
        diagnosis.faults.append(f"the plug-in does not start: {(ours or lines)[-1]}")


def _check_installation(diagnosis: Diagnosis) -> None:
    spec = importlib.util.find_spec("tensorflow")
    package = Path(spec.origin).parent if spec and spec.origin else None
    version = installation.tensorflow_version(package) if package else None
    keras = _installed("keras")
    diagnosis.versions = {
        "samebits": samebits.__version__,
        "contract": str(samebits.CONTRACT),
        "tensorflow": version,
        "keras": keras,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    if fault := installation.version_fault(version):
        diagnosis.faults.append(fault)
    else:
        _check_loading(diagnosis)
    if package and installation.is_cuda_build(package):
        diagnosis.faults.append(installation.CUDA_BUILD)
    if installation.metal_libraries(sys.path):
        diagnosis.faults.append(installation.METAL)
    if not (keras or "").startswith(TESTED_KERAS + "."):
        diagnosis.notes.append(f"This release was tested with Keras {TESTED_KERAS}.")


def _self_test(name: str) -> tuple[bool, str]:
    if name == "reference":
        return True, "it is the standard"
    try:
        passed, detail = native.DeviceQuery("test", name).result(seconds=600)[-1]
    except native.NativeError as error:
        return False, str(error)
    return passed == "1", detail


def _check_cache(diagnosis: Diagnosis) -> None:
    try:
        Path(diagnosis.cache).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=diagnosis.cache).close()
    except OSError:
        diagnosis.notes.append(
            "The cache cannot be written, so GPU programs are built in every run; "
            "set SAMEBITS_CACHE to a folder that can."
        )


def _check_devices(diagnosis: Diagnosis) -> None:
    records = native.DeviceQuery("list").result(seconds=60)

    def of_kind(kind: str) -> list[list[str]]:
        return [fields for first, *fields in records if first == kind]

    diagnosis.faults += [line for (line,) in of_kind("complaint")]
    [[diagnosis.cache]] = of_kind("cache")
    _check_cache(diagnosis)
    for name, selected in of_kind("cpu"):
        setting = f"SAMEBITS_CPU={name}"
        diagnosis.devices.append(
            Device(name, setting, "CPU", "", selected == "1", *_self_test(name))
        )
    for number, (name, vendor, driver, is_gpu, selected) in enumerate(of_kind("opencl")):
        diagnosis.devices.append(
            Device(
                f"{name} ({vendor})",
                f"SAMEBITS_GPU=opencl:{number}",
                "OpenCL GPU" if is_gpu == "1" else "OpenCL CPU",
                driver,
                selected == "1",
                *_self_test(f"opencl:{number}"),
            )
        )
    for device in diagnosis.devices:
        if not device.passed:
            line = f"{device.name} fails the self-test: {device.detail}; update its driver"
            (diagnosis.faults if device.selected else diagnosis.notes).append(line)

    if any(device.selected for device in diagnosis.devices if device.kind != "CPU"):
        return
    if of_kind("loader") == [["0"]]:
        cause = "no OpenCL loader is installed (Debian: ocl-icd-libopencl1)"
    elif not of_kind("opencl"):
        cause = "no OpenCL driver is installed; get your GPU's from its maker"
    else:
        cause = (
            "SAMEBITS_GPU selects none of the OpenCL devices; auto leaves out those that are CPUs"
        )
    diagnosis.notes.append(f"There is no /GPU:0, because {cause}.")


def diagnose() -> Diagnosis:
    diagnosis = Diagnosis()
    settings = read_settings()
    diagnosis.faults += settings.complaints
    if not settings.enabled:
        diagnosis.notes.append("SAMEBITS turns the plug-in off, so TensorFlow is stock.")
    _check_installation(diagnosis)
    try:
        _check_devices(diagnosis)
    except native.NativeError as error:
        diagnosis.faults.append(f"the devices cannot be listed: {error}")
    return diagnosis
