"""From a user's file or array to what a model takes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mv3dmae.datasets import Canonicalize, SamplePoints, Voxelize
from mv3dmae.datasets.transforms.canonical import shuffle_by_place
from mv3dmae.datasets.transforms.packing import (
    Results,
    keep_points,
    pack_inputs,
    run_pipeline,
    to_model_frame,
)
from mv3dmae.engine.checkpoint import Checkpoint
from mv3dmae.engine.data import mix_seed, seeded
from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio import GLTF_SUFFIXES, read_points, read_rows
from mv3dmae.fileio.columns import Extra, array_rows, in_model_units
from mv3dmae.fileio.points import MESH_SUFFIXES, finite_rows, is_measured
from mv3dmae.fileio.voxels import VOXEL_SUFFIX, read_voxels
from mv3dmae.models import BaseTask, Segmentor, VoxelTokenizer
from mv3dmae.structures.geometry import TO_Y_UP, UpAxis

from .zoo import build_pipeline, tested_dataset

Shape = str | Path | np.ndarray | Tensor
MESH_POINTS = 8192


class Prepared(NamedTuple):
    """One input, ready for a model.

    Attributes:
        inputs: The model's `points` or `voxels`.
        up: The axis that was taken to point up.
        rows: For a segmentation or a scene, the input's points or vertices (N, 3).
        finite: (N,), true for those that are numbers.
        seen: For a shape, the points (M, 3) of `inputs` in the frame of `rows`.
        origin: For a scene, what was subtracted from its points (3,).
    """

    inputs: dict[str, Tensor]
    up: UpAxis
    rows: Any = None
    finite: Any = None
    seen: Any = None
    origin: Any = None


class ShapeReader:
    """Prepares inputs as a checkpoint's own test data was prepared."""

    def __init__(self, model: BaseTask, checkpoint: Checkpoint) -> None:
        self.up_axis, self.gltf_up = checkpoint["up_axis"], checkpoint["meta"].get("gltf_up", "y")
        self.scenes, self.labels_points = model.takes_scenes, isinstance(model, Segmentor)
        # A scene model cuts and samples for itself, so it needs nothing from mmdet3d.
        self.steps = [] if self.scenes else build_pipeline(checkpoint)
        tokenizer = getattr(model, "tokenizer", None)
        self.grid_size = None
        if isinstance(tokenizer, VoxelTokenizer) and not self._has(Voxelize):
            self.grid_size = tokenizer.grid_size
        self.extra: Extra | None = None
        if getattr(model, "room_channels", getattr(tokenizer, "in_channels", 3)) == 6:
            self.extra = "colours" if self.scenes else "normals"
        self.mesh_points = tested_dataset(checkpoint).get("mesh_points", MESH_POINTS)
        sampled = [step.num_points for step in self.steps if isinstance(step, SamplePoints)]
        self.most_points = min(sampled, default=self.mesh_points)
        if self.scenes or tested_dataset(checkpoint).get("type") == "PartFolder":
            self.mesh_points = None  # These are trained on vertices.

    def _has(self, kind: type) -> bool:
        return any(isinstance(step, kind) for step in self.steps)

    def up_of(self, shape: Shape, up: UpAxis | None) -> UpAxis:
        """Return `up`, or else the axis that pointed up in the model's own files of this kind."""
        up = up or (self.gltf_up if _suffix(shape) in GLTF_SUFFIXES else self.up_axis)
        check_choice("up axis", up, TO_Y_UP)
        return up

    def prepare(self, shape: Shape, up: UpAxis | None = None) -> Prepared:
        """Read a shape or a scene, and put it through the model's pipeline."""
        up = self.up_of(shape, up)
        name = shape if isinstance(shape, str | Path) else "The array"
        if self.grid_size:
            return Prepared(self._pack(to_model_frame(self._grid(shape, name), up))[0], up)
        rows = self._rows(shape, name)
        finite = finite_rows(rows, name)
        if self.scenes:
            rows[:, :3] = rows[:, :3] @ (TO_Y_UP[up] @ TO_Y_UP["z"].T) if up != "z" else rows[:, :3]
            room, origin = rows[finite], rows[finite, :3].min(0)
            room[:, :3] -= origin
            inputs = {"points": torch.from_numpy(room).float()}
            return Prepared(inputs, up, rows[:, :3], finite, origin=origin)
        results = {"points": rows[finite, :3]} | (
            {"normals": rows[finite, 3:]} if self.extra else {}
        )
        results = to_model_frame(results, up)
        if not self._has(Canonicalize):  # That needs every point, and samples in the same way.
            # As labels, the indices tell which points the pipeline kept.
            results["point_labels"] = np.arange(len(results["points"]))
            results = keep_points(results, shuffle_by_place(results["points"])[: self.most_points])
        inputs, seen = self._pack(results)
        if not self.labels_points:
            return Prepared(inputs, up)
        seen = rows[finite, :3][seen]
        if self.mesh_points and not self.extra and _suffix(shape) in MESH_SUFFIXES:
            rows = read_rows(Path(str(shape)), mesh_points=None)  # Samples were read until now.
            finite = is_measured(rows)
        return Prepared(inputs, up, rows[:, :3], finite, seen)

    def _pack(self, results: Results) -> tuple[dict[str, Tensor], np.ndarray | None]:
        with seeded(mix_seed(0)):
            results = run_pipeline(results, self.steps)
        return pack_inputs(results), results.get("point_labels")

    def _rows(self, shape: Shape, name: object) -> np.ndarray:
        if isinstance(shape, str | Path):
            return read_rows(Path(shape), mesh_points=self.mesh_points, extra=self.extra)
        try:
            rows = array_rows(_as_array(shape), self.extra).astype(np.float64, order="C")
            if not len(rows):
                raise InputError("holds no points")
            return in_model_units(rows, self.extra)
        except InputError as error:
            raise InputError(f"{name}: {error}.") from None

    def _grid(self, shape: Shape, name: object) -> Results:
        if not isinstance(shape, str | Path):
            grid = _as_array(shape)
        else:
            is_grid = Path(shape).suffix.lower() == VOXEL_SUFFIX
            grid = read_voxels(Path(shape)) if is_grid else np.empty(0)
        # Grids from other converters are placed and filled differently, so none is made here.
        if grid.shape != (self.grid_size,) * 3:
            raise InputError(
                f"{name}: the model was trained on binvox files, and takes only grids of side "
                f"{self.grid_size}."
            )
        return {"voxels": grid > 0}


def thinned_points(path: Path, up: UpAxis) -> np.ndarray:
    """Read up to `MESH_POINTS` points (N, 3) of a file: y up, centred and at unit radius."""
    points = to_model_frame({"points": read_points(path)}, up)["points"]
    return points[shuffle_by_place(points)[:MESH_POINTS]]


def _as_array(shape: Any) -> np.ndarray:
    return shape.detach().cpu().double().numpy() if isinstance(shape, Tensor) else np.asarray(shape)


def _suffix(shape: Shape) -> str:
    return Path(shape).suffix.lower() if isinstance(shape, str | Path) else ""
