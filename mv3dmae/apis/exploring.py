"""A page on which to see and label an indexed collection."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.datasets import InputPipeline
from mv3dmae.errors import InputError, check_suffix
from mv3dmae.evaluation.layout import lay_out
from mv3dmae.fileio.outputs import check_replaceable, write_output
from mv3dmae.models import Classifier, SurfaceRenderer
from mv3dmae.models.precision import Precision
from mv3dmae.structures import InputSpec
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.visualization.explorer import THUMBNAIL, explorer_page

from .duplicates import find_duplicates
from .index import ShapeIndex
from .index_changes import unit_in
from .inferencer import Inferencer, Model
from .workers import in_parallel

# A page of this many is about 60 MB.
MAX_SHAPES = 50_000


def explore(
    index: ShapeIndex | str | Path,
    out: str | Path,
    *,
    model: Model | None = None,
    precision: Precision = "auto",
    failures: list[InputError] | None = None,
) -> int:
    """Write one HTML file with a map of an index's shapes, and return how many they are.

    Args:
        index: Its files are read again, for thumbnails and duplicates.
        out: The file to write. It may replace only an earlier page.
        model: A classifier, whose answers the page shows.
        precision: The classifier's.
        failures: If given, collects the errors of files that cannot be read, which stay blank.
    """
    index = index if isinstance(index, ShapeIndex) else ShapeIndex(index)
    check_replaceable(out := check_suffix(out, ".html"))
    classifier = None if model is None else Inferencer(model, precision=precision)
    if classifier and not isinstance(classifier.model, Classifier):
        raise InputError(f"{classifier.bundle.name} is no classifier; `mv3dmae fit` makes one.")
    names, axes, ranker = index.collection
    if len(names) > MAX_SHAPES:
        raise InputError(f"{index.path}: has {len(names)} shapes, and a page holds {MAX_SHAPES}.")
    paths, numbers = list(map(Path, names)), {Path(name): i for i, name in enumerate(names)}
    root = Path(os.path.commonpath([path.parent for path in paths]))
    duplicates = find_duplicates(index, failures=failures)
    layout = lay_out(ranker)
    data: dict[str, Any] = {
        "title": root.name or "Shapes",
        "root": f"{root.as_posix().rstrip('/')}/",
        "names": [path.relative_to(root).as_posix() for path in paths],
        "places": layout.places.astype(float).round(4).tolist(),
        "groups": layout.groups.tolist(),
        "neighbours": layout.neighbours.tolist(),
        "duplicates": [
            {"ids": [numbers[path] for path in group.paths], "marks": group.marks()}
            for group in duplicates
        ],
    }
    if classifier:
        answers = _predictions(classifier, index)
        data |= {"classes": classifier.classes, "predictions": list(map(answers.get, paths))}
    thumbnails = list(in_parallel(_thumbnail, list(zip(paths, axes, strict=True)), "Drawing"))
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_output(out) as file:
        file.write(explorer_page(data, thumbnails))
    return len(paths)


def _predictions(classifier: Inferencer, index: ShapeIndex) -> dict[Path, dict[str, Any]]:
    """Classify as `predict` does, in the unit that each file was indexed in if one was given."""
    by_unit = defaultdict(list)
    for path, (stamp, _) in index.store.stamps().items():
        by_unit[unit_in(stamp)].append(path)
    answers, own = {}, classifier.bundle
    for unit, paths in by_unit.items():
        classifier.bundle = own.with_unit(None if unit == "mm" else unit)
        for sample in classifier.stream(paths, failures=[]):  # Reported once already.
            report = classifier.report(sample)
            answers[sample.path] = {key: report[key] for key in ("label", "score", "unknown")}
    return answers


def _thumbnail(path: Path, up: UpAxis) -> np.ndarray:
    """Draw a file as it stands, as (S, S, 3) bytes."""
    pipeline = InputPipeline(spec=InputSpec(surface=True, mesh_points=1024))
    try:
        surface = pipeline.prepare(path, up).inputs["surface"]
    except InputError:
        return np.full((THUMBNAIL, THUMBNAIL, 3), 255, np.uint8)
    (picture,) = SurfaceRenderer(cameras=[(35, 25)], image_size=THUMBNAIL).draw(surface)
    return (255 * picture.permute(1, 2, 0)).round().byte().numpy()
