"""The labelled files in a user's folder."""

from pathlib import Path
from typing import NamedTuple

from mv3dmae.datasets.shape_folder import VAL_FOLDERS
from mv3dmae.errors import InputError
from mv3dmae.fileio.folders import require_shapes

TRAINING_FOLDERS = ("train", "training", *VAL_FOLDERS)
TEST_FOLDERS = ("test", "testing")


class Labelled(NamedTuple):
    """A file, its class, and whether it lies in a test folder."""

    path: Path
    label: str
    held_out: bool


def list_labelled(root: Path) -> tuple[list[Labelled], list[Path]]:
    """List `CLASS/...`, `CLASS/SPLIT/...` or `SPLIT/CLASS/...`, and the files in no class."""
    labelled, loose = [], []
    for path in require_shapes(root):
        folders = path.relative_to(root).parts[:-1]
        classes = [name for name in folders if name.lower() not in TRAINING_FOLDERS + TEST_FOLDERS]
        if classes:
            held_out = any(name.lower() in TEST_FOLDERS for name in folders)
            labelled.append(Labelled(path, classes[0], held_out))
        else:
            loose.append(path)
    _refuse_unknown_split(root, labelled)
    return labelled, loose


def _refuse_unknown_split(root: Path, files: list[Labelled]) -> None:
    """Beside `train/chair`, a folder such as `eval/chair` would become a class called `eval`."""
    places = {(file.label, file.path.relative_to(root).parts[:2]) for file in files}
    classes = {label for label, (top, _) in places if top != label}
    for label, (top, inner) in sorted(places):
        if top == label and inner in classes:
            raise InputError(f"{root / top}: looks like a split; call it train, val or test.")
