"""Results of several configs and seeds, side by side."""

import os
import statistics
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from mv3dmae.errors import check_choice

Results = Mapping[str, Sequence[Mapping[str, float]]]  # Each seed's metrics, by config name.


def markdown_table(results: Results) -> str:
    """Give each metric as mean ± sample deviation over the seeds."""
    metrics = list(dict.fromkeys(metric for runs in results.values() for metric in runs[0]))
    rows = [["config", "seeds", *metrics], ["---"] * (2 + len(metrics))]
    for name, runs in results.items():
        cells = [_cell([run[metric] for run in runs if metric in run]) for metric in metrics]
        rows.append([f"`{name}`".replace("|", r"\|"), str(len(runs)), *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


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
