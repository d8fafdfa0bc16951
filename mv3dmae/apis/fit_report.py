"""What `fit` says of the classifier that it has made."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mv3dmae.structures.geometry import UpAxis
from mv3dmae.structures.left_out import LeftOut


class Suspect(NamedTuple):
    """A training file, its label, and the other class that it was given while held out."""

    path: Path
    label: str
    predicted: str


@dataclass(frozen=True)
class FitReport:
    """How a fitted model does on shapes that it has not seen.

    Attributes:
        classes: Names, in the order of the matrix.
        confusion: (C, C) counts; a row is a true class, and a column a predicted one.
        method: Which shapes were held out.
        trained_on: The number of shapes behind the saved model.
        up, gltf_up: The axis that was taken to point up in the files, and in glTF files.
        linear_accuracy: After fine-tuning, the linear classifier's on the same shapes.
        left_out: For each file that lost points to cleaning, how many, by cause.
        sections: Each section of the feature that the files had, and whether the model uses it.
        suspects: The files whose labels look wrong, the most suspect first.
        conflicts: Pairs of files that hold one shape, in two classes.
        finetuned: Whether the fine-tuned encoder was kept; None if there was none.
    """

    classes: list[str]
    confusion: np.ndarray
    method: str
    trained_on: int
    up: UpAxis
    gltf_up: UpAxis
    linear_accuracy: float | None = None
    left_out: dict[Path, LeftOut] = field(default_factory=dict)
    sections: dict[str, bool] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    conflicts: list[tuple[Path, Path]] = field(default_factory=list)
    finetuned: bool | None = None

    @property
    def accuracy(self) -> float | None:
        """In percent; None if there were too few shapes to hold any out."""
        total = self.confusion.sum()
        return float(100 * self.confusion.trace() / total) if total else None

    @property
    def mean_class_accuracy(self) -> float | None:
        """In percent, over the classes that had shapes held out."""
        counts = self.confusion.sum(1)
        shares = self.confusion.diagonal()[counts > 0] / counts[counts > 0]
        return float(100 * shares.mean()) if len(shares) else None

    def record(self) -> dict[str, Any]:
        """Return it as `fit --json` prints it."""
        return {
            "accuracy": self.accuracy,
            "mean_class_accuracy": self.mean_class_accuracy,
            "confusion": self.confusion.tolist(),
            "suspects": [{**s._asdict(), "path": str(s.path)} for s in self.suspects],
            "conflicts": [list(map(str, pair)) for pair in self.conflicts],
            "finetuned": self.finetuned,
            "classes": self.classes,
            "method": self.method,
            "sections": self.sections,
            "up": self.up,
        }
