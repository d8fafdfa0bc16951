"""Listing the shapes in a user's folders."""

import json
import logging
import os
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mv3dmae.errors import InputError

from .file_kinds import is_companion, is_unreadable_3d
from .points import MAX_FILE_BYTES, NO_SHAPES, POINT_SUFFIXES, SHAPE_SUFFIXES

logger = logging.getLogger(__name__)

HIDDEN = (".", "__MACOSX")


class Tree(NamedTuple):
    """What is below a folder: files, folders that are closed, and second paths to folders."""

    files: list[Path]
    closed: list[Path]
    repeated: list[Path]


def walk(root: Path) -> Tree:
    """Visit each visible folder once, through links too, by its path with the fewest of them."""
    tree, queue = Tree([], [], []), deque([root])
    seen = set(root.resolve().parents)  # A link to one of these is a loop.
    while queue:
        folder = queue.popleft()
        if (real := folder.resolve()) in seen:
            tree.repeated.append(folder)
            continue
        seen.add(real)
        if not os.access(folder, os.R_OK | os.X_OK):
            tree.closed.append(folder)
            continue
        folders, files = _contents(folder)
        tree.files.extend(files)
        queue.extendleft(path for path in reversed(folders) if not path.is_symlink())
        queue.extend(path for path in folders if path.is_symlink())
    return tree


def subfolders(folder: Path) -> dict[str, Path]:
    """Return the visible folders directly inside `folder`, by name."""
    return {path.name: path for path in _contents(folder)[0]}


def find_shapes(paths: Iterable[str | Path]) -> list[Path]:
    """Keep files as they are, and replace each folder with the shapes anywhere below it.

    A folder that is empty or closed stays in the list, so that it fails as a bad file does.
    """
    shapes = []
    for path in (Path(path).expanduser() for path in paths):
        shapes += (path.is_dir() and shapes_below(path)) or [path]
    return shapes


def require_shapes(folder: Path, *, quiet: bool = False) -> list[Path]:
    """List the shapes below a folder that must have some."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    if not (found := shapes_below(folder, quiet=quiet)):
        raise InputError(f"{folder}: {NO_SHAPES}.")
    return found


def shapes_below(
    folder: Path, suffixes: Collection[str] = SHAPE_SUFFIXES, *, quiet: bool = False
) -> list[Path]:
    """List the shapes in a folder and below it, and log what may be one but is left out.

    Closed folders, and 3D formats that have no reader, are listed so that they fail by name.
    """
    tree = walk(folder)
    shapes, others = _sort_out(tree.files, suffixes)
    if not quiet:
        _log_passed_over(tree.repeated, "links that lead to a folder again")
        _log_others(others)
    return sorted([*shapes, *tree.closed])


def shape_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a data set's shapes directly inside `folder`, one file for each."""
    shapes, others = _sort_out(_contents(folder)[1], suffixes)
    _log_others(others)
    return one_file_per_shape(shapes)


def one_file_per_shape(files: Sequence[Path]) -> list[Path]:
    """Let a mesh or a cloud stand for a grid, a buffer or an unreadable file of its name.

    Raises:
        InputError: Two of the others differ only in their suffix.
    """
    usual = {path for path in files if path.suffix.lower() in POINT_SUFFIXES}
    stems = {path.with_suffix("") for path in usual}
    copies = {path for path in files if path not in usual and path.with_suffix("") in stems}
    _log_passed_over(copies, "files beside a mesh or a cloud of the same name")
    kept = [path for path in files if path not in copies]
    refuse_two_formats(path for path in kept if not is_unreadable_3d(path))
    return kept


def refuse_two_formats(files: Iterable[Path]) -> None:
    by_stem: dict[Path, Path] = {}
    for path in files:
        if (first := by_stem.setdefault(path.with_suffix(""), path)) != path:
            raise InputError(
                f"{first} and {path.name} look like one shape in two formats, which would be "
                "counted twice and could leak into validation. Keep one format."
            )


def buffer_files(source: Path) -> list[Path]:
    """Find the files in which a glTF file keeps its geometry."""
    if source.suffix.lower() != ".gltf":
        return []
    try:
        if source.stat().st_size > MAX_FILE_BYTES:
            return []
        uris = [buffer.get("uri", "") for buffer in json.loads(source.read_bytes())["buffers"]]
        files = (source.parent / unquote(uri) for uri in uris if not uri.startswith("data:"))
        return [file for file in files if file.is_file()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []  # The reader will name the fault.


def is_broken_link(path: Path) -> bool:
    return not os.access(path, os.F_OK) and os.path.lexists(path)


def _contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return the visible folders and files inside `folder`; a broken link counts as a file."""

    def fail(error: OSError) -> None:
        raise error

    _, *kinds = next(os.walk(folder, onerror=fail))
    folders, files = ([folder / n for n in sorted(k) if not n.startswith(HIDDEN)] for k in kinds)
    return folders, files


def _sort_out(files: Sequence[Path], suffixes: Collection[str]) -> tuple[list[Path], list[Path]]:
    """Return the shapes, and the other files that are not known to be their companions."""
    if any(path.suffix.lower() == ".bin" for path in files):
        buffers = {os.path.realpath(buffer) for path in files for buffer in buffer_files(path)}
        files = [path for path in files if not buffers or os.path.realpath(path) not in buffers]
    # A listing of one format, such as grids, has no use for a mesh whether it is readable or not.
    takes_meshes = POINT_SUFFIXES.issubset(suffixes)
    shapes, others = [], []
    for path in files:
        if is_companion(path):
            if is_broken_link(path):  # Perhaps to a folder.
                others.append(path)
        elif path.suffix.lower() in suffixes or (takes_meshes and is_unreadable_3d(path)):
            shapes.append(path)
        else:
            others.append(path)
    return shapes, others


def _log_others(paths: Sequence[Path]) -> None:
    broken = set(filter(is_broken_link, paths))
    _log_passed_over(broken, "links that lead nowhere")
    others = set(paths) - broken
    suffixes = " ".join(sorted({path.suffix.lower() for path in others}))
    _log_passed_over(others, f"files of formats that are not read here ({suffixes})")


def _log_passed_over(paths: Collection[Path], what: str) -> None:
    if paths:
        logger.warning("Passing over %d %s, as %s.", len(paths), what, min(paths))
