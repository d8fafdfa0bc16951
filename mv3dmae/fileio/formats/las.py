"""LAS and LAZ files, through laspy."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import extra_names, from_fields, label_name, lacks
from mv3dmae.fileio.geometry import Geometry, Request

from .chunks import CHUNK_POINTS, collect

# GeoTIFF's keys, and EPSG's codes for the metre, the foot and the US survey foot.
MODEL_TYPE_KEY, LINEAR_UNITS_KEY, VERTICAL_UNITS_KEY = 1024, 3076, 4099
GEOGRAPHIC_MODEL = 2
METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_WKT_UNIT = re.compile(r'\b(?:LENGTH)?UNIT\[\s*"[^"]*"\s*,\s*([\d.eE+-]+)')


def read_las(path: Path, request: Request) -> Geometry:
    import laspy

    with laspy.open(path) as file:
        header = file.header
        horizontal, vertical = _units(header)
        stored = {name.lower(): name for name in header.point_format.dimension_names}
        names = [*"xyz", *extra_names(request.extra, stored)]
        if request.extra and len(names) == 3:
            raise lacks(request.extra)
        if request.labels and (label := label_name(stored)):
            names.append(label)
        stored |= {axis: axis for axis in "xyz"}  # X is the stored integer, and x the length.
        size = header.offset_to_point_data + header.point_count * header.point_format.size
        if not header.are_points_compressed and path.stat().st_size < size:
            raise InputError(f"truncated: too short for its {header.point_count} points")
        chunks = (
            from_fields({name: np.asarray(points[stored[name]]) for name in names}, request)
            for points in file.chunk_iterator(CHUNK_POINTS)
        )
        cloud = collect(chunks, header.point_count, request)
    if names[-1] == "classification" and cloud.labels is not None:
        # The format's word for "never classified".
        cloud = replace(cloud, labels=np.where(cloud.labels, cloud.labels.astype(np.int16), -1))
    if horizontal and vertical:
        cloud.rows[:, 2] *= vertical / horizontal
    return replace(cloud, metres_per_unit=horizontal)


def _units(header: Any) -> tuple[float | None, float | None]:
    """Return the metres in a horizontal and in a vertical unit, as far as the file states them."""
    from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr

    records = [*header.vlrs, *(header.evlrs or ())]
    wkt = "".join(r.string for r in records if isinstance(r, WktCoordinateSystemVlr))
    directories = (r.geo_keys for r in records if isinstance(r, GeoKeyDirectoryVlr))
    keys = {key.id: key.value_offset for directory in directories for key in directory}
    flat, *upright = re.split(r"VERT(?:_CS|CS|CRS)\[", wkt)
    wkt_is_geographic = "GEOG" in flat and "PROJ" not in flat
    is_geographic = wkt_is_geographic or keys.get(MODEL_TYPE_KEY) == GEOGRAPHIC_MODEL
    if is_geographic and np.abs([header.mins[:2], header.maxs[:2]]).max() <= 360:
        raise InputError("x and y are longitude and latitude; project it to metres first")
    horizontal = None if wkt_is_geographic else _last_unit(flat)
    return (
        horizontal or METRES.get(keys.get(LINEAR_UNITS_KEY, 0)),
        _last_unit("".join(upright)) or METRES.get(keys.get(VERTICAL_UNITS_KEY, 0)),
    )


def _last_unit(wkt: str) -> float | None:
    """A system's own unit follows those of the systems that it is built on."""
    units = _WKT_UNIT.findall(wkt)
    return float(units[-1]) if units else None
