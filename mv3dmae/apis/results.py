"""A prediction as plain data, as a line of text, and as files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement

from mv3dmae.fileio.points import is_measured
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import TO_Y_UP, normalize
from mv3dmae.visualization import draw_samples, save_picture
from mv3dmae.visualization.scenes import Layer, colour_of, layers_of, write_layer

Record = dict[str, Any]
MAX_DRAWN_POINTS = 8192


def to_record(sample: ShapeSample, names: Sequence[str], score_threshold: float) -> Record:
    """Describe an `Inferencer`'s sample; `names` are those of its point labels or boxes."""
    record: Record = {"path": str(sample.path), "up": sample.up}
    if "pred_class" in sample:
        return record | {"label": sample.pred_class, "score": float(sample.pred_score.max())}
    if "pred_pts_seg" in sample:
        labels = sample.pred_pts_seg.pts_semantic_mask.tolist()
        return record | {"labels": labels} | ({"names": list(names)} if names else {})
    if "pred_instances_3d" in sample:
        found = sample.pred_instances_3d
        rows = zip(found.scores_3d.tolist(), found.labels_3d, found.bboxes_3d.tolist(), strict=True)
        boxes = [
            {
                "label": names[label],
                "score": score,
                "centre": box[:3],
                "size": box[3:6],
                "yaw": box[6],
            }
            for score, label, box in sorted(rows, key=lambda row: -row[0])
            if score >= score_threshold
        ]
        return record | {"boxes": boxes}
    if "feature" in sample:
        return record | {"feature": sample.feature.tolist()}
    return record | {key: sample.get(key) for key in ("chamfer", "mse") if key in sample}


def summarize(record: Record) -> str:
    """Put a record in one line."""
    if "label" in record:
        return f"{record['label']} ({record['score']:.2f})"
    if "labels" in record:
        names = dict(enumerate(record.get("names", ()))) | {-1: "not finite"}
        labels: list[int] = record["labels"]
        counts = Counter(labels).most_common()
        return ", ".join(f"{names.get(label, f'part {label}')}: {n} points" for label, n in counts)
    if "boxes" in record:
        return ", ".join(map(summarize, record["boxes"])) or "no boxes"
    if "feature" in record:
        return f"a feature of length {len(record['feature'])}; `mv3dmae fit` adds classes"
    return f"rebuilt with Chamfer distance {record['chamfer']:.4f}"


def write_files(
    sample: ShapeSample, stem: Path, classes: Sequence[str], score_threshold: float
) -> None:
    """Write `STEM.png` and `STEM.ply`, and for boxes `STEM_boxes.ply`."""
    drawn = _drawable(sample)
    save_picture(draw_samples([drawn], classes, score_threshold), Path(f"{stem}.png"))
    if "pred_pts_seg" in sample:  # Every point, so that the rows match the input's.
        layer = layers_of(sample)["predicted"]
    elif sample.is_scene:
        layer = layers_of(drawn, score_threshold)["predicted"]
    else:
        points = sample.get("pred_points", sample.points).cpu().numpy() @ TO_Y_UP[sample.up].T
        labels = np.full(len(points), sample.get("pred_label", 0))
        layer = Layer(points, colour_of(labels), labels)
    write_layer(layer, stem)


def _drawable(sample: ShapeSample) -> ShapeSample:
    """Leave out the points that are not finite, and put a segmented shape in the model's frame."""
    drawn, kept = sample.clone(), np.flatnonzero(is_measured(sample.points.numpy()))
    if "pred_pts_seg" in sample and not sample.is_scene:
        kept = kept[:: -(-len(kept) // MAX_DRAWN_POINTS)]
        drawn.points = torch.from_numpy(normalize(sample.points[kept].numpy()) @ TO_Y_UP[sample.up])
    else:
        drawn.points = sample.points[kept]
    if "pred_pts_seg" in sample:
        labels = sample.pred_pts_seg.pts_semantic_mask[kept]
        drawn.pred_pts_seg = BaseDataElement(pts_semantic_mask=labels)
    return drawn
