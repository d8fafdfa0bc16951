"""The logged values of runs, as curves."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from matplotlib.figure import Figure

from mv3dmae.errors import InputError, check_choice

Row = dict[str, float]


def read_rows(run: Path) -> list[Row]:
    """Read a run's log, joined over its resumes in order of time."""
    files = [run] if run.is_file() else sorted(run.rglob("scalars.json"))
    rows = []
    for line in (
        line for file in files for line in file.read_text("utf-8", "replace").splitlines()
    ):
        with suppress(json.JSONDecodeError):  # A killed run can leave half a line.
            rows.append(json.loads(line))
    rows = [row for row in rows if isinstance(row, dict) and "step" in row]
    if not rows:
        raise InputError(f"{run}: no logged values (vis_data/scalars.json) found.")
    return rows


def curve(rows: list[Row], key: str) -> tuple[str, dict[float, float]]:
    """Return the x axis's name and the values along it; a repeated step keeps its last value."""
    having = [row for row in rows if key in row]
    in_training = [row for row in having if "iter" in row]
    points = {row["step"]: row[key] for row in in_training or having}
    return "step" if in_training else "epoch", dict(sorted(points.items()))


def plot_curves(logs: Mapping[str, list[Row]], keys: Sequence[str]) -> Figure:
    """Draw a panel for each key, with a curve for each run's rows."""
    figure = Figure((5 * len(keys), 4), layout="constrained")
    for key, axes in zip(keys, figure.subplots(1, len(keys), squeeze=False)[0], strict=True):
        for name, rows in logs.items():
            check_choice("key", key, {logged for row in rows for logged in row})
            unit, points = curve(rows, key)
            axes.plot(list(points), list(points.values()), ".-", label=name.replace("$", r"\$"))
            axes.set(xlabel=unit, ylabel=key)
        axes.legend(fontsize=6)
    return figure
