"""NumPy's NPY and NPZ files."""

import math
from dataclasses import replace
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import from_array
from mv3dmae.fileio.geometry import Geometry, Request
from mv3dmae.fileio.limits import check_archive, check_bytes, check_points

POINT_KEYS = ("points", "xyz", "pos", "coord", "pc")
EXTRA_KEYS = {
    "colours": ("colors", "colours", "color", "colour", "rgb", "rgba"),
    "normals": ("normals", "normal"),
}
LABEL_KEYS = ("label", "labels")


def read_npy(path: Path, request: Request) -> Geometry:
    with path.open("rb") as file:
        return from_array(_load(file), request)


def read_npz(path: Path, request: Request) -> Geometry:
    with ZipFile(path) as archive:
        check_archive(archive)
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}

        def load(keys: tuple[str, ...]) -> np.ndarray | None:
            if not (found := [members[key] for key in keys if key in members]):
                return None
            with archive.open(found[0]) as file:
                return _load(file)

        keys = tuple(key for key in POINT_KEYS if key in members) or tuple(members)
        if len(keys) != 1 or (points := load(keys)) is None:
            raise InputError(
                f"cannot tell which of the arrays {list(members)} holds the points; "
                f"give exactly one of them a name from {', '.join(POINT_KEYS)}"
            )
        extra = load(EXTRA_KEYS[request.extra]) if request.extra else None
        labels = load(LABEL_KEYS) if request.labels else None

    cloud = from_array(points, request if extra is None else replace(request, extra=None))
    if extra is not None:
        if extra.shape[-2:] not in ((len(cloud.rows), 3), (len(cloud.rows), 4)):
            raise InputError(f"has {request.extra} {extra.shape} for {len(cloud.rows)} points")
        values = extra.reshape(len(cloud.rows), -1)[:, :3]
        values = values / 255 if values.dtype == np.uint8 else values
        cloud = replace(cloud, rows=np.c_[cloud.rows, values])
    return cloud if labels is None else replace(cloud, labels=labels.ravel())


def _load(file: IO[bytes]) -> np.ndarray:
    """Unlike np.load, this does not take every foreign file for a pickle and advise loading it."""
    npy = np.lib.format
    is_old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
    check_points(math.prod(shape if dtype.names else shape[:-1]))
    check_bytes(math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
