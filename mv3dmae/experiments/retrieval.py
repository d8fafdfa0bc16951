"""Finding a data set's shapes from photos (MV3D-MAE, §4.3)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from mv3dmae.engine import Runner
from mv3dmae.engine.features import extract_features
from mv3dmae.engine.records import describe_result
from mv3dmae.errors import InputError
from mv3dmae.evaluation.retrieval import retrieval_metrics
from mv3dmae.fileio.atomic import write_json
from mv3dmae.fileio.photos import PHOTO_SIZE, find_photos, read_photo, read_photo_labels
from mv3dmae.models import Embedder
from mv3dmae.structures.picture import Panel, Picture
from mv3dmae.visualization import draw_rows, save_picture

ROWS_PER_PICTURE = 10


def retrieve_by_photo(
    runner: Runner, photos: Sequence[Path] = (), *, labels: Path | None = None, k: int = 5
) -> dict[str, Any] | None:
    """Rank the test split by the cosine between a photo's class token and each shape's best view's.

    Args:
        runner: Of a config that only tests.
        photos: Files or folders.
        labels: In their place, a table of photos and classes, which adds `metrics`.
        k: Matches to list and draw.

    Returns:
        On the first rank, what `result_retrieval.json` holds: also `queries` and `pictures`.
    """
    task, gallery = runner.task, runner.test_dataloader
    if not isinstance(task, Embedder) or task.view_renderer() is None:
        raise InputError("Retrieval needs a multi-view encoder, such as an SVM config.")
    shapes, classes = gallery.dataset.dataset.shapes, gallery.dataset.metainfo["classes"]
    wanted = read_photo_labels(labels, classes) if labels else {}
    if absent := set(wanted.values()) - {shape.label for shape in shapes}:
        raise InputError(f"The test split has no '{classes[min(absent)]}' to find.")
    if not (paths := list(wanted) or find_photos(photos)):
        raise InputError("--photos names no photo.")
    for path in paths:  # A bad photo is reported before the long part.
        read_photo(path, 1)
    runner.load_for_test()
    features = extract_features(task, gallery, "Shapes", task.embed_views)
    if runner.rank > 0:
        return None

    views = F.normalize(torch.from_numpy(features.vectors), dim=-1)
    queries, relevant, rows = [], [], []
    for path in paths:
        query = F.normalize(task.embed_photo(path, as_shape=False), dim=0)
        scores = (views @ query).amax(1).numpy()
        order = np.argsort(-scores, kind="stable")
        matches = [{"name": shapes[i].name, "score": float(scores[i])} for i in order[:k]]
        queries.append({"path": str(path), "matches": matches})
        relevant.append(features.labels[order] == wanted.get(path))
        panels: dict[str, Panel] = {"query": read_photo(path, PHOTO_SIZE)}
        for rank, index in enumerate(order[:k].tolist(), 1):
            points = gallery.dataset[index, 0]["inputs"]["points"]
            panels[f"{rank}. {classes[shapes[index].label]}"] = points.numpy()
        rows.append(Picture(path.stem[-22:], panels))

    pictures = []
    for page, start in enumerate(range(0, len(rows), ROWS_PER_PICTURE), 1):
        pictures.append(f"{runner.log_dir}/retrieval_{page}.png")
        save_picture(draw_rows(rows[start : start + ROWS_PER_PICTURE]), Path(pictures[-1]))
    metrics = retrieval_metrics(np.stack(relevant)) if wanted else {}
    result = describe_result(runner, "test", metrics) | {"queries": queries, "pictures": pictures}
    write_json(Path(runner.work_dir) / "result_retrieval.json", result)
    return result
