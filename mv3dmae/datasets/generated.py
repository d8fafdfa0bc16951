"""Shapes made on the fly, for the demo, smoke runs and benchmarks."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from mv3dmae.registry import DATASETS, Count

from .base import ShapeDataset
from .splits import Listing, Shape

Vector = tuple[float, float, float]
CORNERS = ((-1, -1), (-1, 1), (1, -1), (1, 1))


class Part(NamedTuple):
    """A box, or an upright tube whose radius at the top is `taper` times that at the bottom."""

    centre: Vector
    half_size: Vector
    taper: float | None = None


def _table(vary: Callable[[float], float]) -> list[Part]:
    x, y, z = vary(0.8), vary(0.4), vary(0.5)
    legs = [Part((0.85 * x * i, 0, 0.85 * z * j), (0.05, y, 0.05)) for i, j in CORNERS]
    return [Part((0, y, 0), (x, 0.03, z)), *legs]


def _chair(vary: Callable[[float], float]) -> list[Part]:
    x, y, back = vary(0.4), vary(0.35), vary(0.45)
    legs = [Part((0.85 * x * i, 0, 0.85 * x * j), (0.04, y, 0.04)) for i, j in CORNERS]
    return [Part((0, y, 0), (x, 0.04, x)), Part((0, y + back, -x), (x, back, 0.03)), *legs]


def _lamp(vary: Callable[[float], float]) -> list[Part]:
    y, shade, foot = vary(0.7), vary(0.4), vary(0.25)
    return [
        Part((0, y, 0), (shade, vary(0.2), shade), vary(0.45)),
        Part((0, 0, 0), (0.04, y, 0.04), 1.0),
        Part((0, -y, 0), (foot, 0.03, foot)),
    ]


def _airplane(vary: Callable[[float], float]) -> list[Part]:
    length, fin = vary(0.9), vary(0.16)
    return [
        Part((0, 0, 0), (0.08, 0.08, length)),
        Part((0, 0, 0.15), (vary(0.85), 0.01, vary(0.15))),
        Part((0, 0, -0.9 * length), (vary(0.3), 0.01, 0.08)),
        Part((0, fin, -0.9 * length), (0.01, fin, 0.08)),
    ]


def _bottle(vary: Callable[[float], float]) -> list[Part]:
    radius, y, neck = vary(0.28), vary(0.5), vary(0.18)
    return [
        Part((0, 0, 0), (radius, y, radius), 1.0),
        Part((0, y + 0.1, 0), (radius, 0.1, radius), 0.35),
        Part((0, y + 0.2 + neck, 0), (0.35 * radius, neck, 0.35 * radius), 1.0),
    ]


def _shelf(vary: Callable[[float], float]) -> list[Part]:
    x, y, z = vary(0.5), vary(0.8), vary(0.2)
    boards = [Part((0, level, 0), (x, 0.01, z)) for level in np.linspace(-y, y, round(vary(4)))]
    return [Part((-x, 0, 0), (0.01, y, z)), Part((x, 0, 0), (0.01, y, z)), *boards]


RECIPES = {
    "airplane": _airplane,
    "bottle": _bottle,
    "chair": _chair,
    "lamp": _lamp,
    "shelf": _shelf,
    "table": _table,
}


def generate_shape(kind: str, num_points: int, seed: int | tuple[int, ...]) -> np.ndarray:
    """Sample (num_points, 3) y-up points from a shape of `kind` with seeded proportions."""
    rng = np.random.default_rng(seed)
    parts = RECIPES[kind](lambda size: size * rng.uniform(0.7, 1.3))
    areas = np.array([_face_areas(part).sum() for part in parts])
    counts = rng.multinomial(num_points, areas / areas.sum())
    clouds = [_sample(part, count, rng) for part, count in zip(parts, counts, strict=True)]
    return rng.permutation(np.concatenate(clouds))


def _face_areas(part: Part) -> np.ndarray:
    x, y, z = part.half_size
    if part.taper is None:
        return 8 * np.array([y * z, x * z, x * y])
    return np.array([2 * np.pi * x * (1 + part.taper) * y])


def _sample(part: Part, count: int, rng: np.random.Generator) -> np.ndarray:
    points = rng.uniform(-1, 1, (count, 3))
    if part.taper is None:
        areas = _face_areas(part)
        axes = rng.choice(3, count, p=areas / areas.sum())
        points[np.arange(count), axes] = rng.choice((-1, 1), count)
    else:
        angle, radius = np.pi * points[:, 0], 1 + (part.taper - 1) * (points[:, 1] + 1) / 2
        points[:, 0], points[:, 2] = radius * np.cos(angle), radius * np.sin(angle)
    return points * part.half_size + part.centre


@DATASETS.register_module()
class GeneratedShapes(ShapeDataset):
    """Six kinds of simple object; needs no files.

    Args:
        train_shapes, test_shapes: Shapes of each kind in the two published splits.
        num_points: Points in each shape.
        **dataset: As for `ShapeDataset`.
    """

    def __init__(
        self,
        *,
        train_shapes: int = 40,
        test_shapes: int = 10,
        num_points: Count = 1024,
        **dataset: Any,
    ) -> None:
        self.counts, self.num_points = {"train": train_shapes, "test": test_shapes}, num_points
        super().__init__(**dataset)

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        shapes = [
            Shape(
                f"{kind}/{split}_{i:04d}",
                label,
                partial(generate_shape, kind, self.num_points, (int(split == "test"), label, i)),
            )
            for label, kind in enumerate(RECIPES)
            for i in range(self.counts[split])
        ]
        return Listing(shapes, list(RECIPES), "y")
