"""Runs a script as `python SCRIPT` would, and leaves what it saw in a folder for launch.py."""

import atexit
import contextlib
import json
import os
import sys
import threading
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from samebits import eager_random, installation, native, startup
from samebits.audit.receipt import ReceiptWriter
from samebits.audit.steps import Steps
from samebits.audit.watching import step_hooks
from samebits.audit.watching.causes import Causes
from samebits.audit.watching.origins import Origins
from samebits.importing import after_import


class Watch(Steps):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = json.loads((folder / "plan.json").read_text())
        super().__init__(ReceiptWriter(self.plan["receipt"]) if self.plan["receipt"] else None)
        self.origins = Origins()
        self.causes = Causes(self.origins)
        self.moments: list[tuple[str, int, bool]] = [("", 0, True)]
        self.notes: list[str] = []
        self.is_auditing = False
        self.has_failed = False
        self.process = os.getpid()

    def reading(self) -> contextlib.AbstractContextManager[None]:
        return self.origins.muted()

    def on_step(self, kind: str, number: int, has_ended: bool) -> None:
        if number > (self.plan["most_steps"] or number):
            self.finish()
            os._exit(0)
        if self.plan["logs_ops"]:
            self.origins.step = len(self.moments)
            self.moments.append((kind, number, has_ended))

    def start_audit(self, tensorflow: ModuleType) -> None:
        if fault := installation.version_fault(tensorflow.__version__):
            self.notes.append(f"No op was watched: {fault}")
            return
        eager_random.most_kernels = None
        logs_ops = self.plan["logs_ops"]
        unfuses = logs_ops and not startup.is_active()
        try:
            log_folder = str(self.folder) if logs_ops else ""
            native.call("start_audit", log_folder, self.plan["wanted_call"], unfuses)
        except (OSError, native.NativeError) as error:
            self.notes.append(f"No op was watched: {error}")
            return
        self.origins.start_marking()
        self.is_auditing = True

    def _sites_and_copies(self) -> tuple[list[dict[str, Any]], native.Records]:
        if not self.is_auditing:
            return [], []
        records = native.call("audit_records")
        resolve = self.origins.resolver()
        sites = []
        for _, node, op, dtype, device, backend, call, number, calls, seconds in (
            record for record in records if record[0] == "site"
        ):
            origin, is_eager = resolve(node, int(call))
            sites.append(
                {
                    "number": int(number),
                    "node": node,
                    "kernel": op,
                    "dtype": dtype,
                    "device": device.rpartition("/device:")[2],
                    "backend": backend,
                    "is_exempt": bool(native.call("is_exempt", op)),
                    "is_eager": is_eager,
                    "is_muted": call == "0",
                    "calls": int(calls),
                    "seconds": float(seconds),
                    **origin._asdict(),
                }
            )
        return sites, [record[1:] for record in records if record[0] == "copy"]

    def finish(self) -> None:
        if os.getpid() != self.process:
            return
        self.close(complete=not self.has_failed)
        sites, copies = self._sites_and_copies()
        summary = {
            "has_plugin": startup.is_active(),
            "sites": sites,
            "copies": copies,
            "causes": self.causes.found(),
            "moments": self.moments,
            "steps": self.count(),
            "notes": self.notes,
        }
        (self.folder / "summary.draft").write_text(json.dumps(summary))
        (self.folder / "summary.draft").replace(self.folder / "summary.json")


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def main() -> None:
    _, folder, *sys.argv = sys.argv
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    watch = Watch(Path(folder))
    watch.close(complete=False)  # An older receipt must not pass for this run's.
    atexit.register(watch.finish)
    watch.origins.install()
    watch.causes.install()
    step_hooks.install(watch)
    after_import("tensorflow", watch.start_audit)

    script = os.path.abspath(sys.argv[0])
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = script
    try:
        exec(compile(Path(script).read_bytes(), script, "exec", dont_inherit=True), vars(module))
    except SystemExit as exit:
        watch.has_failed = bool(exit.code)
        raise
    except BaseException as error:
        watch.has_failed = True
        inner = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error.with_traceback(inner), inner)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
