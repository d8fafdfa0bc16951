"""The one scene transform that mmdet3d lacks."""

import numpy as np
import torch

from mv3dmae.registry import TRANSFORMS

from .packing import Results


@TRANSFORMS.register_module()
class RandomCuboid:
    """Keep a cuboid around a random point, and the boxes whose centres lie among its points.

    Args:
        min_share: Each side is from this share of the scene's to all of it.
        min_points: The cuboid must hold this many points and, if the scene has boxes, a centre.
        tries: After so many failures the scene stays whole.
    """

    def __init__(
        self, *, min_share: float = 0.75, min_points: int = 30_000, tries: int = 100
    ) -> None:
        self.min_share, self.min_points, self.tries = min_share, min_points, tries

    def __call__(self, results: Results) -> Results:
        columns = np.ascontiguousarray(results["points"].coord.numpy().T)
        centres = results["gt_bboxes_3d"].gravity_center.numpy()
        extent = np.ptp(columns, axis=1, keepdims=True)
        for _ in range(self.tries if columns.shape[1] >= self.min_points else 0):
            reach = (extent * np.random.uniform(self.min_share, 1, (3, 1)) / 2).astype(np.float32)
            middle = columns[:, np.random.randint(columns.shape[1]), None]
            inside = (np.abs(columns - middle) <= reach).all(0)
            if np.count_nonzero(inside) < self.min_points:
                continue
            kept = columns.compress(inside, axis=1)
            held = ((centres >= kept.min(1)) & (centres <= kept.max(1))).all(1)
            if held.any() or not len(centres):
                return results | {
                    "points": results["points"][torch.from_numpy(inside)],
                    "gt_bboxes_3d": results["gt_bboxes_3d"][torch.from_numpy(held)],
                    "gt_labels_3d": results["gt_labels_3d"][held],
                }
        return results
