"""Finding shapes by a shape or by a photo."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from mv3dmae.errors import InputError
from mv3dmae.evaluation.similarity import Ranker
from mv3dmae.fileio import GLTF_SUFFIXES
from mv3dmae.fileio.cache import file_stamp
from mv3dmae.fileio.folders import require_shapes, shapes_below
from mv3dmae.fileio.photos import PHOTO_SUFFIXES, find_photos, read_photo
from mv3dmae.fileio.vector_store import Entry, VectorStore
from mv3dmae.models import MultiViewTokenizer, PatchReadout
from mv3dmae.models.precision import Precision
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import UpAxis

from .inferencer import Inferencer, Inputs
from .reading import Shape
from .retrieval import as_view
from .zoo import Source, as_embedder

logger = logging.getLogger(__name__)

TABLE, MODEL = "shapes.sqlite", "encoder.pth"
SHAPES_PER_COMMIT = 8
# The most by which two features of one file differ, between batches or floating-point precisions.
ROUNDING = 0.03


class Match(NamedTuple):
    """An indexed file, its similarity from -1 to 1, and the axis that it was read with as up."""

    path: Path
    score: float
    up: Any


class Found(NamedTuple):
    """A query, the axis that it was read with as up (None for a photo), and its matches."""

    query: Any
    up: UpAxis | None
    matches: list[Match]


class Changes(NamedTuple):
    """How many files an update embedded, found unchanged, and removed."""

    embedded: int
    unchanged: int
    removed: int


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
        model: Source | None = None,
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
        if (path / TABLE).exists():
            index = cls(path, precision=precision)
            if pose not in (None, index.pose) or (model and not index._made_by(model)):
                raise InputError(
                    f"{path} was made with {index.model_name}, as it was then, and pose "
                    f"{index.pose}. Leave those options out, or make another index."
                )
            return index
        if path.is_file() or not all(map(_is_unfinished_index, path.glob("[!.]*"))):
            raise InputError(f"{path} exists and is not an index; choose another name.")
        encoder = as_embedder(model or DEFAULT_MODEL, pose or "any", "mean")
        encoder |= {"up_axis": up or encoder["up_axis"], "meta": encoder["meta"] | {"index": True}}
        write_checkpoint(path / MODEL, encoder)
        VectorStore.create(path / TABLE, {"model": encoder["name"], "pose": pose or "any"})
        return cls(path, precision=precision)

    def _made_by(self, model: Source) -> bool:
        own, other = self._checkpoint, as_embedder(model, self.pose, "mean")
        weights = own["state_dict"].items()
        return own["config"] == other["config"] and all(
            torch.allclose(value, other["state_dict"][key], atol=1e-6) for key, value in weights
        )

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return read_checkpoint(self.path / MODEL) | {"name": str(self.path / MODEL)}

    @cached_property
    def encoder(self) -> Inferencer:
        return Inferencer(self._checkpoint, precision=self.precision)

    @cached_property
    def _collection(self) -> tuple[list[str], list[str], Ranker]:
        paths, axes, vectors = self.store.vectors()
        if not paths:
            raise InputError(f"{self.path}: the index holds no shapes.")
        self.up_axis, self.gltf_up = self._usual_axes(paths, axes)
        return paths, axes, Ranker(vectors)

    def _usual_axes(self, paths: Iterable[object], axes: Iterable[str]) -> tuple[Any, Any]:
        """Return the up axis of most of these files, apart for those that are glTF."""
        is_gltf = (str(path).lower().endswith(tuple(GLTF_SUFFIXES)) for path in paths)
        counts = Counter(zip(is_gltf, axes, strict=True))
        usual = {
            False: self._checkpoint["up_axis"],
            True: self._checkpoint["meta"].get("gltf_up", "y"),
        }
        usual |= sorted(counts, key=counts.__getitem__)
        return usual[False], usual[True]

    def _embed(
        self, shapes: Collection[Shape], up: UpAxis | None, failures: list[InputError] | None
    ) -> Iterator[ShapeSample]:
        if shapes:  # Otherwise the encoder need not be built.
            self.encoder.reader.up_axis, self.encoder.reader.gltf_up = self.up_axis, self.gltf_up
            yield from self.encoder.stream(shapes, up=up, failures=failures)

    def update(
        self,
        folder: str | Path,
        *,
        up: UpAxis | None = None,
        prune: bool = False,
        failures: list[InputError] | None = None,
    ) -> Changes:
        """Embed the new and changed files below `folder`, and forget those that have left it.

        Files from other folders stay, even if missing, since their disk may be unplugged; but not
        those that have moved here, nor any with `prune`. `failures`, if given, collects the errors
        of unusable files.
        """
        folder = Path(folder).expanduser().resolve()
        stamps, known = {path: _stamp(path) for path in require_shapes(folder)}, self.store.stamps()
        same = {
            path
            for path, (stamp, axis) in known.items()
            if stamps.get(path) == stamp and up in (None, axis)
        }
        self.__dict__.pop("_collection", None)
        due, batch, embedded = [path for path in stamps if path not in same], [], set()
        here = {path: axis for path, (_, axis) in known.items() if path.is_relative_to(folder)}
        like = here or {path: axis for path, (_, axis) in known.items()}
        self.up_axis, self.gltf_up = self._usual_axes(like, like.values())
        for sample in self._embed(due, up, failures):
            batch.append(Entry(sample.path, stamps[sample.path], sample.up, sample.feature.numpy()))
            embedded.add(sample.path)
            if len(batch) == SHAPES_PER_COMMIT:
                self.store.put(batch)
                batch = []
        self.store.put(batch)
        gone = self._departed(set(known) - set(stamps), folder, stamps, embedded, prune)
        gone += [path for path in due if path in known and path not in embedded]
        self.store.remove(gone)
        return Changes(len(embedded), len(same), len(gone))

    def _departed(
        self, unseen: set[Path], folder: Path, found: Iterable[Path], new: set[Path], prune: bool
    ) -> list[Path]:
        """Pick, of the indexed files that a listing of `folder` lacks, those to forget."""
        inside = {path for path in unseen if path.is_relative_to(folder)}
        closed = {path for path in found if path.is_dir()} if inside else set()
        gone = [path for path in inside if closed.isdisjoint(path.parents)]
        places = {path.relative_to(folder).parts: path for path in new}
        for path in unseen - inside:
            twins = filter(None, (places.get(path.parts[i:]) for i in range(len(path.parts))))
            moved = (self._look_alike(path, twin) for twin in twins)
            if not os.path.lexists(path) and (prune or any(moved)):
                gone.append(path)
        return gone

    def _look_alike(self, *paths: Path) -> bool:
        a, b = map(self.store.vector, paths)
        return bool(np.linalg.norm(a - b) < ROUNDING * np.linalg.norm(a))

    def nearest(self, feature: np.ndarray, k: int = 5) -> list[Match]:
        """Return the `k` best matches of a feature (F,) from this index's encoder."""
        paths, axes, ranker = self._collection
        ranked = zip(*ranker.top(feature, k), strict=True)
        return [Match(Path(paths[place]), score, axes[place]) for place, score in ranked]

    def search(
        self,
        queries: Inputs,
        k: int = 5,
        *,
        up: UpAxis | None = None,
        failures: list[InputError] | None = None,
    ) -> list[Found]:
        """Match shapes or photos: files, folders, arrays or tensors."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        asked, found = list(_list_queries(queries)), {}
        shapes = {place: query for place, query in enumerate(asked) if not is_photo(query)}
        places = list(shapes)
        _ = self._collection  # Opening it finds the usual up axes, which reading the queries needs.
        for sample in self._embed(shapes.values(), up, failures):
            place = places[sample.sample_idx]
            found[place] = Found(asked[place], sample.up, self.nearest(sample.feature.numpy(), k))
        if len(shapes) < len(asked) and isinstance(self.encoder.model.neck, PatchReadout):
            logger.warning("Photos match better in an index made with --model dinov2-small.")
        for place in set(range(len(asked))) - set(shapes):
            try:
                feature = self._embed_photo(Path(str(asked[place])))
            except InputError as error:
                if failures is None:
                    raise
                failures.append(error)
                continue
            found[place] = Found(asked[place], None, self.nearest(feature, k))
        return [found[place] for place in sorted(found)]

    @torch.no_grad()
    def _embed_photo(self, path: Path) -> np.ndarray:
        """Encode a photo as a shape that looks like it from every side."""
        model = self.encoder.model
        tokenizer = model.tokenizer
        if not isinstance(tokenizer, MultiViewTokenizer):
            raise InputError(f"{path}: only an index made with a multi-view model takes photos.")
        view = torch.from_numpy(as_view(read_photo(path, tokenizer.image_size)))
        views = view.to(model.data_preprocessor.device).expand(1, tokenizer.num_views, -1, -1)
        with model.autocast():
            tokens = tokenizer.tokenize_views(views)
            return model.neck(model.backbone(tokens), tokens)[0].float().cpu().numpy()


def is_photo(query: Shape) -> bool:
    return isinstance(query, str | Path) and Path(query).suffix.lower() in PHOTO_SUFFIXES


def _list_queries(queries: Inputs) -> Iterator[Shape]:
    for query in [queries] if isinstance(queries, Shape) else queries:
        if isinstance(query, str | Path) and (folder := Path(query).expanduser()).is_dir():
            shapes, photos = shapes_below(folder), find_photos([folder])
            if shapes and photos:
                logger.warning("%s: taking its %d pictures for textures.", folder, len(photos))
            yield from shapes or photos or [folder]
        else:
            yield query


def _is_unfinished_index(file: Path) -> bool:
    try:
        return file.name == MODEL and "index" in read_checkpoint(file)["meta"]
    except InputError:
        return False


def _stamp(path: Path) -> str:
    try:
        return file_stamp(path)
    except OSError:
        return ""  # Reading it will name the cause.
