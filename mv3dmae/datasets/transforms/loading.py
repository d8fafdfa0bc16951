"""The start of every pipeline: a file, an array or a trimesh object, as rows or as a grid."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import Extra, array_rows, column_names, from_array, in_model_units
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.mesh import check_trimesh, from_scene, trimesh_rows
from mv3dmae.fileio.points import Shape, read_shape, with_surface
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, read_voxels

if TYPE_CHECKING:
    import trimesh

type Source = str | Path | np.ndarray | Tensor | trimesh.Geometry
type Sources = Source | Iterable[Source]


def each_source(sources: Sources) -> list[Source]:
    """Make a list of one source or several."""
    if isinstance(sources, str | np.ndarray | Tensor) or not isinstance(sources, Iterable):
        return [sources]
    return list(sources)


def path_of(source: Source) -> Path | None:
    return Path(source) if isinstance(source, str | Path) else None


def name_of(source: Source) -> str:
    """Name a source in a message."""
    return str(path_of(source) or ("The array" if _is_array(source) else "The mesh"))


def load_shape(
    source: Source,
    mesh_points: int | None,
    extra: Extra | None = None,
    columns: Sequence[str] | None = None,
    surface: bool = False,
) -> Shape:
    """Read any source as `read_shape` reads a file. A grid's surface counts as a mesh."""
    if path := path_of(source):
        shape = read_shape(
            path, mesh_points=mesh_points, extra=extra, columns=columns, surface=surface
        )
        return replace(shape, is_mesh=True) if path.suffix.lower() == VOXEL_SUFFIX else shape
    try:
        if surface:
            return with_surface(_with_any_colours(source, columns), mesh_points, name_of(source))
        if _is_array(source):
            rows, is_mesh = array_rows(_as_array(source), extra, columns), False
        else:
            rows, is_mesh = trimesh_rows(source, mesh_points, extra), _has_faces(source)
        if not len(rows):
            raise InputError("holds no points")
        return Shape(in_model_units(rows.astype(np.float64, order="C"), extra), is_mesh)
    except InputError as error:
        raise InputError(f"{name_of(source)}: {error}.") from None


def has_colours(source: Source, columns: Sequence[str] | None = None) -> bool:
    """Say whether a source has colours. One that cannot be read does not count against them."""
    try:
        return load_shape(source, 1, columns=columns, surface=True).colours is not None
    except InputError:
        return True


def load_grid(source: Source, side: int) -> np.ndarray:
    """Return the occupancy (side, side, side) of a binvox file or an array."""
    grid = _as_array(source) if _is_array(source) else np.empty(0)
    if (path := path_of(source)) and path.suffix.lower() == VOXEL_SUFFIX:
        grid = read_voxels(path)
    # Grids from other converters are placed and filled differently, so none is made here.
    if grid.shape != (side,) * 3:
        raise InputError(
            f"{name_of(source)}: the model was trained on binvox files, and takes only grids of "
            f"side {side}."
        )
    return grid > 0


def _with_any_colours(source: Source, columns: Sequence[str] | None) -> Geometry:
    if _is_array(source):
        request = Request("colours", column_names(columns), optional=True)
        return from_array(_as_array(source), request)
    from trimesh.units import unit_conversion

    check_trimesh(source)
    found, units = from_scene(source, coloured=True), getattr(source, "units", None)
    with suppress(KeyError, ValueError):  # A unit that trimesh itself does not know.
        found = replace(found, metres_per_unit=unit_conversion(units, "meters") if units else None)
    return found


def _has_faces(geometry: Any) -> bool:
    import trimesh

    parts = geometry.geometry.values() if isinstance(geometry, trimesh.Scene) else [geometry]
    return any(isinstance(part, trimesh.Trimesh) and len(part.faces) for part in parts)


def _is_array(source: object) -> bool:
    return isinstance(source, np.ndarray | Tensor | list | tuple)


def _as_array(source: Any) -> np.ndarray:
    if isinstance(source, Tensor):
        return source.detach().cpu().double().numpy()
    return np.asarray(source)
