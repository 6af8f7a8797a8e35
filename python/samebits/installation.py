"""What is installed beside samebits, and the line that says how to mend each fault.

Nothing here imports TensorFlow.
"""

import re
from pathlib import Path

# The plug-in uses TensorFlow's C++ classes, whose layout changes between minor releases.
TENSORFLOW_MINOR = "2.21"

CUDA_BUILD = (
    "this is TensorFlow's CUDA build, which owns the name GPU, so only the CPU is served; "
    "to get /GPU:0 run: pip uninstall -y tensorflow tensorflow-cpu && "
    f"pip install 'tensorflow-cpu=={TENSORFLOW_MINOR}.*'"
)
METAL = (
    "tensorflow-metal is installed and was kept from loading; run: pip uninstall tensorflow-metal"
)


def _find(pattern: str, path: Path) -> list[str]:
    try:
        return re.findall(pattern, path.read_text(errors="replace"))
    except OSError:
        return []


def tensorflow_version(package: Path) -> str | None:
    """Read the version from the package's own files, or else from its metadata.

    Several distributions install into this one folder, so the metadata may be another's.
    """
    for version in _find(r"\n_VERSION = ['\"](.+)['\"]", package / "tools/pip_package/setup.py"):
        return version
    for folder in package.parent.glob("tensorflow*.dist-info"):
        if match := re.fullmatch(
            r"tensorflow(?:_cpu|_macos|_aarch64)?-(.+)\.dist-info", folder.name
        ):
            return match[1]
    return None


def version_fault(version: str | None) -> str | None:
    if version is not None and version.startswith(TENSORFLOW_MINOR + "."):
        return None
    import platform

    is_split = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    wanted = f"tensorflow{'-cpu' if is_split else ''}=={TENSORFLOW_MINOR}.*"
    return (
        f"TensorFlow {version or 'of an unknown version'} is not supported, so samebits is off "
        f"and TensorFlow is stock; run: pip install '{wanted}'"
    )


def is_cuda_build(package: Path) -> bool:
    pattern = r"is_(?:cuda|rocm)_build\W+True"
    return bool(_find(pattern, package / "python/platform/build_info.py"))


def is_metal_library(path: Path) -> bool:
    return path.parent.name == "tensorflow-plugins" and "metal" in path.name.lower()


def metal_libraries(folders: list[str]) -> list[Path]:
    found = (path for folder in folders for path in Path(folder).glob("tensorflow-plugins/*"))
    return [path for path in found if is_metal_library(path)]
