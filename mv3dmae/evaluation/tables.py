"""Results of several configs and seeds, side by side."""

import csv
import io
import os
import re
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mv3dmae.errors import check_choice
from mv3dmae.fileio.outputs import read_header, write_output

Results = Mapping[str, Sequence[Mapping[str, float]]]  # Each seed's metrics, by config name.
Costs = Mapping[str, tuple[int, int]]  # Parameters and multiply-accumulates, by config name.
COST_COLUMNS = ("M parameters", "GMAC")
LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$"}
)


def write_tables(results: Results, costs: Costs, folder: Path) -> None:
    """Write `table.md`, `table.tex` and `table.csv`, with each metric's mean and deviation."""
    metrics = list(dict.fromkeys(metric for runs in results.values() for metric in runs[0]))
    header = ["config", "seeds", *metrics, *COST_COLUMNS]
    rows, numbers = [], []
    for name, runs in results.items():
        values = [[run[metric] for run in runs if metric in run] for metric in metrics]
        cost = [f"{costs[name][0] / 1e6:.4g}", f"{costs[name][1] / 1e9:.4g}"]
        rows.append([name, str(len(runs)), *map(_cell, values), *cost])
        numbers.append([name, len(runs), *(n for seeds in values for n in _moments(seeds)), *cost])
    columns = [column for metric in metrics for column in (metric, f"{metric} std")]
    texts = {
        "md": _markdown(header, rows),
        "tex": _latex(header, rows),
        "csv": _csv([["config", "seeds", *columns, *COST_COLUMNS], *numbers]),
    }
    for suffix, text in texts.items():
        with write_output(folder / f"table.{suffix}", _is_table) as file:
            file.write(text.encode())


def _is_table(path: Path) -> bool:
    return bool(re.search(rb"config\W+seeds\b", read_header(path)))


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    named = ([f"`{name}`", *cells] for name, *cells in rows)
    lines = (header, ["---"] * len(header), *named)
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in escaped)


def _latex(header: list[str], rows: list[list[str]]) -> str:
    top, *body = (" & ".join(c.translate(LATEX) for c in row) + r" \\" for row in (header, *rows))
    begin = r"\begin{tabular}{l" + "r" * (len(header) - 1) + "}"
    return "\n".join([begin, r"\hline", top, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def _csv(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell


def _moments(values: Sequence[float]) -> tuple[float | None, float | None]:
    mean = statistics.mean(values) if values else None
    return mean, statistics.stdev(values) if len(values) > 1 else None


def _cell(values: Sequence[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.4g}" if values else ""
    return f"{statistics.mean(values):.4g} ± {statistics.stdev(values):.2g}"


def plot_metric(results: Results, metric: str) -> Figure:
    """Draw one metric's mean and deviation for the configs that have it, in their order."""
    check_choice("metric", metric, {name for runs in results.values() for name in runs[0]})
    values = {n: [run[metric] for run in runs] for n, runs in results.items() if metric in runs[0]}
    shared = os.path.commonprefix(list(values)).rpartition("_")[0]  # noqa: RUF071
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    axes.errorbar(
        range(len(values)),
        [statistics.mean(seeds) for seeds in values.values()],
        [statistics.stdev(seeds) if len(seeds) > 1 else 0 for seeds in values.values()],
        fmt="o-",
    )
    names = [name.removeprefix(shared).lstrip("_") for name in values]
    axes.set_xticks(range(len(values)), names, rotation=20, ha="right", parse_math=False)
    axes.set_ylabel(metric)
    return figure
