"""All that a file says of a shape, beyond the few points that are sampled from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mv3dmae.ops.discs import Discs, fit_discs

# With fewer points, a scan's discs show little more than its splats do.
MIN_DENSE_POINTS = 4096


@dataclass(frozen=True)
class Surface:
    """A mesh's triangles or a scan's points, in the frame of the model's `points`.

    Attributes:
        vertices: float32 (N, 3), at their scale, of about unit radius.
        faces: A mesh's triangles, int32 (F, 3).
        colours: float32 (N, 3), from 0 to 1, if the file has any.
        size: The true sides (3,) of its box, in millimetres.
        stands: Its y axis is known to point up.
    """

    vertices: np.ndarray
    faces: np.ndarray | None = None
    colours: np.ndarray | None = None
    size: np.ndarray | None = None
    stands: bool = True

    @property
    def is_dense(self) -> bool:
        return self.faces is not None or len(self.vertices) >= MIN_DENSE_POINTS

    @cached_property
    def discs(self) -> Discs:
        return fit_discs(self.vertices)
