"""The labelled files in a user's folder."""

from pathlib import Path
from typing import NamedTuple

from mv3dmae.datasets.shape_folder import VAL_FOLDERS
from mv3dmae.errors import InputError
from mv3dmae.fileio.folders import shapes_below

TRAINING_FOLDERS = ("train", "training", *VAL_FOLDERS)
TEST_FOLDERS = ("test", "testing")


class Labelled(NamedTuple):
    """A file, its class, and whether it lies in a test folder."""

    path: Path
    label: str
    held_out: bool


def list_labelled(root: Path) -> tuple[list[Labelled], list[Path]]:
    """List `CLASS/...`, `CLASS/SPLIT/...` or `SPLIT/CLASS/...`, and the files in no class."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder.")
    labelled, loose = [], []
    for path in shapes_below(root):
        folders = path.relative_to(root).parts[:-1]
        classes = [name for name in folders if name.lower() not in TRAINING_FOLDERS + TEST_FOLDERS]
        if classes:
            held_out = any(name.lower() in TEST_FOLDERS for name in folders)
            labelled.append(Labelled(path, classes[0], held_out))
        else:
            loose.append(path)
    return labelled, loose
