"""One training batch for each kind of task."""

import scenes
import tiny
import torch
from mmengine.structures import BaseDataElement, InstanceData

from mv3dmae.engine.prepare import fit_head
from mv3dmae.registry import MODELS
from mv3dmae.structures import ShapeSample

TASKS = [tiny.SWIN, tiny.MAE, tiny.CLASSIFIER, tiny.SEGMENTOR, tiny.VOXEL_CLASSIFIER]
TASKS += [tiny.POINT_CLASSIFIER, tiny.POINT_SEGMENTOR, scenes.ROOMS, scenes.BOXES]


def model_and_batch(name):
    config = (scenes.small if name in (scenes.ROOMS, scenes.BOXES) else tiny.shrink)(name).model
    fit_head(config, {"classes": "ab", "parts_per_class": [2, 3]})
    model = MODELS.build(config).train()
    channels = config.get("tokenizer", {}).get("in_channels", 3)
    inputs = {"points": list(tiny.clouds(2, 128).repeat(1, 1, 3)[..., :channels])}
    if name == tiny.VOXEL_CLASSIFIER:
        inputs = {"voxels": list(torch.rand(2, 30, 30, 30) < 0.1)}
    samples = [
        ShapeSample(
            metainfo={"seed": i},
            gt_label=i,
            gt_pts_seg=BaseDataElement(pts_semantic_mask=torch.randint(2, (128,))),
            gt_instances_3d=InstanceData(bboxes_3d=torch.rand(1, 7), labels_3d=torch.tensor([i])),
        )
        for i in range(2)
    ]
    return model, {"inputs": inputs, "data_samples": samples}


def losses(model, batch):
    torch.manual_seed(0)
    return torch.stack(list(model(**model.data_preprocessor(batch), mode="loss").values()))
