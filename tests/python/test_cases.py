"""The cases with known answers in tests/cases, on both devices."""

import pytest

from processes import ROOT, python

CASES = ROOT / "tests/cases"


@pytest.mark.parametrize(("name", "count"), [("contract", 7), ("core", 10), ("field", 27)])
def test_every_case_passes_in_strict_mode(name, count):
    result = python(CASES / "runner.py", CASES / f"{name}_cases.py", SAMEBITS_STRICT=1)
    assert result.stdout == f"{count} passed, 0 failed\n"
