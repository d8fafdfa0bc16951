"""The one lister of folders that hold a sub-folder for each class."""

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mv3dmae.errors import InputError
from mv3dmae.fileio import SHAPE_SUFFIXES
from mv3dmae.fileio.folders import one_file_per_shape, shapes_below
from mv3dmae.fileio.label_table import read_label_table
from mv3dmae.fileio.points import LABELLED_SUFFIXES, NO_SHAPES

logger = logging.getLogger(__name__)

FolderSplit = Literal["train", "val", "test"]
SPLIT_FOLDERS: dict[str, FolderSplit] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Labelled(NamedTuple):
    """A file, its class, its split, and a name of the form `CLASS/FILE` or `CLASS/val/FILE`."""

    path: Path
    label: str
    split: FolderSplit
    name: str


def list_labelled(root: Path, suffixes: Collection[str] = SHAPE_SUFFIXES) -> list[Labelled]:
    """List `CLASS/...`, `CLASS/SPLIT/...` or `SPLIT/CLASS/...`, at any depth.

    A file in no split's folder is for training.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    labelled, loose = [], []
    for path in shapes_below(root, suffixes):
        folders = path.parts[len(root.parts) : -1]
        named = [name for name in folders if name.lower() not in SPLIT_FOLDERS]
        if not named:
            loose.append(path)
            continue
        split = _split_of(folders)
        label, *inner = named
        marker = ["val"] if split == "val" else []
        labelled.append(Labelled(path, label, split, "/".join([label, *marker, *inner, path.name])))
    if loose and labelled:
        logger.warning("Passing over %d files in no class's folder, as %s.", len(loose), loose[0])
    tested = {file.label for file in labelled if file.split == "test"}
    if tested and (untested := {file.label for file in labelled} - tested):
        logger.warning("%s counts as a class, though it has no test files.", root / min(untested))
    _refuse_unknown_split(root, labelled)
    return labelled


def list_from_table(root: Path, table: Path) -> list[Labelled]:
    """List the files of a folder to which a CSV table gives a label; all are for training."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    spellings: dict[str, str] = {}
    files = []
    written, labels = zip(*read_label_table(table), strict=True)
    paths = _locate([Path(text.replace("\\", "/")) for text in written], root, table)
    for path, label in zip(paths, labels, strict=True):
        label = spellings.setdefault(label.casefold(), label)
        files.append(Labelled(path, label, "train", f"{label}/{path.name}"))
    return list(dict.fromkeys(files))


def _locate(paths: list[Path], root: Path, table: Path) -> list[Path]:
    """Paths are whole, or start at the folder or at the table. The folder may have moved since.

    One reading serves all rows, so that a lost file's label cannot pass to a namesake elsewhere.
    """
    readings = [[start / path for path in paths] for start in (root, table.parent)]
    for skipped in range(1, min(len(path.parts) for path in paths)):
        if len({path.parts[:skipped] for path in paths}) == 1:
            readings.append([root.joinpath(*path.parts[skipped:]) for path in paths])
    return max(readings, key=lambda reading: sum(map(Path.is_file, reading)))


def list_segmented(
    root: Path, *, categories: bool, is_labelled: Callable[[Path], bool]
) -> list[Labelled]:
    """List the files below a folder whose points have labels, training files first.

    With `categories`, a sub-folder that is no split names its files' category, unless every file
    has a folder of its own. Otherwise all have the root's name.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    # What `predict` wrote has labels too, but they are not the user's.
    paths = [p for p in shapes_below(root, LABELLED_SUFFIXES) if not p.stem.endswith(".pred")]
    if not paths:
        raise InputError(f"{root}: {NO_SHAPES}.")
    usable = list(filter(is_labelled, paths))
    if unlabelled := sorted(set(paths) - set(usable)):
        name = unlabelled[0].with_suffix(".labels").name
        cause = f"{unlabelled[0]}: has no {name} beside it, and no column named label."
        if not usable:
            raise InputError(cause)
        logger.warning("Passing over %d files without labels. %s", len(unlabelled), cause)
    files = []
    for path in one_file_per_shape(usable):
        folders = path.parts[len(root.parts) : -1]
        named = [name for name in folders if name.lower() not in SPLIT_FOLDERS]
        files.append(Labelled(path, named[0] if named else "", _split_of(folders), path.name))
    if not categories or len({file.label for file in files}) == len(files):
        files = [file._replace(label="") for file in files]
    files = [file._replace(label=file.label or root.resolve().name) for file in files]
    return sorted(files, key=lambda file: file.split == "test")


def _split_of(folders: Sequence[str]) -> FolderSplit:
    splits = {SPLIT_FOLDERS.get(name.lower()) for name in folders}
    return "test" if "test" in splits else "val" if "val" in splits else "train"


def _refuse_unknown_split(root: Path, files: list[Labelled]) -> None:
    """Beside `train/chair`, a folder such as `eval/chair` would become a class called `eval`."""
    places = {(file.label, file.path.parts[len(root.parts) :][:2]) for file in files}
    classes = {label for label, (top, _) in places if top != label}
    for label, (top, inner) in sorted(places):
        if top == label and inner in classes:
            raise InputError(f"{root / top}: looks like a split; call it train, val or test.")
