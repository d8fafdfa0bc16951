"""Pictures of predictions."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from mv3dmae.models import BaseTask
from mv3dmae.registry import HOOKS
from mv3dmae.structures import Layer, Picture
from mv3dmae.structures.geometry import visible_points
from mv3dmae.structures.picture import SCORE_THRESHOLD
from mv3dmae.visualization import draw_rows, file_stem, save_picture, show_picture
from mv3dmae.visualization.scenes import write_layer
from mv3dmae.visualization.viewer import show_layers

from ..wrapping import unwrap


@HOOKS.register_module()
class PictureHook(Hook):
    """Send a picture of a few evaluated samples to the visualizer, such as TensorBoard.

    Args:
        num_samples: Rows of that picture, spread over the data set; 0 for none.
        show_dir: Also write a picture of every test sample here, and PLY files of a scene.
        show: Also show every test sample in a window.
        wait_time: Seconds for each window; 0 waits until it is closed.
        score_threshold: The least score of a box that is drawn.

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
        score_threshold: float = SCORE_THRESHOLD,
    ) -> None:
        self.num_samples, self.show_dir = num_samples, show_dir
        self.show, self.wait_time, self.score_threshold = show, wait_time, score_threshold
        self.rows: list[Picture] = []

    def _after_iter(
        self,
        runner: Any,
        batch_idx: int,
        data_batch: Any = None,
        outputs: Any = None,
        mode: str = "train",
    ) -> None:
        if mode == "train" or not isinstance(unwrap(runner.model), BaseTask):
            return
        dataset = (runner.val_dataloader if mode == "val" else runner.test_dataloader).dataset
        self.classes = dataset.metainfo["classes"]
        # Rank 0 draws, and it holds every `world_size`-th sample.
        own = np.arange(0, len(dataset), runner.world_size)
        chosen = own[
            ((np.arange(self.num_samples) + 0.5) * len(own)).astype(int) // self.num_samples
        ]
        for i, sample in enumerate(outputs):
            sample.points = visible_points({k: v[i] for k, v in data_batch["inputs"].items()})
            shows = mode == "test" and (self.show_dir or self.show)
            if shows or sample.sample_idx in chosen:
                picture = unwrap(runner.model).picture(sample, self.classes, self.score_threshold)
                if sample.sample_idx in chosen:
                    self.rows.append(picture)
                if shows:
                    self._show(picture, file_stem(sample))

    def _show(self, picture: Picture, stem: str) -> None:
        image = draw_rows([picture], self.classes)
        layers = {title: p for title, p in picture.panels.items() if isinstance(p, Layer)}
        if self.show_dir:
            save_picture(image, Path(self.show_dir, f"{stem}.png"))
            for title, layer in layers.items():
                write_layer(layer, Path(self.show_dir, f"{stem}_{title}"))
        if self.show and layers:
            show_layers(layers, picture.caption, self.wait_time)
        elif self.show:
            show_picture(image, self.wait_time)

    def _after_epoch(self, runner: Any, mode: str = "train") -> None:
        if self.rows:
            self.picture = draw_rows(self.rows, self.classes)
            step = runner.epoch if mode == "val" else 0
            runner.visualizer.add_image(f"{mode}_samples", self.picture, step)
            self.rows = []
