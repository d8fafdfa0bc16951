"""Generated machine parts that differ only in a detail or in size, in millimetres."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation
from shapely import Point, Polygon, box

# A hexagon bolt's width across the flats and its head's height, by its thread (ISO 4017).
HEADS = {6: (10, 4.0), 8: (13, 5.3), 12: (18, 7.5)}


def plate(holes: int, rng: np.random.Generator) -> trimesh.Trimesh:
    """The holes lie anywhere on it, so that only their number tells the classes apart."""
    sides, radius = rng.uniform((60, 40), (120, 80)), rng.uniform(2, 4.5)
    outline, centres = box(0, 0, *sides), np.empty((0, 2))
    while len(centres) < holes:
        centre = rng.uniform(2 * radius, sides - 2 * radius)
        if (np.linalg.norm(centres - centre, axis=1) > 3 * radius).all():
            outline, centres = outline - Point(centre).buffer(radius), np.r_[centres, [centre]]
    return trimesh.creation.extrude_polygon(outline, rng.uniform(2, 6))


def gear(teeth: int, rng: np.random.Generator) -> trimesh.Trimesh:
    """Its diameter says nothing of its teeth."""
    radius = rng.uniform(15, 40)
    module = 2 * radius / teeth
    angles = (np.arange(teeth)[:, None] + [0, 0.2, 0.45, 0.65]).ravel() * 2 * np.pi / teeth
    radii = radius + module * np.tile([-1.25, 1, 1, -1.25], teeth)
    outline = Polygon(np.c_[np.cos(angles), np.sin(angles)] * radii[:, None])
    bore = Point(0, 0).buffer(radius * rng.uniform(0.12, 0.35))
    return trimesh.creation.extrude_polygon(outline - bore, radius * rng.uniform(0.2, 0.6))


def bolt(thread: int, rng: np.random.Generator) -> trimesh.Trimesh:
    """Its length goes with its thread, so that its proportions say little."""
    (flats, height), length = HEADS[thread], thread * rng.uniform(2.5, 7)
    head = trimesh.creation.cylinder(flats / 3**0.5, height, sections=6)
    shank = trimesh.creation.cylinder(thread / 2, length)
    return head + shank.apply_translation((0, 0, (height + length) / 2))


Maker = Callable[[np.random.Generator], trimesh.Trimesh]
TASKS: dict[str, dict[str, Maker]] = {
    "holes": {f"{count} holes": partial(plate, count) for count in (3, 4)},
    "teeth": {f"{count} teeth": partial(gear, count) for count in (18, 20)},
    "bolts": {f"M{thread}": partial(bolt, thread) for thread in HEADS},
}


def write_parts(task: str, folder: Path, counts: dict[str, int], seed: int = 0) -> None:
    """Write `CLASS/SPLIT/N.stl` at random poses, with so many of each split."""
    rng = np.random.default_rng(seed)
    for name, make in TASKS[task].items():
        for split, count in counts.items():
            (folder / name / split).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                mesh = make(rng)
                mesh.vertices = Rotation.random(rng=rng).apply(mesh.vertices)
                mesh.export(folder / name / split / f"{split}{number}.stl")
