"""E57 files, through libE57Format: every scan, placed by its pose."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError, first_line
from mv3dmae.fileio.columns import lacks
from mv3dmae.fileio.geometry import Extra, Geometry, Request
from mv3dmae.fileio.mesh import transform_rows

from .chunks import CHUNK_POINTS, collect
from .extras import require

CARTESIAN = ["cartesianX", "cartesianY", "cartesianZ"]
SPHERICAL = ["sphericalRange", "sphericalAzimuth", "sphericalElevation"]
EXTRA_FIELDS = {
    "colours": ["colorRed", "colorGreen", "colorBlue"],
    "normals": ["nor:normalX", "nor:normalY", "nor:normalZ"],
}


def read_e57(path: Path, request: Request) -> Geometry:
    require("pye57", "e57")
    from pye57 import ScanHeader, libe57

    try:
        file = libe57.ImageFile(os.fsencode(path), "r")
        try:
            scans = ScanHeader.from_data3d(file.root()["data3D"])
            chunks = (chunk for scan in scans for chunk in _chunks(file, scan, request.extra))
            try:
                cloud = collect(chunks, sum(scan.point_count for scan in scans), request)
            finally:
                chunks.close()
        finally:
            file.close()
    except libe57.E57Exception as error:
        raise InputError(f"damaged, or not an E57 file ({first_line(error)})") from error
    return replace(cloud, metres_per_unit=1.0)


def _chunks(file: Any, scan: Any, extra: Extra | None) -> Iterator[Geometry]:
    """Yield a scan's points, with NaN for those that it marks as invalid."""
    from pye57 import libe57
    from pye57.utils import convert_spherical_to_cartesian

    if not scan.point_count:
        return
    is_cartesian = set(CARTESIAN) <= set(scan.point_fields)
    names = [*(CARTESIAN if is_cartesian else SPHERICAL), *(EXTRA_FIELDS[extra] if extra else ())]
    if extra and not set(names) <= set(scan.point_fields):
        raise lacks(extra)
    width = len(names)
    if (
        state := f"{'cartesian' if is_cartesian else 'spherical'}InvalidState"
    ) in scan.point_fields:
        names.append(state)

    # pye57's own `read_scan` holds a whole scan, and cuts colours to 8 bits.
    columns = np.empty((len(names), min(scan.point_count, CHUNK_POINTS)))
    buffers = libe57.VectorSourceDestBuffer()
    for name, column in zip(names, columns, strict=True):
        buffers.append(libe57.SourceDestBuffer(file, name, column, len(column), True, True))
    pose = _pose(scan)
    reader = scan.points.reader(buffers)
    try:
        while count := reader.read():
            rows = columns[:width, :count].T.copy()
            if not is_cartesian:
                rows[:, :3] = convert_spherical_to_cartesian(rows[:, :3])
            if extra == "colours" and scan.node.isDefined("colorLimits/colorRedMaximum"):
                rows[:, 3:] /= _number(scan["colorLimits"]["colorRedMaximum"]) or 1
            rows[columns[width:, :count].any(0)] = np.nan
            yield Geometry(transform_rows(rows, pose, extra))
    finally:
        reader.close()


def _pose(scan: Any) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    pose = np.eye(4)
    if scan.node.isDefined("pose/rotation"):
        quaternion = [_number(scan["pose"]["rotation"][name]) for name in "xyzw"]
        if any(quaternion):
            pose[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    if scan.node.isDefined("pose/translation"):
        pose[:3, 3] = [_number(scan["pose"]["translation"][axis]) for axis in "xyz"]
    return pose


def _number(node: Any) -> float:
    from pye57 import libe57

    return node.scaledValue() if isinstance(node, libe57.ScaledIntegerNode) else node.value()
