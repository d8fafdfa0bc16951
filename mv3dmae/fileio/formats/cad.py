"""STEP and IGES files, which OpenCASCADE tessellates into glTF."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from mv3dmae.errors import InputError
from mv3dmae.fileio.geometry import Geometry, Request

from .extras import require
from .gltf import parse_gltf

CAD_KINDS = {".step": "step", ".stp": "step", ".iges": "iges", ".igs": "iges"}
# Whatever a file's own unit, cascadio gives STEP in metres and IGES in millimetres.
METRES = {"step": 1.0, "iges": 1e-3}
# The tolerances are a share of each edge's length, and radians, so size does not change the mesh.
_TESSELLATE = """
import pathlib, sys
sys.modules["trimesh"] = None  # cascadio does without it, and then starts a second sooner.
import cascadio
glb = cascadio.load(
    sys.stdin.buffer.read(), sys.argv[1], tol_linear=0.01, tol_angular=0.3, tol_relative=True
)
pathlib.Path(sys.argv[2]).write_bytes(glb)
"""


def read_cad(path: Path, request: Request) -> Geometry:
    require("cascadio", "cad")
    kind = CAD_KINDS[path.suffix.lower()]
    # In a process of its own, since OpenCASCADE prints to stdout and can crash on a damaged file.
    with tempfile.TemporaryDirectory() as folder, path.open("rb") as file:
        out = Path(folder, "model.glb")
        command = [sys.executable, "-P", "-c", _TESSELLATE, kind, str(out)]
        done = subprocess.run(command, stdin=file, capture_output=True, check=False)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"OpenCASCADE failed on it ({cause[:200] or done.returncode})")
        glb = out.read_bytes()
    mesh = None
    with request.reading_extra():  # Here, so that a part without colours is not meshed twice.
        mesh = parse_gltf(glb, path, request.extra) if glb else None
    mesh = mesh or (parse_gltf(glb, path, None) if glb else None)
    if mesh is None or not len(mesh.faces):
        raise InputError(f"damaged, or not a {kind.upper()} file with surfaces")
    return replace(mesh, metres_per_unit=METRES[kind])
