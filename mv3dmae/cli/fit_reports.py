"""What `fit` prints."""

from statistics import mean
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mv3dmae.apis import FitReport, PointFitReport

LISTED_SUSPECTS = 10


def _describe_sections(sections: dict[str, bool]) -> str:
    text = f"Judging by {', '.join(name for name, used in sections.items() if used)}."
    if unused := [name for name, used in sections.items() if not used]:
        text += f" Cross-validation found no gain from {' or '.join(unused)}."
    return text


def _describe_worst(report: "FitReport") -> str:
    counts, right = report.confusion.sum(1), report.confusion.diagonal()
    worst = min(counts.nonzero()[0], key=lambda label: right[label] / counts[label])
    if right[worst] == counts[worst]:
        return ""
    return f" The worst is {report.classes[worst]}, with {right[worst]} of {counts[worst]} right."


def describe_classes(report: "FitReport") -> str:
    from scipy.stats import binomtest

    if report.accuracy is None:
        return "No held-out accuracy: every class has only one shape."
    total = int(report.confusion.sum())
    low, high = binomtest(int(report.confusion.trace()), total).proportion_ci(method="wilson")
    lines = [
        f"Held-out accuracy: {report.accuracy:.1f}% of {total} shapes ({report.method}); 95% "
        f"interval {100 * low:.1f} to {100 * high:.1f}.",
        f"Mean class accuracy: {report.mean_class_accuracy:.1f}%.{_describe_worst(report)}",
    ]
    if report.finetuned:
        lines.append(f"Before fine-tuning: {report.linear_accuracy:.1f}%.")
    elif report.finetuned is not None:
        lines.append("Fine-tuning did not validate better, so the encoder is left as it was.")
    if len(report.sections) > 1:
        lines.append(_describe_sections(report.sections))
    names = [f"{number} {name}" for number, name in enumerate(report.classes, 1)]
    rows = [["", *range(1, len(names) + 1)], *zip(names, *report.confusion.T, strict=True)]
    left, cell = max(map(len, names)), len(str(max(report.confusion.max(), len(names)))) + 1
    lines.append("Confusion matrix (rows are true, columns predicted):")
    lines += [f"{name:<{left}}" + "".join(f"{n:>{cell}}" for n in counts) for name, *counts in rows]
    if suspects := report.suspects[:LISTED_SUSPECTS]:
        lines.append(f"Labels to check, {len(suspects)} of {len(report.suspects)}; --json has all:")
        lines += [f"  {s.path}: labelled {s.label}, looks like {s.predicted}" for s in suspects]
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
