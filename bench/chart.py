"""Draws the README's chart: each model's time and error, for samebits and for its peers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.figure
import matplotlib.patches

INK = "#24292f"
MUTED = "#6e7781"
# The colour and the legend of each side.
SIDES = {
    "samebits": ("#2f6fb3", "samebits"),
    "stock": ("#afb8c1", "stock TensorFlow"),
    "JAX": ("#e0913f", "Keras on JAX"),
}
# A bar that is longer than this many times the baseline is cut short.
LONGEST_TIME = 2.0


class Row(NamedTuple):
    label: str
    times: Mapping[str, Mapping[str, Any]]  # By side, a figure of figures.py as JSON.
    errors: Mapping[str, float]  # By side.


def _bars(axes: Any, row: int, values: Mapping[str, float], longest: float, digits: int) -> None:
    """Draw one row's bars one under another, each with its number."""
    height = 0.84 / len(SIDES)
    for place, (side, value) in enumerate(values.items()):
        y = row + (place - (len(values) - 1) / 2) * height
        axes.barh(y, min(value, longest), height=height, color=SIDES[side][0])
        text = f" {value:.{digits}f}"
        axes.text(min(value, longest), y, text, color=INK, va="center", fontsize=7)


def draw(rows: Sequence[Row], note: str, path: Path) -> None:
    canvas = matplotlib.figure.Figure(figsize=(9, 1.4 + 0.42 * len(rows)), layout="constrained")
    times, errors = canvas.subplots(1, 2, sharey=True)
    largest_error = max(error for row in rows for error in row.errors.values())
    for index, row in enumerate(rows):
        medians = {side: figure["median"] for side, figure in row.times.items()}
        _bars(times, index, medians, LONGEST_TIME, 2)
        _bars(errors, index, row.errors, largest_error, 1)

    times.axvline(1, color=MUTED, linewidth=1, linestyle="--", zorder=0)
    times.set_xlim(0, 1.12 * LONGEST_TIME)
    times.set_title("Time of a CPU step relative to stock", color=INK, fontsize=11)
    times.set_xlabel(f"Medians of alternating pairs; {note}", color=MUTED, fontsize=9)
    times.set_yticks(range(len(rows)), [row.label for row in rows], color=INK)
    times.invert_yaxis()
    errors.set_xscale("log")
    errors.set_xlim(right=2.5 * largest_error)
    errors.set_title("Error of the outputs against float64", color=INK, fontsize=11)
    errors.set_xlabel("Relative error, times $10^7$", color=MUTED, fontsize=9)
    for axes in times, errors:
        axes.tick_params(axis="x", which="both", colors=MUTED)
        axes.tick_params(axis="y", length=0)
        axes.spines[["left", "right", "top"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
    keys = [matplotlib.patches.Patch(color=colour, label=name) for colour, name in SIDES.values()]
    canvas.legend(
        handles=keys, loc="outside upper center", ncols=3, frameon=False, title="Shorter is better"
    )
    canvas.savefig(path, dpi=160, facecolor="white", metadata={"Software": None})
