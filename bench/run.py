"""`make bench`: each figure as a ratio to a baseline that is measured in the same run.

The results of each section go to build/bench/SECTION.json. A missed target is printed, and does
not change the exit status, since a busy machine can cause one.
"""

import argparse
import json
import os
import platform
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from comparing import Plan
from figures import Figure
from model_sections import JUDGED, MODELS, TRAINING_STEPS
from sections import DEFAULT_SECTIONS, SECTIONS

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "build" / "bench"
CHART = ROOT / "docs" / "speed.png"


def machine() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def measure(section: str, plan: Plan) -> list[Figure]:
    """Print a section's figures as they come, and save them."""
    started = time.monotonic()
    tables: list[dict[str, Any]] = []
    figures = []
    for line in SECTIONS[section](plan):
        if isinstance(line, Figure):
            figures.append(line)
            tables[-1]["figures"].append(line.as_json())
        else:
            tables.append({"title": line, "figures": []})
            print()
        print(line, flush=True)
    seconds = round(time.monotonic() - started)
    results = {"machine": machine(), "pairs": plan.pairs, "seconds": seconds, "tables": tables}
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{section}.json").write_text(json.dumps(results, indent=2) + "\n")
    return figures


def saved_tables(section: str, names: Iterable[str]) -> list[dict[str, Any]]:
    """Return each table of a section's latest run, as its figures by name."""
    path = RESULTS / f"{section}.json"
    saved = json.loads(path.read_text())["tables"] if path.exists() else []
    tables = [{figure["name"]: figure for figure in table["figures"]} for table in saved]
    if not tables or not tables[0].keys() >= set(names):
        raise SystemExit(f"The chart needs a whole run of the section {section}.")
    return tables


def draw_chart() -> None:
    import chart

    ours, on_jax = saved_tables("steps", TRAINING_STEPS)
    [large] = saved_tables("models", MODELS)
    errors = dict(zip(chart.SIDES, saved_tables("errors", JUDGED), strict=True))

    def row(label: str, model: str, times: dict[str, Any]) -> chart.Row:
        own = {side: table[model]["median"] for side, table in errors.items() if model in table}
        return chart.Row(label, {side: time for side, time in times.items() if time}, own)

    rows = [
        row(name, name, {"samebits": ours[name], "JAX": on_jax.get(name)})
        for name in TRAINING_STEPS
    ]
    rows += [row(name, case[1], {"samebits": large[name]}) for name, case in MODELS.items()]
    chart.draw(rows, machine(), CHART)
    print(f"Drew {CHART.relative_to(ROOT)}.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--pairs", type=int, default=7, help="of samples for a figure; default: 7")
    parser.add_argument(
        "--only", default="", help="the workloads, models and functions whose names hold this text"
    )
    parser.add_argument(
        "--program",
        type=Path,
        default=ROOT / "build" / "main" / "samebits-conformance",
        help="the path of samebits-conformance",
    )
    parser.add_argument("--gpu", default="opencl", help="the OpenCL device, as in SAMEBITS_GPU")
    parser.add_argument(
        "--chart",
        action="store_true",
        help="draw docs/speed.png from the latest results; without sections, measure nothing",
    )
    arguments = parser.parse_args()
    for section in arguments.sections:
        if section not in SECTIONS:
            parser.error(f"no section is called {section}; choose from {', '.join(SECTIONS)}")
    if arguments.pairs < 1:
        parser.error(f"--pairs takes a whole number above 0, not {arguments.pairs}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    plan = Plan(arguments.pairs, arguments.program.absolute(), arguments.gpu, arguments.only)
    if sections := arguments.sections or ([] if arguments.chart else DEFAULT_SECTIONS):
        print(f"On {machine()}: the median of alternating pairs, its range and its target.")
        judged = [each for name in sections for each in measure(name, plan) if each.target]
        met = sum(figure.is_met for figure in judged)
        print(f"\n{met} of {len(judged)} targets met; results in {RESULTS.relative_to(ROOT)}/.")
    if arguments.chart:
        draw_chart()


if __name__ == "__main__":
    main()
