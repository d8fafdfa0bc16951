"""Pictures of predictions."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from mv3dmae.registry import HOOKS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import visible_points
from mv3dmae.visualization import draw_samples, picture_name, save_picture, show_picture


@HOOKS.register_module()
class PictureHook(Hook):
    """Send a picture of a few evaluated samples to the visualizer, such as TensorBoard.

    Args:
        num_samples: Rows of that picture, spread over the data set; 0 for none.
        show_dir: Also write one picture for every test sample here.
        show: Also show every test sample in a window.
        wait_time: Seconds for each window; 0 waits until it is closed.

    Attributes:
        picture: The last picture sent, (H, W, 3).
    """

    picture: np.ndarray

    def __init__(
        self,
        *,
        num_samples: int = 6,
        show_dir: str | None = None,
        show: bool = False,
        wait_time: float = 2.0,
    ) -> None:
        self.num_samples, self.show_dir = num_samples, show_dir
        self.show, self.wait_time = show, wait_time
        self.rows: list[ShapeSample] = []

    def _after_iter(
        self,
        runner: Any,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Any = None,
        mode: str = "train",
    ) -> None:
        if mode == "train":
            return
        dataset = getattr(runner, f"{mode}_dataloader").dataset
        # Rank 0 draws, and it holds every `world_size`-th sample.
        own = np.arange(0, len(dataset), runner.world_size)
        chosen = own[
            ((np.arange(self.num_samples) + 0.5) * len(own)).astype(int) // self.num_samples
        ]
        for i, sample in enumerate(outputs):
            sample.points = visible_points({k: v[i] for k, v in data_batch["inputs"].items()})
            if sample.sample_idx in chosen:
                self.rows.append(sample)
            if mode == "test" and (self.show_dir or self.show):
                picture = draw_samples([sample], dataset.metainfo["classes"])
                if self.show_dir:
                    save_picture(picture, Path(self.show_dir) / picture_name(sample))
                if self.show:
                    show_picture(picture, self.wait_time)

    def _after_epoch(self, runner: Any, mode: str = "train") -> None:
        if self.rows:
            classes = getattr(runner, f"{mode}_dataloader").dataset.metainfo["classes"]
            step = runner.epoch if mode == "val" else 0
            self.picture = draw_samples(self.rows, classes)
            runner.visualizer.add_image(f"{mode}_samples", self.picture, step)
            self.rows = []
