"""The contract of a descriptor, and the part that joins a model's descriptors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mv3dmae.structures.sections import POINTS, Section
from mv3dmae.structures.surface import Surface

from ..interfaces import Inputs, Part, PartConfig, build_part


class Descriptor(Part):
    """Gives one `Section` of a feature, from a shape's whole surface. It does not train.

    Attributes:
        out_dims: The section's length.
        needs, weight, learnt: As in `Section`.
    """

    out_dims: int
    needs: str = "surface"
    weight: float = 0.1
    learnt: bool = False

    def knows(self, surface: Surface) -> bool:
        """Say whether a shape has what the section needs."""
        return surface.is_dense

    def describes(self, surface: Surface) -> bool:
        """Say whether to fill the section in; it stays zero otherwise."""
        return self.knows(surface)

    def forward(self, surfaces: list[Surface], points: Tensor) -> Tensor:
        """Map B surfaces, and their canonical points (B, N, 3), to (B, out_dims)."""
        return torch.from_numpy(np.stack([self.describe(surface) for surface in surfaces]))

    def describe(self, surface: Surface) -> np.ndarray:
        """Do the work of `forward` for one shape."""
        raise NotImplementedError

    def doubt(self, surface: Surface) -> str | None:
        """Return what the user should be told of a shape, if anything."""
        return None

    def load(self) -> None:
        """Fetch any weights that were left until they are needed."""


class Descriptors(Part):
    """A model's descriptors by name, whose sections follow the neck's `start` numbers."""

    def __init__(self, configs: Mapping[str, PartConfig | None], start: int) -> None:
        super().__init__()
        self.sections = [Section(POINTS, 0, start)]
        for name, config in configs.items():
            if config is None:  # A config turns an inherited one off.
                continue
            part = build_part(config, Descriptor)
            self.add_module(name, part)
            start = self.sections[-1].end
            about = part.needs, part.weight, part.learnt
            self.sections.append(Section(name, start, start + part.out_dims, *about))
        self.new_layers = tuple(self.by_name)

    @property
    def by_name(self) -> dict[str, Any]:
        return dict(self.named_children())

    def forward(self, features: Tensor, inputs: Inputs) -> Tensor:
        """Lengthen the neck's features (B, F). Shapes without a `surface` get zeros."""
        if not self.by_name:
            return features
        features = torch.nn.functional.pad(features, (0, self.sections[-1].end - features.shape[1]))
        surfaces = inputs.get("surface", ())
        for section, part in zip(self.sections[1:], self.by_name.values(), strict=True):
            if rows := [i for i, surface in enumerate(surfaces) if part.describes(surface)]:
                chosen = [surfaces[i] for i in rows]
                values = part(chosen, inputs["points"][rows]).to(features)
                features[rows, section.start : section.stop] = values
                features[rows, section.stop] = features.new_tensor(list(map(part.knows, chosen)))
        return features
