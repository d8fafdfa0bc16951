"""Listing the shapes in a user's folders."""

import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

from mv3dmae.errors import InputError

from .points import SHAPE_SUFFIXES

NOTES = re.compile(r"(read[ _-]?me.*|licen[sc]e)\.txt", re.IGNORECASE)


def subfolders(folder: Path) -> dict[str, Path]:
    """Return the visible folders directly inside `folder`, by name."""
    return {path.name: path for path in _visible(folder) if path.is_dir()}


def subfolders_below(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Return `folder` and every visible folder below it, through links but not round in loops."""
    if (real := folder.resolve()) in above:
        return []
    inside = (subfolders_below(child, (*above, real)) for child in subfolders(folder).values())
    return [folder, *(found for below in inside for found in below)]


def find_shapes(paths: Iterable[str | Path]) -> list[Path]:
    """Keep files as they are, and replace each folder with the shapes anywhere below it."""
    shapes = []
    for path in (Path(path).expanduser() for path in paths):
        found = shapes_below(path) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: holds no {' '.join(sorted(SHAPE_SUFFIXES))} file.")
        shapes += found
    return shapes


def shapes_below(folder: Path) -> list[Path]:
    """List the files of every readable format in a folder and below it."""
    files = [p for inside in subfolders_below(folder) for p in _files(inside, SHAPE_SUFFIXES)]
    buffers = {buffer.resolve() for path in files for buffer in buffer_files(path)}
    return [path for path in files if not buffers or path.resolve() not in buffers]


def buffer_files(source: Path) -> list[Path]:
    """Find the files in which a glTF file keeps its geometry."""
    if source.suffix.lower() != ".gltf":
        return []
    try:
        uris = [buffer["uri"] for buffer in json.loads(source.read_bytes())["buffers"]]
    except (OSError, ValueError, LookupError, TypeError):
        return []  # The reader will name the fault.
    return [source.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]


def shape_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a data set's files with one of `suffixes` directly inside `folder`."""
    by_stem: dict[str, Path] = {}
    for path in _files(folder, suffixes):
        if by_stem.setdefault(path.stem, path) != path:
            raise InputError(
                f"{by_stem[path.stem]} and {path.name} look like one shape in two formats, which "
                "would be counted twice and could leak into validation. Keep one format."
            )
    return list(by_stem.values())


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Suffixes match in any case. READMEs and hidden files are left out."""
    matching = (path for path in _visible(folder) if path.suffix.lower() in suffixes)
    return [p for p in matching if not NOTES.fullmatch(p.name) and not p.is_dir()]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
