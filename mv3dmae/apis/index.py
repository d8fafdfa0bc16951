"""Finding shapes by a shape or by a photo."""

import logging
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch
from filelock import FileLock

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.reading import ReadOptions
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.datasets.transforms.loading import Source, Sources
from mv3dmae.engine import ModelBundle
from mv3dmae.engine.bundle import stored_axes
from mv3dmae.engine.checkpoint import Checkpoint, read_checkpoint
from mv3dmae.errors import InputError
from mv3dmae.evaluation.similarity import Ranker
from mv3dmae.fileio.cache import stamp_of
from mv3dmae.fileio.folders import require_shapes
from mv3dmae.fileio.vector_store import Entry, VectorStore
from mv3dmae.models import Embedder, PatchReadout
from mv3dmae.models.precision import Precision
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import UpAxis

from .failures import collecting
from .index_changes import Changes, departed, is_current, stamp_of_options
from .inferencer import Inferencer, Model
from .queries import Found, Match, is_photo, list_queries

logger = logging.getLogger(__name__)

TABLE, MODEL, LOCK = "shapes.sqlite", "encoder.pth", ".lock"
SHAPES_PER_COMMIT = 8


class ShapeIndex:
    """A folder with the features of some files, and a copy of the encoder that made them.

    Args:
        path: The folder, which `create` makes.
        precision: `auto`, `bf16`, `fp32` or `int8`.

    Attributes:
        model_name, pose: What it was made with.
        up_axis, gltf_up: How the last update or search read files for which no axis was given.
    """

    def __init__(self, path: str | Path, *, precision: Precision = "auto") -> None:
        self.path, self.precision = Path(path).expanduser(), precision
        if not (self.path / TABLE).is_file():
            raise InputError(f"{self.path}: not an index. `mv3dmae index` makes one.")
        self.store = VectorStore(self.path / TABLE)
        self.model_name, self.pose = self.store.about["model"], self.store.about["pose"]

    @classmethod
    def create(
        cls,
        path: str | Path,
        *,
        model: Model | None = None,
        pose: Pose | None = None,
        up: UpAxis | None = None,
        precision: Precision = "auto",
    ) -> "ShapeIndex":
        """Make an empty index, or open the one at `path` if it has the `model` and `pose` given.

        Args:
            path: The index's folder.
            model: A named model, any checkpoint or a frozen config.
            pose: What is known of the shapes' poses; by default nothing, which is `any`.
            up: The axis that points up in the files. Later files and queries follow those indexed.
            precision: `auto`, `bf16`, `fp32` or `int8`.
        """
        path = Path(path).expanduser()
        is_new = _make_index(path, model, pose or "any", up)
        index = cls(path, precision=precision)
        if not is_new and (pose not in (None, index.pose) or (model and not index._made_by(model))):
            raise InputError(
                f"{path} was made with {index.model_name}, as it was then, and pose "
                f"{index.pose}. Leave those options out, or make another index."
            )
        return index

    def _made_by(self, model: Model) -> bool:
        own = self._checkpoint
        other = ModelBundle.open(model).as_embedder(self.pose, "mean").to_checkpoint()
        recipes = [(c["config"]["model"], c["inputs"]["pipeline"]) for c in (own, other)]
        return recipes[0] == recipes[1] and all(
            torch.allclose(value, other["state_dict"][key], atol=1e-6)
            for key, value in own["state_dict"].items()
        )

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return read_checkpoint(self.path / MODEL)

    @cached_property
    def encoder(self) -> Inferencer:
        bundle = ModelBundle.from_checkpoint(self._checkpoint, str(self.path / MODEL))
        return Inferencer(bundle, precision=self.precision)

    @cached_property
    def _collection(self) -> tuple[list[str], list[Any], Ranker]:
        paths, axes, vectors = self.store.vectors()
        if not paths:
            raise InputError(f"{self.path}: the index holds no shapes.")
        self._follow_axes(dict(zip(paths, axes, strict=True)))
        return paths, axes, Ranker(vectors)

    def _follow_axes(self, indexed: dict[Any, Any]) -> None:
        self.axes = stored_axes(self._checkpoint).most_common(indexed.items())
        self.up_axis, self.gltf_up = self.axes.up, self.axes.gltf_up

    def _embed(
        self,
        shapes: Collection[Source],
        up: UpAxis | None,
        failures: list[InputError] | None,
        reading: ReadOptions,
    ) -> Iterator[ShapeSample]:
        if shapes:  # Otherwise the encoder need not be built.
            self.encoder.bundle = self.encoder.bundle.with_axes(self.axes)
            yield from self.encoder.stream(shapes, up=up, failures=failures, **reading)

    def update(
        self,
        folder: str | Path,
        *,
        up: UpAxis | None = None,
        prune: bool = False,
        failures: list[InputError] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Changes:
        """Embed the new and changed files below `folder`, and forget those that have left it.

        Missing files of other folders, or behind a link that leads nowhere, stay, since their disk
        may be unplugged; but not those that have moved here, nor any with `prune`. `failures`, if
        given, collects the errors of unusable files. A file is embedded again if `up`, `columns`
        or `clean` is given and differs from how it was read.
        """
        folder = Path(folder).expanduser().resolve()
        known = self.store.stamps()  # First, so that what another run adds cannot look departed.
        options = stamp_of_options(reading)
        stamps = {path: stamp_of(path) + options for path in require_shapes(folder)}
        same = {
            path
            for path, (stamp, axis) in known.items()
            if is_current(stamp, stamps.get(path)) and up in (None, axis)
        }
        self.__dict__.pop("_collection", None)
        due, batch, embedded = [path for path in stamps if path not in same], [], set()
        here = {path: axis for path, (_, axis) in known.items() if path.is_relative_to(folder)}
        self._follow_axes(here or {path: axis for path, (_, axis) in known.items()})
        for sample in self._embed(due, up, failures, reading):
            batch.append(Entry(sample.path, stamps[sample.path], sample.up, sample.feature.numpy()))
            embedded.add(sample.path)
            if len(batch) == SHAPES_PER_COMMIT:
                self.store.put(batch)
                batch = []
        self.store.put(batch)
        closed = {path for path in due if os.path.isdir(path)}  # noqa: PTH112 (it never raises)
        unseen = [p for p in known.keys() - same - embedded if closed.isdisjoint(p.parents)]
        gone = departed(self.store, folder, unseen, embedded, prune)
        self.store.remove(gone)
        return Changes(len(embedded), len(same), len(gone))

    def nearest(self, feature: np.ndarray, k: int = 5) -> list[Match]:
        """Return the `k` best matches of a feature (F,) from this index's encoder."""
        paths, axes, ranker = self._collection
        ranked = zip(*ranker.top(feature, k), strict=True)
        return [Match(Path(paths[place]), score, axes[place]) for place, score in ranked]

    def search(
        self,
        queries: Sources,
        k: int = 5,
        *,
        up: UpAxis | None = None,
        failures: list[InputError] | None = None,
        **reading: Unpack[ReadOptions],
    ) -> list[Found]:
        """Match shapes or photos: files, folders, arrays, tensors or trimesh objects."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        asked, found = list(list_queries(queries)), {}
        shapes = {place: query for place, query in enumerate(asked) if not is_photo(query)}
        places = list(shapes)
        _ = self._collection  # Opening it finds the usual up axes, which reading the queries needs.
        for sample in self._embed(shapes.values(), up, failures, reading):
            place = places[sample.sample_idx]
            matches = self.nearest(sample.feature.numpy(), k)
            found[place] = Found(asked[place], sample.up, matches, sample.left_out)
        for place in sorted(set(range(len(asked))) - set(shapes)):
            with collecting(failures):
                feature = self._photo_encoder.embed_photo(Path(str(asked[place])), as_shape=True)
                found[place] = Found(asked[place], None, self.nearest(feature.numpy(), k))
        return [found[place] for place in sorted(found)]

    @cached_property
    def _photo_encoder(self) -> Embedder:
        task = self.encoder.model
        assert isinstance(task, Embedder)
        if isinstance(task.neck, PatchReadout):
            logger.warning("Photos match better in an index made with --model dinov2-small.")
        return task


def _make_index(path: Path, model: Model | None, pose: Pose, up: UpAxis | None) -> bool:
    """Write an encoder and an empty table, and say whether no other run got there first."""
    contents = list(path.glob("[!.]*"))  # One look, since another run may be adding the table.
    if path / TABLE in contents:
        return False
    if path.is_file() or not all(map(_is_unfinished_index, contents)):
        raise InputError(f"{path} exists and is not an index; choose another name.")
    encoder = ModelBundle.open(model or DEFAULT_MODEL).as_embedder(pose, "mean")
    encoder = encoder.with_axes(encoder.axes.told(up, []))
    path.mkdir(parents=True, exist_ok=True)
    with FileLock(path / LOCK):
        if (path / TABLE).exists():
            return False
        replace(encoder, meta=encoder.meta | {"index": True}).save(path / MODEL)
        VectorStore.create(path / TABLE, {"model": encoder.name, "pose": pose})
    return True


def _is_unfinished_index(file: Path) -> bool:
    try:
        return file.name == MODEL and "index" in read_checkpoint(file)["meta"]
    except InputError:
        return False
