"""Finding shapes from a photo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from mv3dmae.engine.data import ShapeLoader
from mv3dmae.engine.features import extract_features
from mv3dmae.fileio.photos import read_photo
from mv3dmae.models import Embedder
from mv3dmae.visualization import draw_rows

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def as_view(photo: np.ndarray) -> np.ndarray:
    """Turn RGB (H, W, 3) into a grey view (H, W), inverted if its border is the lighter part."""
    grey = photo @ LUMA
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return 1 - grey if border.mean() > grey.mean() else grey


class PhotoSearch:
    """Ranks a data set's shapes by the cosine between a photo's class token and their best view's.

    Attributes:
        labels: (G,) classes of the shapes.
    """

    def __init__(self, model: Embedder, gallery: ShapeLoader) -> None:
        self.model, self.gallery = model, gallery.dataset
        vectors, self.labels = extract_features(model, gallery, "Shapes", model.embed_views)
        self.views = F.normalize(torch.from_numpy(vectors), dim=-1)

    @torch.no_grad()
    def scores(self, photo: np.ndarray) -> np.ndarray:
        """Compare an RGB photo of the model's image size with every shape, giving (G,)."""
        view = torch.from_numpy(as_view(photo)).to(self.model.data_preprocessor.device)
        with self.model.autocast():
            tokens = self.model.tokenizer.tokenize_views(view[None, None])
            query = self.model.backbone(tokens)[0, 0, 0]
        return (self.views @ F.normalize(query.float().cpu(), dim=0)).amax(1).numpy()

    def draw(self, photos: Sequence[Path], matches: Sequence[Sequence[int]]) -> np.ndarray:
        """Draw each photo beside the shapes whose indices are its `matches`."""
        rows = []
        for path, indices in zip(photos, matches, strict=True):
            panels = {"query": read_photo(path, 224)}
            for rank, index in enumerate(indices, 1):
                name = self.gallery.metainfo["classes"][self.labels[index]]
                panels[f"{rank}. {name}"] = self.gallery[index, 0]["inputs"]["points"].numpy()
            rows.append((path.stem[-22:], panels))
        return draw_rows(rows)
