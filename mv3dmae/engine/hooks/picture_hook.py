"""Pictures of predictions."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.hooks import Hook

from mv3dmae.registry import HOOKS
from mv3dmae.structures import ShapeSample
from mv3dmae.structures.geometry import visible_points
from mv3dmae.visualization import draw_samples, file_stem, save_picture, show_picture
from mv3dmae.visualization.scenes import SCORE_THRESHOLD, layers_of, write_layer
from mv3dmae.visualization.viewer import show_layers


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
                self._show(sample, dataset.metainfo["classes"])

    def _show(self, sample: ShapeSample, classes: list[str]) -> None:
        picture = draw_samples([sample], classes, self.score_threshold)
        layers = layers_of(sample, self.score_threshold) if sample.get("is_scene") else {}
        if self.show_dir:
            stem = Path(self.show_dir) / file_stem(sample)
            save_picture(picture, Path(f"{stem}.png"))
            for title, layer in layers.items():
                write_layer(layer, Path(f"{stem}_{title}"))
        if self.show and layers:
            show_layers(layers, sample.name, self.wait_time)
        elif self.show:
            show_picture(picture, self.wait_time)

    def _after_epoch(self, runner: Any, mode: str = "train") -> None:
        if self.rows:
            classes = getattr(runner, f"{mode}_dataloader").dataset.metainfo["classes"]
            step = runner.epoch if mode == "val" else 0
            self.picture = draw_samples(self.rows, classes, self.score_threshold)
            runner.visualizer.add_image(f"{mode}_samples", self.picture, step)
            self.rows = []
