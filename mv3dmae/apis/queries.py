"""The queries of a search, and what each finds."""

import logging
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from mv3dmae.datasets import InputPipeline
from mv3dmae.datasets.reading import ReadOptions
from mv3dmae.datasets.transforms.loading import Source, Sources, each_source, name_of, path_of
from mv3dmae.errors import InputError
from mv3dmae.fileio.folders import shapes_below
from mv3dmae.fileio.photos import PHOTO_SIZE, PHOTO_SUFFIXES, find_photos, read_photo
from mv3dmae.models import SurfaceRenderer
from mv3dmae.structures import InputSpec
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.structures.left_out import LeftOut
from mv3dmae.structures.picture import Panel, Picture

logger = logging.getLogger(__name__)

MAX_DRAWN_MATCHES = 10


class Match(NamedTuple):
    """An indexed file, its similarity from -1 to 1, and the axis that it was read with as up."""

    path: Path
    score: float
    up: Any


class Found(NamedTuple):
    """A query, the axis that it was read with as up (None for a photo), and its matches.

    `left_out` counts the points that cleaning took from a shape. With `is_text`, the query is a
    phrase.
    """

    query: Any
    up: UpAxis | None
    matches: list[Match]
    left_out: LeftOut | None = None
    is_text: bool = False

    def report(self) -> dict[str, object]:
        matches = [{"path": str(match.path), "score": match.score} for match in self.matches]
        query = {"text": self.query} if self.is_text else {"path": name_of(self.query)}
        return {**query, "up": self.up, "left_out": self.left_out or {}, "matches": matches}

    def picture(self, **reading: Unpack[ReadOptions]) -> Picture:
        """Show the query beside its matches; a file that can no longer be read stays blank."""
        name = Path(name_of(self.query))
        panels: dict[str, Panel] = {}
        if not self.is_text:
            query = (
                _drawn(self.query, self.up, reading) if self.up else read_photo(name, PHOTO_SIZE)
            )
            panels[f"query\n{name.name[-22:]}"] = query
        for rank, match in enumerate(self.matches[:MAX_DRAWN_MATCHES], 1):
            title = f"{rank}: {match.score:.2f}\n{match.path.name[-22:]}"
            is_alike = match.path.suffix == name.suffix  # Then it likely has the same columns.
            try:
                panels[title] = _drawn(match.path, match.up, reading if is_alike else {})
            except InputError:
                panels[title] = np.ones((2, 2, 3))
        return Picture(textwrap.fill(self.query[:80], 16) if self.is_text else "", panels)


def is_photo(query: Source) -> bool:
    path = path_of(query)
    return path is not None and path.suffix.lower() in PHOTO_SUFFIXES


def list_queries(queries: Sources) -> Iterator[Source]:
    """Replace each folder with its shapes or, if it has none, its photos."""
    for query in each_source(queries):
        if (path := path_of(query)) and (folder := path.expanduser()).is_dir():
            shapes, photos = shapes_below(folder), find_photos([folder])
            if shapes and photos:
                logger.warning("%s: taking its %d pictures for textures.", folder, len(photos))
            yield from shapes or photos or [folder]
        else:
            yield query


def _drawn(source: Source, up: UpAxis, reading: ReadOptions) -> np.ndarray:
    """Return a picture (H, W, 3) of a surface, or else a sparse cloud's points (N, 3)."""
    inputs = InputPipeline(spec=InputSpec(surface=True)).prepare(source, up, **reading).inputs
    if not inputs["surface"].is_dense:
        return inputs["points"].numpy()
    return SurfaceRenderer(cameras=[(35, 25)]).draw(inputs["surface"])[0].permute(1, 2, 0).numpy()
