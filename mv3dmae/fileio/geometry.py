"""What a format's reader is asked for, and what it gives."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Extra = Literal["colours", "normals"]


@dataclass(frozen=True)
class Request:
    """What to read besides the coordinates.

    Attributes:
        extra: Each point's colour or normal.
        columns: Names for the columns of a table.
        labels: The column called `label`, if there is one.
        sample: A sample of a large scan will do.
    """

    extra: Extra | None = None
    columns: tuple[str, ...] = ()
    labels: bool = False
    sample: bool = False


@dataclass(frozen=True)
class Geometry:
    """A file's own points or vertices, once each and in order.

    Attributes:
        rows: (N, 3), or (N, 6) with the `extra` that was asked for.
        faces: Triangles (F, 3), as indices of `rows`.
        labels: (N,) numbers or names.
        metres_per_unit: The unit of length, where the file states one.
        thinned: The rows are only a sample.
    """

    rows: np.ndarray
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    labels: np.ndarray | None = None
    metres_per_unit: float | None = None
    thinned: bool = False
