"""The first pre-training stage: rebuild a cloud from its clean views."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from mv3dmae.registry import MODELS
from mv3dmae.structures import Picture, ShapeSample

from ..interfaces import Inputs, Part, PartConfig, Renderer, ShapeEncoder, WeightedLoss, build_part
from ..renderers.missing_views import render_inputs, require_grey
from .base import BaseTask, Record
from .reconstruction import reconstruction_panels, summarize_reconstruction


@MODELS.register_module()
class PointAutoencoder(BaseTask):
    """Renderer, shape encoder and point decoder, trained by Chamfer distance (MV3D-MAE, §3.3).

    Args:
        renderer: Config of the renderer, or None for a shape encoder that reads the points.
        shape_encoder: Config of the part that maps views to a code, such as `MvSwin`.
        point_decoder: Config of the part that maps the code to points.
        loss_3d: Config of the loss on points.
        **task: As for `BaseTask`.
    """

    inherited_parts = ("shape_encoder", "point_decoder")
    result_fields = ("chamfer",)

    def __init__(
        self,
        *,
        renderer: PartConfig | None,
        shape_encoder: PartConfig,
        point_decoder: PartConfig,
        loss_3d: PartConfig,
        **task: Any,
    ) -> None:
        super().__init__(**task)
        self.renderer: Renderer | None = None
        sizes = {}
        if renderer is not None:
            self.renderer = build_part(renderer, Renderer)
            require_grey(self.renderer, "Mv-Swin")
            sizes = {"image_size": self.renderer.image_size, "num_views": self.renderer.num_views}
        self.shape_encoder = build_part(shape_encoder, ShapeEncoder, **sizes)
        self.point_decoder = build_part(point_decoder, Part, in_dims=self.shape_encoder.out_dims)
        self.loss_3d = build_part(loss_3d, WeightedLoss)

    def view_renderer(self) -> Renderer | None:
        return self.renderer

    def tensor(self, inputs: Inputs) -> Tensor:
        """Return the rebuilt points (B, M, 3)."""
        with self.autocast():
            code = self.shape_encoder(
                render_inputs(self.renderer, inputs) if self.renderer else inputs["points"]
            )
        return self.point_decoder(code)

    def loss(self, inputs: Inputs, samples: list[ShapeSample]) -> dict[str, Tensor]:
        chamfer = self.loss_3d(self.tensor(inputs), inputs["points"], inputs.get("counts"))
        return {"loss_3d": self.loss_3d.reduce(chamfer)}

    def predict(self, inputs: Inputs, samples: list[ShapeSample]) -> list[ShapeSample]:
        points = self.tensor(inputs)
        chamfer = self.loss_3d(points, inputs["points"], inputs.get("counts")).tolist()
        for i, sample in enumerate(samples):
            sample.points, sample.pred_points = inputs["points"][i], points[i]
            sample.chamfer = chamfer[i]
        return samples

    def summarize(self, report: Record) -> str:
        return summarize_reconstruction(report)

    def picture(
        self, sample: ShapeSample, classes: Sequence[str], score_threshold: float
    ) -> Picture:
        caption, panels = super().picture(sample, classes, score_threshold)
        return Picture(caption, panels | reconstruction_panels(sample))
