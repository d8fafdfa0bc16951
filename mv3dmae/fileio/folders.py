"""Listing the shapes in a user's folders."""

import json
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

from mv3dmae.errors import InputError

from .points import MAX_FILE_BYTES, NO_SHAPES, SHAPE_SUFFIXES

# Notes, and what `predict --out-dir` writes.
NOT_SHAPES = re.compile(r"(read[ _-]?me.*|licen[sc]e)\.txt|.*\.pred(_boxes)?\.ply", re.IGNORECASE)


def subfolders(folder: Path) -> dict[str, Path]:
    """Return the visible folders directly inside `folder`, by name."""
    return {path.name: path for path in _visible(folder) if path.is_dir()}


def subfolders_below(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Return `folder` and every visible folder below it, through links but not round in loops."""
    if (real := folder.resolve()) in above:
        return []
    if not _can_list(folder):
        return [folder]
    inside = (subfolders_below(child, (*above, real)) for child in subfolders(folder).values())
    return [folder, *(found for below in inside for found in below)]


def find_shapes(paths: Iterable[str | Path]) -> list[Path]:
    """Keep files as they are, and replace each folder with the shapes anywhere below it.

    A folder that is empty or closed stays in the list, so that it fails as a bad file does.
    """
    shapes = []
    for path in (Path(path).expanduser() for path in paths):
        shapes += (path.is_dir() and shapes_below(path)) or [path]
    return shapes


def require_shapes(folder: Path) -> list[Path]:
    """List the shapes below a folder that must have some."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    if not (found := shapes_below(folder)):
        raise InputError(f"{folder}: {NO_SHAPES}.")
    return found


def shapes_below(folder: Path, suffixes: Collection[str] = SHAPE_SUFFIXES) -> list[Path]:
    """List the files of every readable format in a folder and below it, and any closed folder."""
    files = []
    for inside in subfolders_below(folder):
        files += _files(inside, suffixes) if _can_list(inside) else [inside]
    if not any(path.suffix.lower() == ".bin" for path in files):
        return files
    buffers = {buffer.resolve() for path in files for buffer in buffer_files(path)}
    return [path for path in files if not buffers or path.resolve() not in buffers]


def buffer_files(source: Path) -> list[Path]:
    """Find the files in which a glTF file keeps its geometry."""
    if source.suffix.lower() != ".gltf":
        return []
    try:
        if source.stat().st_size > MAX_FILE_BYTES:
            return []
        uris = [buffer["uri"] for buffer in json.loads(source.read_bytes())["buffers"]]
        files = (source.parent / unquote(uri) for uri in uris if not uri.startswith("data:"))
        return [file for file in files if file.is_file()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []  # The reader will name the fault.


def shape_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a data set's files with one of `suffixes` directly inside `folder`."""
    files = _files(folder, suffixes)
    refuse_two_formats(files)
    return files


def refuse_two_formats(files: Iterable[Path]) -> None:
    by_stem: dict[Path, Path] = {}
    for path in files:
        if (first := by_stem.setdefault(path.with_suffix(""), path)) != path:
            raise InputError(
                f"{first} and {path.name} look like one shape in two formats, which would be "
                "counted twice and could leak into validation. Keep one format."
            )


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Suffixes match in any case. READMEs, predictions and hidden files are left out."""
    matching = (path for path in _visible(folder) if path.suffix.lower() in suffixes)
    return [p for p in matching if not NOT_SHAPES.fullmatch(p.name) and not p.is_dir()]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _can_list(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)
