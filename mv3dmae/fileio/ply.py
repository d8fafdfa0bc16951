"""Coloured PLY files, in double precision so that survey coordinates keep their detail."""

from pathlib import Path

import numpy as np

from .outputs import SIGNATURE, write_output

VERTEX = (
    *((axis, "<f8", "double") for axis in "xyz"),
    *((channel, "u1", "uchar") for channel in ("red", "green", "blue")),
    ("label", "<i4", "int"),
)


def write_ply(
    path: Path,
    points: np.ndarray,
    colours: np.ndarray,
    labels: np.ndarray,
    edges: np.ndarray | None = None,
) -> None:
    """Write points (N, 3) with 8-bit colours (N, 3), labels (N,) and any edges (E, 2)."""
    header = ["ply", "format binary_little_endian 1.0", f"comment {SIGNATURE}"]
    header += [f"element vertex {len(points)}"]
    header += [f"property {kind} {name}" for name, _, kind in VERTEX]
    if edges is not None:
        header += [f"element edge {len(edges)}", "property int vertex1", "property int vertex2"]
    vertices = np.rec.fromarrays([*points.T, *colours.T, labels], [field[:2] for field in VERTEX])
    with write_output(path) as file:
        file.write("\n".join([*header, "end_header\n"]).encode())
        file.write(vertices.tobytes())
        if edges is not None:
            file.write(edges.astype("<i4").tobytes())
