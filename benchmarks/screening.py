"""Scoring a design on training shapes alone, and the variants of `fast` that were scored so."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from scipy.stats import sem
from torch import Tensor

from mv3dmae.evaluation import Features
from mv3dmae.evaluation.section_weights import PENALTY

from .feature_cache import FeatureCache

PER_CLASS, WAYS, SHOTS, EPISODES = 40, 10, 10, 300
GROUP = "model.tokenizer.renderer.groups"
BLURRED_DEPTH = {"type": "DepthRenderer", "preset": "zero-shot", "image_size": 112, "blur": 1.2}
# Each is one change to `fast`.
VARIANTS: dict[str, dict[str, Any]] = {
    "the paper's depth views, blurred": {
        "model.tokenizer.renderer": {"_delete_": True, **BLURRED_DEPTH}
    },
    "depth alone in the coloured views": {f"{GROUP}.0.channels": ["depth"]},
    "the paper's read-out": {"model.neck": {"_delete_": True, "type": "ViewReadout"}},
    "all twelve blocks": {"model.backbone.depth": 12},
    "int8": {"precision": "int8"},
    "no squaring up": {"test_dataloader.dataset.pipeline.0.square_up": False},
}


def screen(features: Features) -> dict[str, Tensor]:
    """Give a ridge classifier's percentage on each shape left out, and in each few-shot episode.

    The set is balanced and sorted. It is standardised whole, so the scores serve to rank designs.
    """
    rows = torch.from_numpy(features.vectors)
    rows = (rows - rows.mean(0)) / (rows.std(0) + 1e-6)
    gram = rows @ rows.T / rows.shape[1] + 1  # The 1 stands for a bias.
    labels = torch.from_numpy(features.labels)
    return {"left out": leave_one_out(gram, labels), "few-shot": _few_shot(gram, labels)}


def describe(scores: dict[str, Tensor], against: dict[str, Tensor] | None = None) -> str:
    """Give the mean scores, or their differences from `against` with paired 95% intervals."""
    if against is None:
        return ", ".join(f"{values.mean():.1f} {name}" for name, values in scores.items())
    gains = {name: values - against[name] for name, values in scores.items()}
    return ", ".join(f"{g.mean():+.1f} ± {1.96 * sem(g):.1f} {name}" for name, g in gains.items())


def leave_one_out(gram: Tensor, labels: Tensor) -> Tensor:
    """Score each of n shapes by the fit to all the others, from their inner products (n, n)."""
    targets = torch.nn.functional.one_hot(labels).to(gram)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + PENALTY * torch.eye(len(gram))))
    scores = targets - inverse @ targets / inverse.diag()[:, None]
    return 100.0 * (scores.argmax(1) == labels)


def _few_shot(gram: Tensor, labels: Tensor) -> Tensor:
    draw, classes = torch.Generator().manual_seed(0), int(labels.max()) + 1
    chosen = torch.rand(EPISODES, classes, generator=draw).argsort()[:, :WAYS, None]
    members = torch.rand(EPISODES, WAYS, PER_CLASS, generator=draw).argsort() + PER_CLASS * chosen
    support, queries = (part.flatten(1) for part in members.tensor_split([SHOTS], dim=2))
    own = gram[support[:, :, None], support[:, None]] + PENALTY * torch.eye(WAYS * SHOTS)
    weights = torch.linalg.solve(own, torch.eye(WAYS).repeat_interleave(SHOTS, 0))
    predicted = (gram[queries[:, :, None], support[:, None]] @ weights).argmax(2)
    true = torch.arange(WAYS).repeat_interleave(PER_CLASS - SHOTS)
    return (100.0 * (predicted == true)).mean(1)


def screening_set(cache: FeatureCache) -> Features:
    return cache.features("trainval", per_class=PER_CLASS)


def ingredients(open_cache: Callable[..., FeatureCache]) -> Iterator[tuple[str, str]]:
    """Yield the name and the scores of `fast`, of parts of its feature, and of its variants."""
    cache = open_cache("fast")
    (vectors, labels), model = screening_set(cache), cache.encoder.model
    whole = screen(Features(vectors, labels))
    yield "fast", describe(whole)
    # Views are encoded apart, so leaving some out is leaving out their columns.
    width = 2 * model.backbone.out_dims
    sizes = [width * len(group.rotations) for group in model.tokenizer.renderer.groups]
    owners = torch.arange(4).repeat_interleave(torch.tensor([*sizes, model.neck.geometry.out_dims]))
    for number, part in enumerate(("coloured views", "corner views", "dotted views", "geometry")):
        own = (owners == number).numpy()
        yield f"without the {part}", describe(screen(Features(vectors[:, ~own], labels)), whole)
        yield f"the {part} alone", describe(screen(Features(vectors[:, own], labels)), whole)
    for name, options in VARIANTS.items():
        yield name, describe(screen(screening_set(open_cache("fast", options))), whole)
    yield "accurate", describe(screen(screening_set(open_cache("accurate"))), whole)
