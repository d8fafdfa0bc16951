"""Listing the shapes in a user's folders."""

from collections.abc import Collection
from pathlib import Path

from mv3dmae.errors import InputError


def subfolders(folder: Path) -> dict[str, Path]:
    """Return the visible folders directly inside `folder`, by name."""
    return {path.name: path for path in _visible(folder) if path.is_dir()}


def subfolders_below(folder: Path) -> list[Path]:
    """Return `folder` and every visible folder below it."""
    inside = subfolders(folder).values()
    return [folder, *(found for child in inside for found in subfolders_below(child))]


def shape_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the files with one of `suffixes`, in any case, leaving out READMEs and hidden files."""
    by_stem: dict[str, Path] = {}
    for path in _visible(folder):
        if path.suffix.lower() not in suffixes or path.stem.lower() in ("readme", "license"):
            continue
        if by_stem.setdefault(path.stem, path) != path:
            raise InputError(
                f"{by_stem[path.stem]} and {path.name} look like one shape in two formats, which "
                "would be counted twice and could leak into validation. Keep one format."
            )
    return list(by_stem.values())


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
