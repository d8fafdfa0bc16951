"""Orthographic depth views of a point cloud, after PointCLIP V2."""

from typing import Literal

import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from mv3dmae.errors import InputError, check_choice
from mv3dmae.ops import DepthGrid, max_over, smoothed_depth
from mv3dmae.registry import MODELS, Count

from ..images import blur_matrix
from ..interfaces import Renderer

GRIDS = {
    "zero-shot": DepthGrid(bins=8, size=112, pool=7, padding=2),
    "few-shot": DepthGrid(bins=8, size=112, pool=5, padding=2),
}
# Azimuth, tilt and elevation in degrees: eight side views, then from below and from above.
CAMERAS = (
    *((azimuth, 0, 20) for azimuth in (45, 135, 225, 315, 0, 90, 180, 270)),
    (0, -90, 12),
    (0, 90, 12),
)
# Runs of those cameras that differ only by quarter turns about the up axis.
RING_SIZES = (4, 4, 1, 1)
OBJECT_RATIO = 0.8
DEPTH_BIAS = 0.2
GAUSSIAN_SIGMA = 3.0
# Training may change the deviation by this factor either way, so the kernel never stops blurring.
SIGMA_RANGE = 3.0
# The tails of a blur below this count as background.
FAINTEST = 0.02
EPSILON = 1e-12


@MODELS.register_module()
class DepthRenderer(Renderer):
    """Render y-up clouds as ten depth images, nearest surface 1 (MV3D-MAE, §3.1 and A.2).

    Args:
        preset: `few-shot` (the paper's) densifies by 5 pixels and gives 112 x 112 images;
            `zero-shot` densifies by 7 and gives 110 x 110.
        image_size: Side to resize to, or None to keep the preset's.
        learn_smoothing: Train the width of the 3 x 3 Gaussian. By default only `few-shot` does.
            Nine free weights would drift into a sharpening kernel, whose views the frozen
            Mv-Swin has never seen.
        blur: Deviation, in pixels before the resize, of a further Gaussian. Frozen 2D weights
            read the square stamps of a sparse cloud as texture, and do better without them.
    """

    rotations: Tensor
    smoothing: Tensor
    squared_radii: Tensor
    spread: Tensor | None
    rings = RING_SIZES

    def __init__(
        self,
        *,
        preset: Literal["zero-shot", "few-shot"] = "few-shot",
        image_size: Count | None = 224,
        learn_smoothing: bool | None = None,
        blur: float = 0.0,
    ) -> None:
        super().__init__()
        check_choice("renderer preset", preset, GRIDS)
        self.grid = GRIDS[preset]
        self.image_size = image_size or self.grid.pooled_size
        self.num_views = len(CAMERAS)
        self.register_buffer("rotations", _camera_rotations(), persistent=False)
        spread = blur_matrix(self.grid.pooled_size, blur) if blur else None
        self.register_buffer("spread", spread, persistent=False)
        if learn_smoothing is None:
            learn_smoothing = preset == "few-shot"
        squared_radii = torch.tensor([[2.0, 1, 2], [1, 0, 1], [2, 1, 2]])
        self.register_buffer("squared_radii", squared_radii, persistent=False)
        # Saved with the weights, because checkpoints of format 1 hold kernels of their own.
        self.register_buffer("smoothing", _gaussian_kernel())
        self.smoothing_width = nn.Parameter(torch.zeros(()), requires_grad=learn_smoothing)

    def kernel(self) -> Tensor:
        """Return the Gaussian (3, 3) at its learnt width. Its sum is free: views are rescaled."""
        widening = SIGMA_RANGE ** self.smoothing_width.tanh()
        exponents = self.squared_radii * (1 - widening**-2) / (2 * GAUSSIAN_SIGMA**2)
        return self.smoothing * exponents.exp()

    def forward(self, points: Tensor) -> Tensor:
        """Map points (B, N, 3) to float32 images (B, V, H, W); NaN if a point is not finite."""
        check_points(points)
        with torch.autocast(points.device.type, enabled=False):
            cells, depth = self.quantize(points)
            images = smoothed_depth(
                cells.flatten(0, 1), depth.flatten(0, 1), self.kernel(), self.grid
            ).unflatten(0, (-1, self.num_views))
            peak = max_over(images.flatten(2), 2)[..., None, None].clamp_min(EPSILON)
            is_finite = points.isfinite().all((1, 2)).view(-1, 1, 1, 1)
            images = images / peak.where(is_finite, torch.nan)
            if self.spread is not None:
                images = F.threshold(self.spread @ images @ self.spread.T, FAINTEST, 0.0)
            if self.image_size == self.grid.pooled_size:
                return images
            return F.interpolate(images, self.image_size, mode="bilinear", align_corners=True)

    def locate(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Find points (B, N, 3) in their images.

        Returns:
            Rows and columns (B, V, N, 2), and nearness (B, V, N) on the scale of the pixels.
        """
        cells, depth = self.quantize(points)
        pooled = cells[:, :, 1:].transpose(2, 3) + self.grid.padding - self.grid.pool // 2
        pixels = pooled * (self.image_size - 1) / (self.grid.pooled_size - 1)
        return pixels.round().long(), depth / depth.amax(2, keepdim=True)

    @torch.no_grad()
    def quantize(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Place points (B, N, 3) in each view's grid.

        Returns:
            Bin, row and column (B, V, 3, N), and depth (B, V, N), larger when nearer.
        """
        # Moving to the origin first keeps the detail of far-off float64 coordinates.
        x, y, z = (points - points[:, :1]).float().transpose(1, 2).contiguous()[:, None].unbind(2)
        # Spelt out because a matrix product may run in TF32 and move points between cells.
        to_x, to_y, to_z = self.rotations[..., None].unbind(2)
        seen = (to_x * x[:, None]).addcmul_(to_y, y[:, None]).addcmul_(to_z, z[:, None])
        low, high = seen.amin(3, keepdim=True), seen.amax(3, keepdim=True)
        half_side = ((high - low).amax(2, keepdim=True) / 2).clamp_min(EPSILON)
        seen = seen.sub_((low + high) / 2).div_(half_side).nan_to_num_()

        size, top = self.grid.size, self.grid.bins - 2
        pixels = ((seen[:, :, :2] * OBJECT_RATIO + 1) / 2 * size).ceil_().clamp_(1, size - 2)
        depth = (((seen[:, :, 2] + 1) / 2 + DEPTH_BIAS) / (1 + DEPTH_BIAS) * top).clamp_(1, top)
        return torch.cat([depth.ceil()[:, :, None], pixels], dim=2).int(), depth


def check_points(points: Tensor) -> None:
    if points.ndim != 3 or points.shape[1] == 0 or points.shape[2] != 3:
        raise InputError(f"Expected points of shape (B, N, 3), got {tuple(points.shape)}.")


def _camera_rotations() -> Tensor:
    """(V, 3, 3) matrices that take a y-up point to row, column and nearness."""
    angles = [(tilt, azimuth, elevation) for azimuth, tilt, elevation in CAMERAS]
    turns = Rotation.from_euler("yxy", angles, degrees=True)
    upright = Rotation.from_euler("z", 90, degrees=True)
    return torch.from_numpy((turns * upright).as_matrix()).float()


def _gaussian_kernel() -> Tensor:
    line = torch.exp(-(torch.arange(-1.0, 2.0) ** 2) / (2 * GAUSSIAN_SIGMA**2))
    return torch.outer(line, line) / line.sum() ** 2
