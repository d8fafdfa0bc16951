"""What a format's reader is asked for, and what it gives."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mv3dmae.errors import InputError

Extra = Literal["colours", "normals"]


@dataclass(frozen=True)
class Request:
    """What to read besides the coordinates.

    Attributes:
        extra: Each point's colour or normal.
        columns: Names for the columns of a table.
        labels: The column called `label`, if there is one.
        sample: A sample of a large scan will do.
        optional: A reader may leave `extra` out, where it would otherwise raise.
        fields: Every column of a table, by name.
    """

    extra: Extra | None = None
    columns: tuple[str, ...] = ()
    labels: bool = False
    sample: bool = False
    optional: bool = False
    fields: bool = False

    def reading_extra(self) -> AbstractContextManager[None]:
        """Return a context that, if `extra` is optional, passes over the lack of it."""
        return suppress(InputError) if self.optional else nullcontext()


@dataclass(frozen=True)
class Geometry:
    """A file's own points or vertices, once each and in order.

    Attributes:
        rows: (N, 3), or (N, 6) with the `extra` that was asked for.
        faces: Triangles (F, 3), as indices of `rows`.
        labels: (N,) numbers or names.
        metres_per_unit: The unit of length, where the file states one.
        thinned: The rows are only a sample.
        fields: Columns (N,) by their lower-case names, if they were asked for and there are any.
        polygons: Which of the file's faces each triangle (F,) is part of, unless all are triangles.
        face_labels: Numbers for the file's own faces.
    """

    rows: np.ndarray
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    labels: np.ndarray | None = None
    metres_per_unit: float | None = None
    thinned: bool = False
    fields: dict[str, np.ndarray] | None = None
    polygons: np.ndarray | None = None
    face_labels: np.ndarray | None = None
