"""What `fit` prints."""

from statistics import mean
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mv3dmae.apis import FitReport, PointFitReport


def _describe_sections(sections: dict[str, bool]) -> str:
    text = f"Judging by {', '.join(name for name, used in sections.items() if used)}."
    if unused := [name for name, used in sections.items() if not used]:
        text += f" Cross-validation found no gain from {' or '.join(unused)}."
    return text


def describe_classes(report: "FitReport") -> str:
    from scipy.stats import binomtest

    if report.accuracy is None:
        return "No held-out accuracy: every class has only one shape."
    total = int(report.confusion.sum())
    low, high = binomtest(int(report.confusion.trace()), total).proportion_ci(method="wilson")
    lines = [
        f"Held-out accuracy: {report.accuracy:.1f}% of {total} shapes ({report.method}); 95% "
        f"interval {100 * low:.1f} to {100 * high:.1f}."
    ]
    if report.linear_accuracy is not None:
        lines.append(f"Before fine-tuning: {report.linear_accuracy:.1f}%.")
    if len(report.sections) > 1:
        lines.append(_describe_sections(report.sections))
    names = [f"{number} {name}" for number, name in enumerate(report.classes, 1)]
    rows = [["", *range(1, len(names) + 1)], *zip(names, *report.confusion.T, strict=True)]
    left, cell = max(map(len, names)), len(str(max(report.confusion.max(), len(names)))) + 1
    lines.append("Confusion matrix (rows are true, columns predicted):")
    lines += [f"{name:<{left}}" + "".join(f"{n:>{cell}}" for n in counts) for name, *counts in rows]
    return "\n".join(lines)


def describe_points(report: "PointFitReport") -> str:
    if report.accuracy is None:
        return "No held-out accuracy: that needs a second labelled file."
    width = max(map(len, report.iou))
    return "\n".join(
        [
            f"Held-out accuracy: {report.accuracy:.1f}% of the surface; "
            f"mean IoU {mean(report.iou.values()):.1f} ({report.method}).",
            *(f"  {name:<{width}} {iou:5.1f}" for name, iou in report.iou.items()),
        ]
    )
