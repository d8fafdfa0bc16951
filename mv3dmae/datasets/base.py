"""What all data sets of single shapes share."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from mmengine.structures import BaseDataElement

from mv3dmae.errors import InputError, MissingDataError, check_choice
from mv3dmae.fileio import read_points
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.cache import centred_points, quick_copies
from mv3dmae.registry import Count
from mv3dmae.structures import InputSpec, ShapeSample
from mv3dmae.structures.geometry import UpAxis, normalize

from .interfaces import SplitDataset
from .pipeline import InputPipeline, Step
from .splits import SPLITS, Listing, Split, cut_split, keep_named, name_seed, repeat_rare
from .transforms import Canonicalize, SamplePoints
from .transforms.packing import Results, keep_points

COUNTED_SHAPES = 16


class ShapeDataset(SplitDataset):
    """Labelled shapes, served y up, centred and at unit radius.

    Args:
        data_root: The data set's folder.
        split: `trainval` and `test` are the published splits. `val` is the published validation
            split or else a fixed share of each class of `trainval`, and `train` is the rest.
        pipeline: Configs of transforms on the dictionary that `read` gives.
        val_fraction: The share that `val` takes.
        per_class: Keep at most this many shapes of each class, always the same ones.
        min_per_class: Repeat the shapes of smaller classes up to this many; for training only.
        fraction: Keep this share of each class, rounded up; a smaller share is part of a larger.
        names: Keep only these shapes and their classes, as in a few-shot episode.
        up_axis: The axis that points up in the files, if it is not the layout's usual one.
        mesh_points: Points sampled from each mesh.
        normals: Serve each point's normal too, where the layout has them.
        crop: Share of each shape's points to drop: those nearest a point of the unit sphere that
            is random, but fixed for the shape. 0.5 makes ModelNet40-Crop.
        missing_views: Views of each shape to replace with noise. They are drawn anew for
            training, and fixed for each shape in `val` and `test`.
    """

    # The expected layout and where to get the data, shown when it is missing.
    HELP: ClassVar[str] = ""
    # Whether a mesh stands for its surface, or else for its vertices.
    samples_meshes: ClassVar[bool] = True

    def __init__(
        self,
        *,
        data_root: str = "",
        split: Split = "train",
        pipeline: Sequence[dict[str, Any]] = (),
        val_fraction: float = 0.1,
        per_class: Count | None = None,
        min_per_class: int = 0,
        fraction: float = 1.0,
        names: Collection[str] | None = None,
        up_axis: UpAxis | None = None,
        mesh_points: Count = 8192,
        normals: bool = False,
        crop: float = 0.0,
        missing_views: int = 0,
    ) -> None:
        check_choice("split", split, SPLITS)
        for setting, share in (("val_fraction", val_fraction), ("crop", crop)):
            if not 0 <= share < 1:
                raise InputError(f"{setting} must be at least 0 and below 1, not {share}.")
        if not 0 < fraction <= 1:
            raise InputError(f"fraction must be above 0 and at most 1, not {fraction}.")
        self.normals = normals
        self.root, self.split = Path(data_root).expanduser(), split
        self.mesh_points, self.crop, self.missing_views = mesh_points, crop, missing_views
        listing = self.list_shapes("test" if split == "test" else "train")
        if names is not None:
            listing = keep_named(listing, names)
        axes = Axes(listing.up_axis).told(up_axis, (shape.source for shape in listing.shapes))
        spec = InputSpec(mesh_points=mesh_points if self.samples_meshes else None)
        self.pipeline = InputPipeline(pipeline, spec, axes)
        self.metainfo = {"classes": list(listing.classes)}
        self.metainfo |= {"up_axis": axes.up, "gltf_up": axes.gltf_up}
        self.shapes = cut_split(listing, split, val_fraction, per_class, fraction)
        if min_per_class and split in ("val", "test"):
            raise InputError("min_per_class would count some shapes twice in an evaluation.")
        self.shapes = repeat_rare(self.shapes, min_per_class)
        if not self.shapes:
            cause = "has too few shapes to cut one" if listing.shapes else "has no shapes for it"
            raise self.missing(f"the '{split}' split is empty: the folder {cause}")
        files = [shape.source for shape in self.shapes if isinstance(shape.source, Path)]
        try:
            self.copies = dict(zip(files, self.cache(files), strict=True))
        except FileNotFoundError as error:
            raise self.missing(f"{error.filename} is missing") from error
        if normals and "normals" not in self.read(0):
            raise InputError(
                f"The files in {self.root} have no normals. Set normals=False on each data set, "
                "and model.tokenizer.in_channels=3."
            )
        _ = self.pipeline.transforms  # A faulty step shows now, not in a worker.

    def list_shapes(self, split: Literal["train", "test"]) -> Listing:
        """List the test shapes, or all the others."""
        raise NotImplementedError

    def cache(self, files: list[Path]) -> list[Path]:
        """Return a quick copy of each file, for `read`."""
        return quick_copies(files, centred_points, mesh_points=self.mesh_points)

    def read(self, index: int) -> Results:
        """Return the stored `points`, with any `normals` and `point_labels`, or `voxels`."""
        source = self.shapes[index].source
        return {
            "points": read_points(self.copies[source]) if isinstance(source, Path) else source()
        }

    @cached_property
    def points_per_shape(self) -> int | None:
        """The points of the densest of a few clouds, since single sparse ones are usual."""
        spread = np.unique(np.linspace(0, len(self) - 1, COUNTED_SHAPES).astype(int))
        most = max(len(self.read(index).get("points", ())) for index in spread)
        return most - int(self.crop * most) or None

    def inference_pipeline(self, spec: InputSpec, steps: Sequence[Step] | None) -> InputPipeline:
        """Add the density of these shapes. Without `steps`, take their own less augmentations."""
        own = self.pipeline
        spec = replace(spec, num_points=self.points_per_shape, mesh_points=own.spec.mesh_points)
        trained = replace(own, spec=spec).for_evaluation()
        tested = trained if steps is None else replace(trained, steps=steps)
        samples = any(isinstance(step, SamplePoints | Canonicalize) for step in tested.transforms)
        limiting = tested if samples else trained
        return replace(tested, spec=replace(spec, num_points=limiting.num_points))

    def get_data_info(self, index: int) -> dict[str, Any]:
        shape = self.shapes[index]
        return {"sample_idx": index, "name": shape.name, "gt_label": shape.label}

    def get_cat_ids(self, index: int) -> list[int]:
        return [self.shapes[index].label]

    def missing(self, cause: str) -> InputError:
        """Make the error for data that is absent or laid out in another way."""
        return MissingDataError(
            f"Cannot read {type(self).__name__} from {self.root}: {cause}.\n{self.HELP}\n"
            "Name the folder with --data-root."
        )

    def read_text(self, path: Path) -> str:
        """Return the content of a listing file."""
        if not path.is_file():
            raise self.missing(f"{path} is missing")
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: not UTF-8 text.") from error

    def read_lines(self, path: Path) -> list[str]:
        """Return the non-blank lines of a listing file."""
        return [line.strip() for line in self.read_text(path).splitlines() if line.strip()]

    def read_json(self, path: Path) -> Any:
        try:
            return json.loads(self.read_text(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: not valid JSON ({error}).") from error

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> dict[str, Any]:
        name, label, source = self.shapes[index]
        crop = partial(_crop, share=self.crop, seed=name_seed(name)) if self.crop else None
        results = self.pipeline.run(self.read(index), self.pipeline.axes.of(source), crop)

        sample = ShapeSample(metainfo={"sample_idx": index, "name": name}, gt_label=label)
        if "point_labels" in results:
            labels = torch.from_numpy(results["point_labels"])
            sample.gt_pts_seg = BaseDataElement(pts_semantic_mask=labels)
        inputs: dict[str, Any] = results["inputs"]
        if self.missing_views:
            seed = name_seed(name) if self.split in ("val", "test") else np.random.randint(2**31)
            inputs |= {"missing_views": self.missing_views, "noise_seeds": seed}
        return {"inputs": inputs, "data_samples": sample}


def _crop(results: Results, share: float, seed: int) -> Results:
    if "points" not in results:
        raise InputError("crop needs points, not voxels.")
    direction = np.random.default_rng(seed).normal(size=3)
    distances = np.linalg.norm(results["points"] - direction / np.linalg.norm(direction), axis=1)
    results = keep_points(results, np.sort(distances.argsort()[int(share * len(distances)) :]))
    return {**results, "points": normalize(results["points"])}
