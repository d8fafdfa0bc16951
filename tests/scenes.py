"""Small rooms and scans in the published layouts, and scene configs at reduced width."""

from pathlib import Path

import numpy as np
import torch
from tiny import command, shrink

from mv3dmae.ops import box_corners

ROOMS = "simple3d_deit-base-point_1xb8-steplr-100e_s3dis"
BOXES = "simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd"
BASELINE = "3detr_base_1xb8-coslr-1080e_sunrgbd"
SURFACES = {"ceiling": (2, 2.5), "floor": (2, 0.0), "wall": (0, 0.0)}


def room(seed):
    """Return each surface's points and colours (150, 6), away from the origin."""
    rng, surfaces = np.random.default_rng(seed), {}
    for shade, (name, (axis, level)) in enumerate(SURFACES.items()):
        points = rng.uniform(0, (1.8, 1.4, 2.5), (150, 3))
        points[:, axis] = level
        surfaces[name] = np.c_[points.round(3) - (20, -7, 1), np.full((150, 3), 100 * shade)]
    return surfaces


def raw_s3dis(root="raw"):
    for area in range(1, 7):
        for number in (1, 10):
            folder = Path(root, f"Area_{area}", f"office_{number}", "Annotations")
            folder.mkdir(parents=True)
            for name, table in room((area, number)).items():
                np.savetxt(folder / f"{name}_1.txt", table, "%.3f %.3f %.3f %d %d %d")
    return root


def scan(seed, count):
    """Return points (600, 6), of which each of `count` boxes (count, 7) holds its own hundred."""
    rng = np.random.default_rng(seed)
    centres = np.c_[np.arange(count) * 1.5 - 1, rng.uniform(2, 3, count), np.full(count, 0.6)]
    boxes = np.c_[centres, rng.uniform(0.4, 1, (count, 3)), rng.uniform(-3, 3, count)]
    points = rng.uniform((-2, 1, 0, 0, 0, 0), (2, 4, 0, 1, 1, 1), (600, 6))
    for i, corners in enumerate(box_corners(torch.from_numpy(boxes)).numpy()):
        sides = corners[[1, 3, 4]] - corners[0]
        points[100 * i : 100 * i + 100, :3] = corners[0] + rng.uniform(0.02, 0.98, (100, 3)) @ sides
    return points, boxes


def raw_sunrgbd(root="raw", counts=(2, 0, 1, 0, 2, 1, 0, 2)):
    for split, first in (("train", 100), ("val", 0)):
        folder = Path(root, f"sunrgbd_pc_bbox_votes_50k_v1_{split}")
        folder.mkdir(parents=True)
        for number, count in enumerate(counts if first else (2, 0, 1), first):
            points, boxes = scan(number, count)
            np.savez(folder / f"{number:06d}_pc.npz", pc=points)
            table = np.c_[boxes * (1, 1, 1, 0.5, 0.5, 0.5, -1), 3 * np.arange(count)]
            np.save(folder / f"{number:06d}_bbox.npy", table)
    return root


def own_scans(root):
    """Rooms that have both a label for each point and a box."""
    for split in ("train", "test"):
        (root / split).mkdir(parents=True)
        for seed in range(3):
            np.save(path := root / split / f"{seed}.npy", np.concatenate([*room(seed).values()]))
            np.savetxt(path.with_suffix(".labels"), np.repeat(range(3), 150), "%d")
            path.with_suffix(".boxes").write_text("wall -20 7.7 0.2 0.1 1.4 2.5 0\n")


def prepare(name):
    kind, write = ("s3dis", raw_s3dis) if name.endswith("s3dis") else ("sunrgbd", raw_sunrgbd)
    command("create-data", kind, "--root-path", write(f"raw_{kind}"))


def small(name, options=None):
    cfg = shrink(name, generated=False)
    model, data = cfg.model, cfg.train_dataloader.dataset
    model.num_points = 128
    for step in data.pipeline:
        step.update({key: 128 for key in ("num_points", "min_points") if key in step})
        if step.type == "RandomCuboid":
            step.min_points = 200
    if model.type == "Detector":
        model.tokenizer.update(num_centres=32, neighbours=4, widths=(8, 16), radius=0.5)
        model.head.update(embed_dims=16, hidden_dims=16, depth=2, num_queries=8)
        if model.backbone.type == "DETREncoder":
            del model.backbone["added_depth"]
        for stage in ("train", "val"):
            cfg[f"{stage}_dataloader"].dataset.val_fraction = 0.5
    else:
        data.points_per_sample = 128
    cfg.train_dataloader.batch_size = 2
    cfg.merge_from_dict(options or {})
    return cfg


def write(cfg, path="config.py"):
    Path(path).write_text("".join(f"{key} = {value!r}\n" for key, value in cfg.to_dict().items()))
    return path
