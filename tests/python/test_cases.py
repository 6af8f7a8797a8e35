"""The cases with known answers in tests/cases, on both devices."""

from processes import ROOT, python

CASES = ROOT / "tests/cases"


def test_the_contract_cases_match_the_oracle():
    result = python(CASES / "runner.py", CASES / "contract_cases.py", SAMEBITS_STRICT=1)
    assert result.stdout == "7 passed, 0 failed\n"
