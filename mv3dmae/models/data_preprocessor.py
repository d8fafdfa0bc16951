"""From a list of samples to a batch on the model's device."""

from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor


class ShapePreprocessor(BaseDataPreprocessor):
    """Stack clouds into `inputs["points"]` (B, N, 3).

    A shorter cloud is padded with its own points, which changes none of its views, and
    `inputs["counts"]` then gives the real lengths.
    """

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        clouds = data["inputs"]["points"]
        counts = [len(cloud) for cloud in clouds]
        inputs = dict(data["inputs"])
        if min(counts) < max(counts):
            clouds = [cloud[torch.arange(max(counts)) % len(cloud)] for cloud in clouds]
            inputs["counts"] = counts
        inputs["points"] = torch.stack(list(clouds)).to(self.device, non_blocking=True)
        return {"inputs": inputs, "data_samples": data.get("data_samples")}
