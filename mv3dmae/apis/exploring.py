"""A page on which to see and label an indexed collection."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.datasets import InputPipeline
from mv3dmae.errors import InputError, check_suffix
from mv3dmae.evaluation.layout import lay_out
from mv3dmae.fileio.axes import Axes
from mv3dmae.fileio.index_changes import unit_in
from mv3dmae.fileio.outputs import check_replaceable, write_output
from mv3dmae.models import Classifier, SurfaceRenderer
from mv3dmae.models.precision import Precision
from mv3dmae.structures import InputSpec
from mv3dmae.structures.geometry import UpAxis
from mv3dmae.visualization.explorer import THUMBNAIL, explorer_page

from .duplicates import find_duplicates
from .index import ShapeIndex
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
    columns: Sequence[str] | None = None,
    failures: list[InputError] | None = None,
) -> int:
    """Write one HTML file with a map of an index's shapes, and return how many they are.

    Args:
        index: Its files are read again, for thumbnails and duplicates.
        out: The file to write. It may replace only an earlier page.
        model: A classifier, whose answers the page shows.
        precision: The classifier's.
        columns: Names for the columns of tables, as they were indexed with.
        failures: If given, collects the errors of files that cannot be read, which stay blank.

    Example:
        >>> explore("shapes.index", "shapes.html")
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
    duplicates = find_duplicates(index, columns=columns, failures=failures)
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
        answers = _predictions(classifier, index, columns)
        data |= {"classes": classifier.classes, "predictions": list(map(answers.get, paths))}
    jobs = [(path, up, columns) for path, up in zip(paths, axes, strict=True)]
    thumbnails = list(in_parallel(_thumbnail, jobs, "Drawing"))
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_output(out) as file:
        file.write(explorer_page(data, thumbnails))
    return len(paths)


def _predictions(
    classifier: Inferencer, index: ShapeIndex, columns: Sequence[str] | None
) -> dict[Path, dict[str, Any]]:
    """Classify as `predict` does, with any unit and up axis that `index` was given."""
    alike: dict[tuple[Any, Any], list[Path]] = defaultdict(list)
    for path, (stamp, axis) in index.store.stamps().items():
        alike[unit_in(stamp), None if axis == Axes().of(path) else axis].append(path)
    answers, own = {}, classifier.bundle
    for (unit, up), paths in alike.items():
        classifier.bundle = own.with_unit(None if unit == "mm" else unit)
        # Failures have been reported once already.
        for sample in classifier.stream(paths, up=up, columns=columns, failures=[]):
            report = classifier.report(sample)
            answers[sample.path] = {key: report[key] for key in ("label", "score", "unknown")}
    return answers


def _thumbnail(path: Path, up: UpAxis, columns: Sequence[str] | None) -> np.ndarray:
    """Draw a file as it stands, as (S, S, 3) bytes."""
    pipeline = InputPipeline(spec=InputSpec(surface=True, mesh_points=1024))
    try:
        surface = pipeline.prepare(path, up, columns=columns).inputs["surface"]
    except InputError:
        return np.full((THUMBNAIL, THUMBNAIL, 3), 255, np.uint8)
    (picture,) = SurfaceRenderer(cameras=[(35, 25)], image_size=THUMBNAIL).draw(surface)
    return (255 * picture.permute(1, 2, 0)).round().byte().numpy()
