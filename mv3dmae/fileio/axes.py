"""Which axis points up in a file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mv3dmae.errors import check_choice
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis

from .points import GLTF_SUFFIXES


@dataclass(frozen=True)
class Axes:
    """The up axis of some files. glTF files have their own, which their specification makes y."""

    up: UpAxis = "z"
    gltf_up: UpAxis = "y"

    def __post_init__(self) -> None:
        for axis in (self.up, self.gltf_up):
            check_choice("up axis", axis, TO_Y_UP)

    def __str__(self) -> str:
        return f"{self.up} up (glTF: {self.gltf_up})"

    def of(self, source: object, given: UpAxis | None = None) -> UpAxis:
        """Return the `given` axis, or else the usual one for a file or an array."""
        axis = given or (self.gltf_up if _is_gltf(source) else self.up)
        check_choice("up axis", axis, TO_Y_UP)
        return axis

    def told(self, up: UpAxis | None, sources: Iterable[object]) -> "Axes":
        """Apply a user's word on some files, which covers glTF only if they include some."""
        if up is None:
            return self
        return Axes(up, up if any(map(_is_gltf, sources)) else self.gltf_up)

    def most_common(self, files: Iterable[tuple[object, UpAxis]]) -> "Axes":
        """Follow the majority of files that were read with these axes, if there are any."""
        others, gltf = Counter({self.up: 0}), Counter({self.gltf_up: 0})
        for path, axis in files:
            (gltf if _is_gltf(path) else others)[axis] += 1
        return Axes(others.most_common(1)[0][0], gltf.most_common(1)[0][0])


def _is_gltf(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(tuple(GLTF_SUFFIXES))
