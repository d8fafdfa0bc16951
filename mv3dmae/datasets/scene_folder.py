"""A user's own scenes, with point labels or boxes."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tqdm import tqdm

from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio import read_shape
from mv3dmae.fileio import scene_layout as layout
from mv3dmae.fileio.cache import cache_folder, digest, file_stamp
from mv3dmae.fileio.columns import column_names
from mv3dmae.fileio.folders import shape_files, subfolders
from mv3dmae.fileio.labels import UNLABELLED, beside, find_beside, point_labels, read_boxes
from mv3dmae.fileio.points import LABELLED_SUFFIXES
from mv3dmae.registry import DATASETS
from mv3dmae.scene_support import import_mmdet3d
from mv3dmae.structures.left_out import kept_rows

from .cleaning import Unit, clean_scene
from .scenes import SceneDataset

INFO_FILE = "infos.pkl"
# An outdated copy may still serve a running job, so it stays this long after it was last opened.
KEEP_SECONDS = 14 * 24 * 3600


@DATASETS.register_module()
class SceneFolder(SceneDataset):
    """Scans as `{train,test}/NAME.*`, z up, converted once into the cache.

    A scan and its boxes are in metres, unless the scan or `units` states another unit.

    Args:
        classes: The class names.
        annotations: The suffix of the file beside each scan: point `labels`, or `boxes`. A scan's
            column named `label` may stand in for the first.
        colours: Read each point's colour too.
        columns: Names for the columns of text, BIN and NPY files; `_` skips one.
        units: The scans' unit of length: `m`, `cm`, `mm`, `in` or `ft`.
        clean: Clean each scan as inference does.
        **dataset: As for `SceneDataset`.
    """

    HELP = "Expected {train,test}/NAME.ply, or another format, with NAME.labels or NAME.boxes."

    def __init__(
        self,
        *,
        classes: Sequence[str],
        annotations: Literal["labels", "boxes"],
        colours: bool = False,
        columns: Sequence[str] | None = None,
        units: Unit | None = None,
        clean: bool = True,
        **dataset: Any,
    ) -> None:
        check_choice("annotations", annotations, ("labels", "boxes"))
        if isinstance(classes, str) or not classes or len(set(classes)) < len(classes):
            raise InputError(f"classes must be a list of different names, not {classes!r}.")
        self.classes, self.annotations, self.colours = tuple(classes), annotations, colours
        self.columns, self.units, self.clean = column_names(columns), units, clean
        super().__init__(**dataset)

    def open_sources(self, test: bool) -> list[Any]:
        infos, ids = self._converted("test" if test else "train"), range(len(self.classes))
        described: dict[str, Any] = {"classes": self.classes, "palette": [(0, 0, 0)] * len(ids)}
        described |= {"seg_valid_class_ids": tuple(ids), "seg_all_class_ids": tuple(ids)}
        datasets = import_mmdet3d("datasets")
        if self.annotations == "labels":
            base, opener = datasets.Seg3DDataset, self.open_rooms
        else:
            base, opener = datasets.SUNRGBDDataset, self.open_boxed
        return [opener(type("OwnScenes", (base,), {"METAINFO": described}), infos)]

    def _converted(self, split: str) -> Path:
        """Return the info file of a split's copy in mmdet3d's layout."""
        folders = subfolders(self.root) if self.root.is_dir() else {}
        folder = {name.lower(): path for name, path in folders.items()}.get(split)
        if not (folder and (scans := shape_files(folder, LABELLED_SUFFIXES))):
            raise self.missing(f"it has no scans in {split}/")
        files = [*scans, *(find_beside(scan, f".{self.annotations}") for scan in scans)]
        settings = (
            self.classes,
            self.annotations,
            self.colours,
            self.columns,
            self.units,
            self.clean,
        )
        name = digest(str(folder.resolve()), *settings)
        stamp = digest([(path.name, file_stamp(path)) for path in files if path])
        out = cache_folder() / "scenes" / name / stamp
        if not (out / INFO_FILE).exists():
            infos = [self._convert(out, scan) for scan in tqdm(scans, "Scenes (once)", delay=1)]
            layout.write_infos(out / INFO_FILE, infos)
            for stale in set(out.parent.iterdir()) - {out}:
                if time.time() - stale.stat().st_mtime > KEEP_SECONDS:
                    shutil.rmtree(stale, ignore_errors=True)
        out.touch()
        return out / INFO_FILE

    def _convert(self, out: Path, scan: Path) -> layout.Info:
        shape = read_shape(
            scan,
            mesh_points=None,
            extra="colours" if self.colours else None,
            columns=self.columns,
            labels=self.annotations == "labels",
        )
        causes, metres = clean_scene(shape, "z", scan, units=self.units, clean=self.clean)
        rows, kept = shape.rows, kept_rows(causes, scan)
        colours = 255 * rows[kept, 3:] if self.colours else np.zeros((kept.sum(), 3))
        points = np.c_[metres * rows[kept, :3], colours]
        if self.annotations == "labels":
            labels = point_labels(scan, shape.labels, self.classes, len(rows))[kept]
            labels[labels == UNLABELLED] = len(self.classes)
            return layout.write_room(out, scan.stem, points, labels)
        boxes, labels = read_boxes(beside(scan, ".boxes"), self.classes)
        boxes[:, :6] *= metres
        origin = points[:, :3].min(0)  # float32 would blur survey coordinates.
        points[:, :3] -= origin
        boxes[:, :3] -= origin
        return layout.write_boxed_scene(out, scan.stem, points, boxes, labels)
