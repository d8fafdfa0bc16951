"""What a model takes, and one input made ready for it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from .geometry import UpAxis
from .left_out import LeftOut

MESH_POINTS = 8192


@dataclass(frozen=True)
class InputSpec:
    """A model's input. Its parts state what they need, and training adds what it measured.

    Attributes:
        kind: Shapes are y-up `points` or `voxels`, and a `scene` is z-up points.
        channels: Numbers for each point: 3, or 6 with a shape's normals or a scene's colours.
        units: A shape is scaled to `unit radius`, and a scene is in `m`.
        num_points: The points of a shape in training; None if unknown or not limited.
        grid_size: The side of a voxel grid.
        mesh_points: Points sampled from a mesh's surface; None takes its vertices.
        surface: It also reads a shape's whole `Surface`, where the input is a user's own.
        file_unit: The unit of length of shapes for which neither file nor user states one.
        cell: A scene is thinned to one point in each cube of this side, in metres.
    """

    kind: Literal["points", "voxels", "scene"] = "points"
    channels: int = 3
    units: Literal["unit radius", "m"] = "unit radius"
    num_points: int | None = None
    grid_size: int | None = None
    mesh_points: int | None = MESH_POINTS
    surface: bool = False
    file_unit: str = "mm"
    cell: float | None = None

    @classmethod
    def of_scenes(cls, channels: int) -> "InputSpec":
        return cls("scene", channels, units="m", mesh_points=None)

    @property
    def extra(self) -> Literal["colours", "normals"] | None:
        """What a point has besides its coordinates."""
        if self.channels != 6:
            return None
        return "colours" if self.kind == "scene" else "normals"


class Prepared(NamedTuple):
    """One input, ready for a model, and what it takes to carry a prediction back to it.

    Attributes:
        inputs: The model's `points` or `voxels`, and then any `surface`.
        up: The axis that was taken to point up.
        left_out: How many of its points cleaning left out, by cause.
        points: The input's own points or vertices (N, 3), if every one is to get a label.
        valid: (N,), false for the missing returns, strays and ground among them.
        seen: The points (M, 3) of `inputs` in the frame of `points`, if not all the valid ones.
        origin, metres_per_unit: A scene's `inputs` are its `points` less `origin` (3,), in metres.
        cells: In place of `seen`, the row (N,) of `inputs` that stands for each valid point.
    """

    inputs: dict[str, Any]
    up: UpAxis
    left_out: LeftOut
    points: np.ndarray | None = None
    valid: np.ndarray | None = None
    seen: np.ndarray | None = None
    origin: np.ndarray | None = None
    metres_per_unit: float = 1.0
    cells: np.ndarray | None = None
