"""What a shape looks like to SigLIP, in the space that it shares with words and photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.fileio.photos import open_photo
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures.surface import Surface

from ..interfaces import PartConfig, Renderer, build_part
from ..renderers import SurfaceRenderer
from ..siglip import SIGLIP, ImageTower
from .base import Descriptor
from .orientation import likeliest_turns

PICTURES_AT_ONCE = 8


@MODELS.register_module()
class Appearance(Descriptor):
    """The mean of SigLIP's vectors for a few shaded pictures, at a length of √`embed_dims`.

    Args:
        renderer: Config of a `SurfaceRenderer`.
        guesses: For a shape that may lie any way, which guess at its up direction each view takes:
            0 is the likeliest, and 5 the least. By default all take the likeliest.
        sparse: Also describe sparse clouds, roughly, so that words and photos can find them.
        pretrained: Hub name or folder of the weights, which are fetched when first needed.
        embed_dims, depth, patch_size: Those of the weights.
    """

    weight = 1.0
    learnt = True

    def __init__(
        self,
        *,
        renderer: PartConfig,
        guesses: Sequence[int] | None = None,
        sparse: bool = False,
        pretrained: str = SIGLIP,
        embed_dims: Count = 768,
        depth: Count = 12,
        patch_size: Count = 16,
    ) -> None:
        super().__init__()
        built = build_part(renderer, Renderer)
        if not isinstance(built, SurfaceRenderer):
            raise InputError("Appearance needs a SurfaceRenderer.")
        self.renderer, self.guesses = built, list(guesses or [0] * built.num_views)
        if len(self.guesses) != built.num_views or not set(self.guesses) <= set(range(6)):
            raise InputError("guesses has a number from 0 to 5 for each camera.")
        self.sparse, self.pretrained, self.out_dims = sparse, pretrained, embed_dims
        self.tower = ImageTower(embed_dims, depth, patch_size, built.image_size)
        # A parameter, so that it is shared and stored with the weights that it speaks of.
        self.loaded = nn.Parameter(torch.zeros(()), requires_grad=False)

    def load(self) -> None:
        if not self.loaded:
            self.tower.load(self.pretrained)
            self.loaded.fill_(1)

    def describes(self, surface: Surface) -> bool:
        return surface.is_dense or self.sparse

    def pictures(self, surface: Surface, points: Tensor) -> Tensor:
        """Draw the views (V, 3, H, W) of a shape whose canonical points are (N, 3)."""
        if surface.stands:
            return self.renderer.draw(surface)
        return self.renderer.draw(surface, likeliest_turns(points.cpu().numpy())[self.guesses])

    def forward(self, surfaces: list[Surface], points: Tensor) -> Tensor:
        pictures = torch.cat(
            [self.pictures(*shape) for shape in zip(surfaces, points, strict=True)]
        )
        vectors = self._encode(pictures).unflatten(0, (len(surfaces), -1))
        return F.normalize(vectors.mean(1), dim=1) * self.out_dims**0.5

    def describe_photo(self, path: Path) -> Tensor:
        """Return a unit vector (D,). SigLIP was trained on whole photos, squeezed to a square."""
        square = open_photo(path).resize((self.renderer.image_size,) * 2)
        pixels = torch.from_numpy(np.asarray(square, np.float32) / 255)
        return self._encode(pixels.permute(2, 0, 1)[None])[0]

    @torch.no_grad()
    def _encode(self, pictures: Tensor) -> Tensor:
        self.load()
        batches = pictures.to(self.loaded.device).split(PICTURES_AT_ONCE)
        return torch.cat([self.tower(batch) for batch in batches])
