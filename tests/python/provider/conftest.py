"""The tests of the ONNX Runtime provider. They run in strict mode unless they say otherwise."""

import sys

import pytest

from processes import ROOT

sys.path += [str(ROOT / "bench"), str(ROOT / "examples")]


@pytest.fixture(autouse=True)
def strict_mode(monkeypatch):
    """The provider reads its settings whenever a session is opened."""
    monkeypatch.setenv("SAMEBITS_STRICT", "1")
