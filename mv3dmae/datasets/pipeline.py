"""From a file, an array or a mesh to a model's inputs, for data sets and inference alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, Unpack

import numpy as np
import torch

from mv3dmae.errors import refusing_too_large
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.points import Shape, is_measured
from mv3dmae.fileio.text import METRES
from mv3dmae.registry import TRANSFORMS
from mv3dmae.structures import InputSpec, Prepared
from mv3dmae.structures.geometry import UpAxis, to_z_up
from mv3dmae.structures.input_spec import MESH_POINTS
from mv3dmae.structures.left_out import Cause, count_causes

from .cleaning import Unit, clean_scene, clean_shape
from .cleaning.scans import clean_scene_cells
from .reading import ReadOptions, check_reading
from .seeding import mix_seed, seeded
from .surfaces import whole_surface
from .transforms import Canonicalize, SamplePoints, Voxelize
from .transforms.canonical import Pose, shuffle_by_place
from .transforms.loading import Source, load_grid, load_shape, name_of
from .transforms.mmdet3d_steps import Mmdet3dStep, is_from_mmdet3d, is_random_wrapper
from .transforms.packing import (
    Augmentation,
    Results,
    Transform,
    keep_points,
    pack_inputs,
    run_pipeline,
    to_model_frame,
)

Step = dict[str, Any]


@dataclass(frozen=True)
class InputPipeline:
    """Load, clean, turn to the model's frame, transform and pack.

    Attributes:
        steps: Configs of the transforms.
        spec: What the model takes.
        axes: Which way is up in the files, unless a caller says.
    """

    steps: Sequence[Step] = ()
    spec: InputSpec = field(default_factory=InputSpec)
    axes: Axes = field(default_factory=Axes)

    @cached_property
    def transforms(self) -> list[Transform]:
        return [_build(step) for step in self.steps]

    def find[Kind](self, kind: type[Kind]) -> list[Kind]:
        """Return the transforms of one class."""
        return [transform for transform in self.transforms if isinstance(transform, kind)]

    @property
    def num_points(self) -> int | None:
        """The most distinct points of a shape that reach the model, if there is a limit."""
        if canonical := self.find(Canonicalize):
            return canonical[-1].num_points
        samplers: list[SamplePoints | Mmdet3dStep] = [
            *self.find(SamplePoints),
            *self.find(Mmdet3dStep),
        ]
        limits = [self.spec.num_points, *(step.num_points for step in samplers)]
        return min(filter(None, limits), default=None)

    @property
    def grid_size(self) -> int | None:
        """The side of the grids to load, for a model whose voxels are not made from points."""
        return None if self.find(Voxelize) else self.spec.grid_size

    def without(self, *kinds: type) -> Self:
        """Leave out the steps of some classes."""
        pairs = zip(self.steps, self.transforms, strict=True)
        return replace(self, steps=[step for step, built in pairs if not isinstance(built, kinds)])

    def for_evaluation(self) -> Self:
        """Keep the density, and leave out whatever is random."""
        wrappers = [type(step) for step in self.transforms if is_random_wrapper(step)]
        rest = self.without(Augmentation, Mmdet3dStep, *wrappers)
        return replace(rest, spec=replace(self.spec, num_points=self.num_points))

    def posed(self, pose: Pose) -> Self:
        """Start with `Canonicalize`, for shapes of which only `pose` is known."""
        pairs = zip(self.steps, self.transforms, strict=True)
        first = next((step for step, built in pairs if isinstance(built, Canonicalize)), {})
        rest = self.without(SamplePoints, Canonicalize).steps
        count = None if first else self.num_points
        if self.grid_size:  # Its own grids came from elsewhere, but here all are made alike.
            rest, count = [{"type": "Voxelize", "size": self.grid_size}], MESH_POINTS
        first = {**first, "type": "Canonicalize", "pose": pose}
        if count:
            first["num_points"] = count
        spec = replace(self.spec, mesh_points=self.spec.mesh_points or MESH_POINTS)
        return replace(self, steps=[first, *rest], spec=spec)

    def run(
        self, results: Results, up: UpAxis, select: Callable[[Results], Results] | None = None
    ) -> Results:
        """Transform a loaded shape and add its packed `inputs`; `select` first drops points."""
        results = to_model_frame(results, up)
        results = run_pipeline(select(results) if select else results, self.transforms)
        return results | {"inputs": pack_inputs(results)}

    def prepare(
        self,
        source: Source,
        up: UpAxis | None = None,
        *,
        trace: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Prepared:
        """Make one input of a user's; the same source always gives the same input.

        Args:
            source: A file, an array, a tensor or a trimesh object.
            up: The axis that points up in it; by default as in `axes`.
            trace: Keep its own points, to carry labels back to them.
            **reading: `units`, `columns` and `clean`, as in `ReadOptions`.
        """
        up = self.axes.of(source, up)
        check_reading(reading)
        with refusing_too_large(name_of(source)):
            if self.grid_size:
                grid = {"voxels": load_grid(source, self.grid_size)}
                return Prepared(self._run_seeded(grid, up)["inputs"], up, {})
            if self.spec.kind == "scene":
                return self._prepare_scene(source, up, reading)
            return self._prepare_shape(source, up, trace, reading)

    def _prepare_shape(
        self, source: Source, up: UpAxis, trace: bool, reading: ReadOptions
    ) -> Prepared:
        load = partial(load_shape, source, extra=self.spec.extra, columns=reading.get("columns"))
        shape = load(self.spec.mesh_points, surface=self.spec.surface)
        if trace and shape.thinned:
            shape = load(None, surface=self.spec.surface)
        causes = clean_shape(shape, up, name_of(source), clean=reading.get("clean", True))
        rows, kept, left_out = shape.rows, causes == Cause.KEPT, count_causes(causes)

        results: Results = {"points": rows[kept, :3]}
        if self.spec.extra:
            results["normals"] = rows[kept, 3:]
        if self.spec.surface:
            results["frame"] = np.eye(3)
        if trace:  # As labels, the indices tell which points the transforms kept.
            results["point_labels"] = np.flatnonzero(kept)
        results = self._run_seeded(results, up)
        inputs = results["inputs"]
        if self.spec.surface:
            stands = all(step.pose != "any" for step in self.find(Canonicalize))
            unit = self.metres_per_unit(shape, reading)
            inputs["surface"] = whole_surface(shape, kept, results["frame"], unit, stands)
        if not trace:
            return Prepared(inputs, up, left_out)
        seen, valid = rows[results["point_labels"], :3], causes <= Cause.CROWDED
        if shape.is_mesh and self.spec.mesh_points and not self.spec.extra:
            # Its vertices, in place of the samples.
            rows = np.asarray((shape.mesh or load(None)).rows, np.float64)
            valid = is_measured(rows)
        return Prepared(inputs, up, left_out, rows[:, :3], valid, seen)

    def metres_per_unit(self, shape: Shape, reading: ReadOptions) -> float:
        """Return an object's unit: the user's, else the file's, else the model's usual one."""
        if units := reading.get("units"):
            return METRES[units]
        return shape.metres_per_unit or METRES[self.spec.file_unit]

    def _prepare_scene(self, source: Source, up: UpAxis, reading: ReadOptions) -> Prepared:
        """A scene model cuts and samples for itself, so it needs none of mmdet3d's transforms."""
        shape = load_shape(source, None, self.spec.extra, reading.get("columns"))
        units, clean = reading.get("units"), reading.get("clean", True)
        if self.spec.cell:
            mesh = load_shape(source, None, surface=True).mesh if shape.is_mesh else None
            shape = replace(shape, mesh=mesh)
            return _as_cells(shape, up, name_of(source), self.spec.cell, units, clean)
        causes, scale = clean_scene(shape, up, name_of(source), units=units, clean=clean)
        points, kept = to_z_up(shape.rows[:, :3], up), causes == Cause.KEPT
        scene = shape.rows[kept]
        scene[:, :3] = points[kept]
        origin = scene[:, :3].min(0)  # float32 would blur survey coordinates.
        scene[:, :3] -= origin
        scene[:, :3] *= scale
        inputs, left_out = {"points": torch.from_numpy(scene).float()}, count_causes(causes)
        seen = points[kept] if "crowded" in left_out else None
        return Prepared(inputs, up, left_out, points, causes <= Cause.CROWDED, seen, origin, scale)

    def _run_seeded(self, results: Results, up: UpAxis) -> Results:
        # Canonicalize needs every point to find the pose, and then thins them in the same way.
        thins = "points" in results and not self.find(Canonicalize)
        with seeded(mix_seed(0)):
            return self.run(results, up, self._thin if thins else None)

    def _thin(self, results: Results) -> Results:
        """Bring a cloud down to the density of training, whatever the order of its points."""
        count = self.num_points or self.spec.mesh_points or MESH_POINTS
        if any(step.farthest and step.num_points == count for step in self.find(SamplePoints)):
            count = max(count, MESH_POINTS)  # That step needs points to choose from.
        return keep_points(results, shuffle_by_place(results["points"])[:count])


def _as_cells(
    shape: Shape, up: UpAxis, name: str, side: float, units: Unit | None, clean: bool
) -> Prepared:
    """Prepare a scene as the mean of each cube's points, in little more memory than its own."""
    causes, scale, cells, means = clean_scene_cells(shape, up, name, side, units=units, clean=clean)
    origin = means[:, :3].min(0)
    means[:, :3] = (means[:, :3] - origin) * scale
    inputs = {"points": torch.from_numpy(means).float()}
    points = np.ascontiguousarray(to_z_up(shape.rows[:, :3], up))  # A view would hold the colours.
    valid = causes == Cause.KEPT
    return Prepared(inputs, up, count_causes(causes), points, valid, None, origin, scale, cells)


def _build(step: Any) -> Any:
    """Build a step or a list of them, with those inside a wrapper such as mmcv's `RandomApply`."""
    if isinstance(step, list | tuple):
        return [_build(inner) for inner in step]
    if callable(step):
        return step
    if "transforms" in step:
        step = {**step, "transforms": _build(step["transforms"])}
    built = TRANSFORMS.build(step)
    return Mmdet3dStep(built) if is_from_mmdet3d(built) else built
