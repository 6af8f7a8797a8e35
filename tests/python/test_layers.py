"""The C++ layers of docs/architecture.md. test_python_layers.py does the same for Python."""

import re

from processes import ROOT

SOURCE = ROOT / "src"
# Lowest first. A layer may include only itself and those before it.
LAYERS = [
    "numerics",
    "platform",
    "core",
    "backends",
    "ops",
    "fusion",
    "graph",
    "replay",
    "runtime",
    "inference",
    "frontends",
]
FILES = [path for path in SOURCE.rglob("*") if path.suffix in (".cc", ".h")]


def includes():
    """Yield each file and each header that it includes, both as tuples of path parts."""
    for path in FILES:
        for header in re.findall(r'#include [<"](\w+/[^">]+)', path.read_text()):
            yield path.relative_to(SOURCE).parts, tuple(header.split("/"))


def test_every_folder_has_its_place_in_the_order():
    assert {path.name for path in SOURCE.iterdir()} == set(LAYERS)


def test_includes_point_down():
    pairs = [(file, header) for file, header in includes() if header[0] in LAYERS]
    assert len(pairs) > 100
    assert [(f, h) for f, h in pairs if LAYERS.index(h[0]) > LAYERS.index(f[0])] == []


def test_only_the_runtime_and_the_plug_in_choose_a_back_end():
    def may_include(file, header):
        return file[0] in ("runtime", "frontends") or file[:2] == header[:2]

    assert [(f, h) for f, h in includes() if h[0] == "backends" and not may_include(f, h)] == []


def test_a_gpu_driver_is_known_only_to_itself_and_the_list_of_drivers():
    drivers = ("cuda", "metal", "opencl")
    pairs = [(f, h) for f, h in includes() if h[:2] == ("backends", "gpu") and h[2] in drivers]
    assert {file for file, header in pairs if file[:3] != header[:3]} == {("runtime", "drivers.cc")}


def test_only_its_front_end_knows_tensorflow():
    foreign = ("tensorflow", "absl", "tsl", "xla", "Eigen", "unsupported")
    users = {file[:2] for file, header in includes() if header[0] in foreign}
    assert users == {("frontends", "tensorflow")}
    naming = {
        path.relative_to(SOURCE).parts[:2]
        for path in FILES
        if re.search(r"\b(tf|tensorflow|tf_plugin)::", path.read_text())
    }
    assert naming == {("frontends", "tensorflow")}


def test_only_its_front_end_knows_onnx_runtime():
    naming = {
        path.relative_to(SOURCE).parts[:2]
        for path in FILES
        if re.search(r"\b(Ort|onnx)::|#include <onnx", path.read_text())
    }
    assert naming == {("frontends", "onnxruntime")}


def test_no_front_end_knows_another():
    assert [(f, h) for f, h in includes() if h[0] == "frontends" and f[:2] != h[:2]] == []


def test_the_adapters_need_none_of_tensorflows_headers():
    """They are compiled once, for every version of TensorFlow."""
    headers = {}
    for file, header in includes():
        headers.setdefault(file, set()).add(header)
    reached = {file for file in headers if "adapters" in file}
    assert len(reached) > 10
    while more := {header for file in reached for header in headers.get(file, ())} - reached:
        reached |= more
    assert [header for header in reached if header[0] not in LAYERS] == []


def test_every_back_end_has_a_file_for_every_primitive():
    primitives = re.findall(
        r"virtual void (\w+)\(const [A-Z]", (SOURCE / "core/backend.h").read_text()
    )
    assert "dot" in primitives
    for backend in (SOURCE / "backends").iterdir():
        assert [name for name in primitives if not (backend / f"{name}.cc").exists()] == []
