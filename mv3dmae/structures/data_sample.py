"""The one sample type that every task reads and writes."""

from mmengine.structures import BaseDataElement


class ShapeSample(BaseDataElement):
    """The labels of one shape, and what a model predicts for it.

    Meta information:
        sample_idx: Index in its data set.
        name: The shape's name in its data set.
        seed: Drives every random choice made for this sample, such as its mask.
        is_scene: Whether its points are z up and in metres.
        left_out: For a user's input, how many points cleaning left out, by cause.

    Classification:
        gt_label, pred_label: Class indices.
        pred_score: (C,) probabilities.
        novelty, unknown: How strange it is, and whether that is above 1: of none of the classes.

    Segmentation:
        gt_pts_seg, pred_pts_seg: Each holds `pts_semantic_mask` (N,), as in mmdet3d.
        valid: (N,), false for a user's missing returns, strays and ground; for detection too.

    Detection:
        gt_instances_3d, pred_instances_3d: Each holds `bboxes_3d` (K, 7) and `labels_3d` (K,),
            and the latter `scores_3d` (K,). Boxes are true centre, full size and yaw.

    Embedding:
        feature: (F,).
        size: The sides (3,) of its box in millimetres, for a model that reads surfaces.

    Reconstruction:
        points, pred_points: (N, 3) and (M, 3), y up.
        views, pred_views: (V, H, W) depth images.
        mask: (V, rows, columns), true for the patches that were hidden.
        visible_pasted: Whether `pred_views` holds the true pixels in the other patches.
        mse, chamfer: Unweighted errors.
    """
