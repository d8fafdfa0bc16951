"""Writing PLY files, in double precision so that survey coordinates keep their detail."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from .outputs import SIGNATURE, write_output

CHANNELS = ("red", "green", "blue")
# PLY has no 64-bit integers, so those and any other numbers are written as doubles.
TYPE_NAMES = {
    **{"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort"},
    **{"i4": "int", "u4": "uint", "f4": "float", "f8": "double"},
}
ROWS_AT_ONCE = 1_000_000


def write_ply(
    path: Path,
    points: np.ndarray,
    colours: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray | None = None,
) -> None:
    """Write points (N, 3) with 8-bit colours (N, 3), labels (N,) and any edges (E, 2)."""
    columns = [*points.T.astype(np.float64), *colours.T.astype(np.uint8), labels.astype(np.int32)]
    write_ply_columns(
        path, dict(zip((*"xyz", *CHANNELS, "label"), columns, strict=True)), edges=edges
    )


def write_ply_columns(
    path: Path,
    columns: Mapping[str, np.ndarray],
    *,
    faces: np.ndarray | None = None,
    edges: np.ndarray | None = None,
    comments: Sequence[str] = (),
) -> None:
    """Write the vertices' properties (N,) by name, with any faces (F, 3) and edges (E, 2)."""
    kinds = {name: values.dtype.str[1:] for name, values in columns.items()}
    kinds = {name: kind if kind in TYPE_NAMES else "f8" for name, kind in kinds.items()}
    count = len(columns["x"])
    header = ["ply", "format binary_little_endian 1.0", f"comment {SIGNATURE}"]
    header += [*(f"comment {comment}" for comment in comments), f"element vertex {count}"]
    header += [f"property {TYPE_NAMES[kind]} {name}" for name, kind in kinds.items()]
    if faces is not None and len(faces):
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    if edges is not None:
        header += [f"element edge {len(edges)}", "property int vertex1", "property int vertex2"]
    layout = [(name, f"<{kind}") for name, kind in kinds.items()]
    with write_output(path) as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        for start in range(0, count, ROWS_AT_ONCE):
            rows = [values[start : start + ROWS_AT_ONCE] for values in columns.values()]
            file.write(np.rec.fromarrays(rows, layout).tobytes())
        if faces is not None:
            triangles = np.empty(len(faces), [("corners", "u1"), ("indices", "<i4", 3)])
            triangles["corners"], triangles["indices"] = 3, faces
            file.write(triangles.tobytes())
        if edges is not None:
            file.write(edges.astype("<i4").tobytes())
