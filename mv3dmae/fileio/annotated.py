"""A copy of a user's mesh or scan, with a label and a confidence for each of its points."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError

from .columns import split_colours
from .formats.chunks import CHUNK_POINTS
from .geometry import Request
from .outputs import SIGNATURE, write_output
from .ply import CHANNELS, write_ply_columns
from .points import read_geometry

LAS_SUFFIXES = (".las", ".laz")
ADDED = {"label": np.int32, "confidence": np.float32}


def write_annotated(
    source: Path,
    stem: Path,
    labels: np.ndarray,
    confidence: np.ndarray,
    palette: np.ndarray,
    names: Sequence[str],
    columns: Sequence[str] = (),
) -> None:
    """Write `STEM.ply`, or for a LAS or LAZ file another of its kind.

    It has the source's coordinates, faces and numeric columns. Without colours of its own, it gets
    those of its labels (N,) from the 8-bit `palette` (C, 3). A PLY file lists their `names`.
    """
    added = {"label": labels, "confidence": confidence}
    if (suffix := source.suffix.lower()) in LAS_SUFFIXES:
        _write_las(source, Path(f"{stem}{suffix}"), added)
        return
    found = read_geometry(source, Request(columns=tuple(columns), fields=True))
    points, colours = split_colours(found)
    _check_unchanged(source, len(points), len(labels))
    fields = dict(zip("xyz", points.T.astype(np.float64, copy=False), strict=True))
    for name, values in (found.fields or {}).items():
        if name not in (*"xyz", "_") and values.dtype.kind in "biuf":
            name = re.sub(r"[^!-~]+", "_", name) or "index"
            fields[f"source_{name}" if name in ADDED else name] = values
    for name in fields.keys() & CHANNELS:  # Text gives doubles, and viewers take bytes.
        if (as_bytes := np.nan_to_num(fields[name]).astype(np.uint8)).max() > 1:
            fields[name] = as_bytes if (as_bytes == fields[name]).all() else fields[name]
    if not fields.keys() & {*CHANNELS, "r", "rgb", "rgba"}:
        shown = palette[labels % len(palette)] if colours is None else np.rint(255 * colours)
        fields |= dict(zip(CHANNELS, shown.astype(np.uint8).T, strict=True))
    fields |= {name: added[name].astype(kind) for name, kind in ADDED.items()}
    key = [f"label {number} {json.dumps(name)}" for number, name in enumerate(names)]
    write_ply_columns(Path(f"{stem}.ply"), fields, faces=found.faces, comments=key)


def _write_las(source: Path, out: Path, added: dict[str, np.ndarray]) -> None:
    import laspy
    from laspy.vlrs.vlrlist import VLRList

    with laspy.open(source) as reader, write_output(out) as file:
        header = reader.header.copy()
        # A COPC file's index of its chunks would not fit the copy.
        header.vlrs[:] = [record for record in header.vlrs if record.user_id != "copc"]
        header.evlrs = VLRList(record for record in header.evlrs or () if record.user_id != "copc")
        _check_unchanged(source, header.point_count, len(added["label"]))
        taken = {name.lower() for name in header.point_format.dimension_names}
        names = {name: f"predicted_{name}" if name in taken else name for name in ADDED}
        header.add_extra_dims([laspy.ExtraBytesParams(names[n], ADDED[n]) for n in ADDED])
        header.generating_software = SIGNATURE
        packs, start = out.suffix == ".laz", 0
        with laspy.open(file, "w", header=header, do_compress=packs, closefd=False) as writer:
            for chunk in reader.chunk_iterator(CHUNK_POINTS):
                record = laspy.ScaleAwarePointRecord.zeros(len(chunk), header=header)
                for field in chunk.array.dtype.names:
                    record.array[field] = chunk.array[field]
                for name, values in added.items():
                    record[names[name]] = values[start : start + len(chunk)]
                writer.write_points(record)
                start += len(chunk)
            if header.evlrs:
                writer.write_evlrs(header.evlrs)


def _check_unchanged(source: Path, count: int, labelled: int) -> None:
    if count != labelled:
        raise InputError(f"{source}: has {count} points now, and had {labelled} when labelled.")
