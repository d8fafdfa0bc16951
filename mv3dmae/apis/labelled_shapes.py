"""Labelled files with their features, in as little memory as `fit` can do with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from mv3dmae.datasets.class_folders import Labelled
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.left_out import LeftOut
from mv3dmae.structures.sections import Section

KEPT_POINTS = 1024


@dataclass
class LabelledShapes:
    """One row for each usable file.

    Attributes:
        files, sections: Their labels, and the parts of their features.
        features: float16 (n, F).
        clouds: Some of each one's canonical points (N, 3), float16, in a random order.
        sizes: The longest side (n,) in millimetres; 0 for a model that reads no surfaces.
        left_out: For each file that lost points to cleaning, how many, by cause.
    """

    files: list[Labelled]
    sections: Sequence[Section]
    features: np.ndarray
    clouds: list[np.ndarray] = field(default_factory=list)
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0))
    left_out: dict[Path, LeftOut] = field(default_factory=dict)

    @classmethod
    def gather(
        cls, files: Sequence[Labelled], sections: Sequence[Section], samples: Iterable[ShapeSample]
    ) -> Self:
        """Take an embedder's results for `files`, of which some may be missing."""
        shapes = cls([], sections, np.empty((len(files), sections[-1].end), np.float16))
        sizes = []
        for row, sample in enumerate(samples):
            shapes.files.append(files[sample.sample_idx])
            shapes.features[row] = sample.feature.numpy()
            order = np.random.default_rng(0).permutation(len(sample.points))[:KEPT_POINTS]
            shapes.clouds.append(sample.points.numpy()[order].astype(np.float16))
            sizes.append(np.max(sample.get("size", 0.0)))
            if sample.left_out:
                shapes.left_out[sample.path] = sample.left_out
        shapes.features, shapes.sizes = shapes.features[: len(sizes)], np.array(sizes)
        return shapes

    def keep(self, rows: np.ndarray) -> None:
        """Keep only some rows (m,), which are in rising order."""
        for place, row in enumerate(rows):  # In place, since the features may fill the memory.
            self.features[place] = self.features[row]
        self.features, self.sizes = self.features[: len(rows)], self.sizes[rows]
        self.files = [self.files[row] for row in rows]
        self.clouds = [self.clouds[row] for row in rows]
