"""The *kit*: a folder that `make gpu-kit` packs, to be copied with the source tree to a machine
that has a GPU and perhaps no network.

It holds recordings of training steps, an ONNX model, and what a build needs of Highway, GoogleTest
and ONNX Runtime. It is a build product, and its layout may change at any time.
"""

from __future__ import annotations

import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path


class KitError(Exception):
    """The kit is missing or cannot be read."""


@dataclass(frozen=True)
class Kit:
    folder: Path

    @property
    def highway(self) -> Path:
        return self.folder / "highway"

    @property
    def googletest(self) -> Path:
        return self.folder / "googletest"

    @property
    def onnx_headers(self) -> Path:
        return self.folder / "onnxruntime"

    @property
    def onnx_model(self) -> Path:
        """The file of that name with the suffix .npz has its inputs, and the CPU's outputs."""
        return self.folder / "model.onnx"

    @property
    def can_run_onnx(self) -> bool:
        return self.onnx_model.exists() and importlib.util.find_spec("onnxruntime") is not None

    def recording(self, workload: str) -> Path:
        return self.folder / f"{workload}.recording"

    def write_contents(self, workloads: list[str], commit: str | None) -> None:
        contents = {"workloads": workloads, "commit": commit}
        (self.folder / "kit.json").write_text(json.dumps(contents) + "\n")

    def read_contents(self) -> tuple[list[str], str | None]:
        """The recorded workloads, and the commit that recorded them."""
        try:
            contents = json.loads((self.folder / "kit.json").read_text())
            return [str(name) for name in contents["workloads"]], contents["commit"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise KitError(
                f"{self.folder} holds no usable kit ({error}). Run `make gpu-kit` on a machine "
                "with a network, which needs no GPU, and bring that folder along with the tree."
            ) from error
