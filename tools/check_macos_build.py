"""Cross-compiles the plug-in for macOS arm64, and checks it against TensorFlow's macOS wheel.

This shows that it builds and that every symbol it imports is there. It does not run it.
"""

import importlib.util
import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build/macos"
FRAMEWORK = "libtensorflow_framework.2.dylib"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def unpack_tensorflow() -> Path:
    package = BUILD / "wheel/tensorflow"
    if not (package / FRAMEWORK).exists():
        platform = ["--platform=macosx_12_0_arm64", "--python-version=3.11", "--no-deps"]
        run(sys.executable, "-m", "pip", "download", *platform, "-d", BUILD, "tensorflow==2.21.0")
        with zipfile.ZipFile(next(BUILD.glob("tensorflow-*.whl"))) as wheel:
            names = [name for name in wheel.namelist() if name.startswith("tensorflow/include/")]
            wheel.extractall(package.parent, [*names, f"tensorflow/{FRAMEWORK}"])
    return package


def zig_tool(name: str, command: str) -> Path:
    spec = importlib.util.find_spec("ziglang")
    assert spec and spec.origin, "run this through `make test-macos`"
    path = BUILD / name
    path.write_text(f'#!/bin/sh\nexec "{Path(spec.origin).with_name("zig")}" {command} "$@"\n')
    path.chmod(0o755)
    return path


def main() -> None:
    tensorflow = unpack_tensorflow()
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_CXX_COMPILER": zig_tool("c++", "c++ -target aarch64-macos.12.0"),
        "CMAKE_AR": zig_tool("ar", "ar"),
        "CMAKE_RANLIB": zig_tool("ranlib", "ranlib"),
        "CMAKE_INSTALL_NAME_TOOL": "true",
        "SAMEBITS_PLUGIN": "ON",
        "SAMEBITS_TENSORFLOW_DIR": tensorflow,
    }
    run("cmake", "-S", ROOT, "-B", BUILD, "-GNinja", *(f"-D{k}={v}" for k, v in settings.items()))
    subprocess.run(["cmake", "--build", BUILD], check=True)

    listing = run("llvm-nm", "-m", "--undefined-only", BUILD / "libsamebits_tensorflow.dylib")
    imports = dict(re.findall(r"external (\S+) \((.*)\)", listing))
    exported = set(run("llvm-nm", "-gjU", tensorflow / FRAMEWORK).split())
    wanted = {symbol for symbol, source in imports.items() if source != "from libSystem"}
    if missing := sorted(wanted - exported) or not wanted:
        sys.exit(f"TensorFlow's macOS wheel does not export: {missing}")
    print(f"The plug-in imports {len(wanted)} symbols from TensorFlow, and its wheel has them all.")


if __name__ == "__main__":
    main()
