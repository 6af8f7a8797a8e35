"""Shows the devices and their self-tests. The exit status is 1 if a selected device fails."""

import argparse
import sys

import onnxruntime

from onnxruntime_ep_samebits import native


def _self_test(name: str) -> str:
    """Returns why the device fails, or "" if it passes."""
    try:
        _, passed, _, refusal, *_ = native.ask_helper("test", name)[-1]
    except RuntimeError as error:
        return str(error)
    return "" if passed == "1" else refusal or "no reason was given"


def main() -> int:
    argparse.ArgumentParser("python -m onnxruntime_ep_samebits", description=__doc__).parse_args()
    records = native.ask_helper("list")

    def of_kind(kind: str) -> list[list[str]]:
        return [fields for first, *fields in records if first == kind]

    print(f"{native.get_ep_name()} for ONNX Runtime {onnxruntime.__version__}")
    print(f"library: {native.get_library_path()}\n")
    is_healthy = not of_kind("complaint")
    admitted = [setting for _, setting in native.ask_helper("admitted")]
    chosen = {route for (routes,) in of_kind("choice") for route in routes.split()}
    chosen |= {name for name, is_selected in of_kind("cpu") if is_selected == "1"}
    devices = [("SAMEBITS_CPU", name, "CPU") for name, _ in of_kind("cpu") if name != "reference"]
    devices += [("SAMEBITS_GPU", each[0], f"{each[2]} ({each[1]})") for each in of_kind("gpu")]
    for variable, setting, name in devices:
        failure = _self_test(setting)
        is_healthy &= not (failure and setting in chosen)
        role = "cpu" if variable == "SAMEBITS_CPU" and setting in chosen else ""
        role = f"gpu:{admitted.index(setting)}" if setting in admitted else role
        verdict = f"FAILS the self-test: {failure}" if failure else "passes the self-test"
        print(f"{role:6} {variable}={setting:14} {name}: {verdict}")
    print(f"\nSessions run on {'gpu:0' if admitted else 'the CPU'}.")
    for line in [advice for _, advice in of_kind("driver") if advice and not admitted]:
        print(line)
    for (line,) in of_kind("complaint"):
        print(line)
    return 0 if is_healthy else 1


if __name__ == "__main__":
    sys.exit(main())
