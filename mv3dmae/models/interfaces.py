"""The contracts between a task's parts: every attribute of one part that another reads.

A subclass has mypy check its side. A plain `nn.Module` also serves, and is given the defaults.
"""

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from mmengine.model import BaseModule, initialize
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, type_of
from mv3dmae.structures import InputSpec, Tokens
from mv3dmae.structures.surface import Surface

Inputs = dict[str, Any]
# The config of a registered part, or a built one to share.
PartConfig = dict[str, Any] | nn.Module
InitConfig = dict[str, Any] | list[dict[str, Any]] | None
LAYERS_FROM_2D = {"patch_embed", "pos_embed"}
TOKENIZER_SIZES = ("num_views", "num_levels")


class Part(nn.Module):
    """Any part of a task. Its `init_cfg` applies after the 2D weights are loaded.

    Attributes:
        new_layers: Names of the layers that take no 2D weights.
    """

    new_layers: tuple[str, ...] = ()

    def __init__(self, init_cfg: InitConfig = None) -> None:
        super().__init__()
        self.init_cfg = init_cfg

    def init_weights(self) -> None:
        """Apply the `init_cfg` of the parts inside it, and then its own, as mmengine does."""
        for child in self.children():
            init_part(child)
        if self.init_cfg:
            initialize(self, self.init_cfg)


def init_part(module: nn.Module) -> None:
    """Initialise a part of this package's or of another library's; a plain layer stays as built."""
    if isinstance(module, Part | BaseModule):
        module.init_weights()


class Observation(NamedTuple):
    """One cloud's views, and where they show its points.

    Attributes:
        views: (V, 3, H, W), as the renderer's `forward` would give them.
        pixels: (V, N, 2), each point's row and column.
        weights: (V, N), how well each view sees it, and 0 for not at all.
    """

    views: Tensor
    pixels: Tensor
    weights: Tensor


class Renderer(Part):
    """Draws y-up clouds, light on a background of 0.

    Attributes:
        num_views, image_size: V, and the side of a view.
        coloured: Views have three channels, and every point counts, so clouds cannot be padded.
        input_spec: What it takes. With `surface`, `forward` also gets each shape's `Surface`.
        observes: It has `observe`, in place of `locate`.
        rings: Lengths of the runs of views that differ only by turns about the up axis.
        group_sizes: Lengths of the runs of views in one style.
    """

    num_views: int
    image_size: int
    coloured: bool = False
    input_spec: InputSpec = InputSpec()
    observes: bool = False
    rings: Sequence[int] | None = None
    group_sizes: Sequence[int] | None = None

    def forward(self, points: Tensor) -> Tensor:
        """Map points (B, N, 3) to views (B, V, H, W), or (B, V, 3, H, W) if `coloured`."""
        raise NotImplementedError

    def inverted_views(self) -> list[bool]:
        """Say of each view that `forward` gives whether to read it as dark on light."""
        return [False] * self.num_views

    def locate(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return each point's row and column (B, V, N, 2), and its nearness (B, V, N)."""
        raise InputError(f"Segmentation needs DepthRenderer's views, not {type(self).__name__}'s.")

    def observe(self, points: Tensor, surface: Surface | None = None) -> Observation:
        """Draw one cloud (N, C), or else its `surface`, and find its points in the views."""
        raise NotImplementedError


class Tokenizer(Part):
    """Makes tokens of a batch of shapes. The task passes the trunk's width as `embed_dims`.

    Attributes:
        input_spec: What it takes; by default points (B, N, 3).
        num_views: Sequences that it makes of a shape.
        needs_category: It reads each shape's class, as `inputs["categories"]` (B,).
    """

    input_spec: InputSpec = InputSpec()
    num_views: int = 1
    needs_category: bool = False

    @cached_property
    def new_layers(self) -> tuple[str, ...]:  # type: ignore[override]
        """All, except that a `patch_embed` and its `pos_embed` are the 2D model's."""
        layers = {key.partition(".")[0] for key in self.state_dict()}
        return tuple(layers - LAYERS_FROM_2D if "patch_embed" in layers else layers)

    @cached_property
    def neck_sizes(self) -> dict[str, Any]:
        """Arguments for a neck whose signature names them."""
        return {"num_views": self.num_views}

    def forward(self, inputs: Inputs) -> Tokens:
        """Tokenize `inputs["points"]` or `inputs["voxels"]`.

        With `inputs["locate_points"]`, a neck will carry the tokens back to the points.
        """
        raise NotImplementedError


class Backbone(Part):
    """The trunk.

    Attributes:
        embed_dims, out_dims: The width of the tokens that it takes and gives.
        early_exit: The 2D weights may have more blocks than it does.
        frozen_stages: From 0, the tokenizer's 2D layers and this many blocks do not train.
    """

    embed_dims: int
    early_exit: bool = False
    frozen_stages: int = -1

    @cached_property
    def out_dims(self) -> int:
        return self.embed_dims

    def forward(self, tokens: Tokens) -> Tensor:
        """Encode tokens (B, V, L, D) as (B, V, 1 + L, out_dims), class token first."""
        raise NotImplementedError


class Neck(Part):
    """Reads the trunk's output. The task passes `embed_dims` and the tokenizer's `neck_sizes`.

    Attributes:
        out_dims: The length of its feature.
        class_only: It reads only the class token, so the trunk may leave out the others.
        joins_views: Its `mode` may be `mean`, `rings` or `concat`, to suit the shapes' poses.
        suits_frozen: It serves `fit` and `index` as it is, whatever model it comes from.
    """

    out_dims: int
    class_only: bool = False
    joins_views: bool = False
    suits_frozen: bool = False

    def forward(self, encoded: Tensor, tokens: Tokens) -> Tensor:
        """Map (B, V, 1 + L, D) to (B, out_dims), or for each point to (B, N, out_dims)."""
        raise NotImplementedError


class ShapeEncoder(Part):
    """Maps views (B, V, H, W) or points (B, N, 3) to a code (B, out_dims)."""

    out_dims: int


class Head(Part):
    """Scores labels. The task passes the neck's `out_dims` as `in_dims`.

    Attributes:
        finds_up: Its `novelty` is good enough to tell which axis of a file points up.
    """

    finds_up: bool = False

    def novelty(self, features: Tensor, logits: Tensor) -> Tensor:
        """Say how strange shapes (B,) are; above 1, they are of none of the classes.

        By default that is when the best class is less likely than the others together.
        """
        return 2 * (1 - logits.softmax(1).amax(1))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Compare what `forward` gave, (B, C) or (B, N, C), with labels (B,) or (B, N)."""
        raise NotImplementedError


class PointHead(Head):
    """Scores labels for each point."""

    def forward(self, features: Tensor, points: Tensor, categories: Tensor | None) -> Tensor:
        """Map features (B, N, in_dims), points (B, N, 3) and categories (B,) to (B, N, C)."""
        raise NotImplementedError

    def predict(self, logits: Tensor, categories: Tensor | None) -> Tensor:
        """Choose labels (B, N)."""
        return logits.argmax(-1)


class WeightedLoss(Part):
    """Gives an error for each shape (B,), and has a weight in the training loss."""

    def __init__(self, *, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def reduce(self, errors: Tensor) -> Tensor:
        return self.loss_weight * errors.mean()


def build_part[Contract: Part](
    config: PartConfig, contract: type[Contract], **sizes: Any
) -> Contract:
    """Build a registered part, passing those of `sizes` that its signature names."""
    if isinstance(config, nn.Module):
        return _conform(config, contract)
    kind = type_of(config, MODELS)
    parameters = inspect.signature(kind).parameters if kind else {}
    required = {name for name, p in parameters.items() if p.default is p.empty}
    if required.intersection(TOKENIZER_SIZES) - {*sizes, *config}:
        raise InputError(f"{config['type']} does not fit this model's tokenizer.")
    taken = {name: size for name, size in sizes.items() if name in parameters}
    return _conform(MODELS.build(config, default_args=taken), contract)


def _conform[Contract: Part](part: Any, contract: type[Contract]) -> Contract:
    """Give a plain module the defaults of its contract, and name what it still lacks."""
    for base in contract.__mro__[: contract.__mro__.index(Part) + 1]:
        present = set(dir(part))
        if absent := inspect.get_annotations(base).keys() - vars(base).keys() - present:
            raise InputError(
                f"As a {contract.__name__}, {type(part).__name__} needs {min(absent)}."
            )
        for name, default in vars(base).items():
            if name not in present and not name.startswith("_"):
                _give_default(part, name, default)
    return part


def _give_default(part: nn.Module, name: str, default: Any) -> None:
    if isinstance(default, cached_property):
        vars(part)[name] = default.func(part)
    else:
        vars(part)[name] = default.__get__(part) if inspect.isfunction(default) else default
