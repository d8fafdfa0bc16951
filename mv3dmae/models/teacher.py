"""A frozen ImageNet ViT that keeps a 3D model's trunk from forgetting photos."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mv3dmae.errors import InputError
from mv3dmae.fileio.photos import PHOTO_SIZE
from mv3dmae.registry import MODELS, Count
from mv3dmae.structures import Tokens

from .architectures import read_architecture
from .backbones import VisionTransformer
from .images import IMAGENET_MEAN, IMAGENET_STD
from .interfaces import WeightedLoss
from .state import load_exactly
from .weights_2d import read_2d_weights


class PhotoTokenizer(nn.Module):
    """The 2D model's own patch embedding and positions."""

    mean: Tensor
    std: Tensor

    def __init__(self, embed_dims: int, patch_size: int, pixels: tuple[Any, Any]) -> None:
        super().__init__()
        self.patch_embed = nn.Conv2d(3, embed_dims, patch_size, stride=patch_size)
        self.pos_embed = nn.Parameter(torch.zeros(1, (PHOTO_SIZE // patch_size) ** 2, embed_dims))
        for name, values in zip(("mean", "std"), pixels, strict=True):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> Tokens:
        """Tokenize RGB images (M, 3, 224, 224) with values from 0 to 1."""
        patches = self.patch_embed((images - self.mean) / self.std).flatten(2).transpose(1, 2)
        return Tokens.single(patches + self.pos_embed)


class Teacher(nn.Module):
    """A whole 2D classifier, whose tokenizer and head also serve the student's trunk.

    Args:
        weights: Hub name or path of 2D weights with an ImageNet head.
        embed_dims: The student trunk's width, which they must share.
    """

    def __init__(self, weights: str, embed_dims: int) -> None:
        super().__init__()
        architecture, state = read_architecture(weights), read_2d_weights(weights)
        if not {"imagenet_head.weight", "tokenizer.patch_embed.weight"} <= state.keys():
            raise InputError(f"{weights} has no ImageNet head, so it cannot teach; DeiT has one.")
        classes, width = state["imagenet_head.weight"].shape
        if width != embed_dims:
            raise InputError(f"The teacher {weights} is {width} wide, and the trunk {embed_dims}.")
        if architecture and not architecture.is_plain:
            raise InputError(f"{weights} is not a plain ViT, so it cannot teach; DeiT is one.")
        pixels = architecture.pixels if architecture else (IMAGENET_MEAN, IMAGENET_STD)
        patch_size = state["tokenizer.patch_embed.weight"].shape[-1]
        self.tokenizer = PhotoTokenizer(width, patch_size, pixels)
        self.backbone = VisionTransformer(
            embed_dims=width,
            depth=sum(key.endswith("norm1.weight") for key in state),
            num_heads=architecture.outline.blocks[0].attn.num_heads if architecture else None,
            layer_scale=any(key.endswith("ls1.gamma") for key in state),
        )
        self.imagenet_head = nn.Linear(width, classes)
        load_exactly(self, self.state_dict(), state, weights)
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor, trunk: nn.Module) -> tuple[Tensor, Tensor]:
        """Return float32 log-probabilities (M, classes) from its own trunk and from `trunk`."""
        tokens = replace(self.tokenizer(images), class_only=True)
        own, student = (
            self.imagenet_head(encoder(tokens)[:, 0, 0, : self.backbone.embed_dims])
            .float()
            .log_softmax(1)
            for encoder in (self.backbone, trunk)
        )
        return own, student


@MODELS.register_module()
class TeacherLoss(WeightedLoss):
    """How far a trunk has drifted from a frozen 2D model on photos (Simple3D-Former, Eq. 10).

    The 2D model is loaded at the first step, and is no part of a checkpoint.

    Args:
        embed_dims: The trunk's width; filled in by the task.
        dataset: Config of the photos, which `TeacherPhotoHook` adds to each batch.
        batch_size: Photos for each batch of shapes, on each rank.
        weights: Hub name or path; by default the model's `pretrained`.
        loss_weight: Weight of the mean divergence.
        hard_labels: Use cross-entropy with the teacher's top class, as the authors' code does.
        num_workers: For loading the photos.
    """

    def __init__(
        self,
        *,
        embed_dims: Count,
        dataset: dict[str, Any],
        batch_size: Count,
        weights: str | None = None,
        loss_weight: float = 0.1,
        hard_labels: bool = False,
        num_workers: int = 0,
    ) -> None:
        super().__init__(loss_weight=loss_weight)
        self.embed_dims, self.weights, self.hard_labels = embed_dims, weights, hard_labels
        self.loader: dict[str, Any] = {
            "dataset": dataset,
            "batch_size": batch_size,
            "num_workers": num_workers,
        }

    @cached_property
    def teacher(self) -> Teacher:
        """Cached, not assigned, so that it is not a sub-module to be saved or averaged."""
        if not self.weights:
            raise InputError("The teacher needs 2D `weights`, or a model with `pretrained`.")
        with torch.random.fork_rng(devices=[]):  # A resumed run loads it at another step.
            return Teacher(self.weights, self.embed_dims)

    def forward(self, photos: Tensor, trunk: nn.Module) -> Tensor:
        """Return the divergence (M,) on each of the photos (M, 3, 224, 224)."""
        teacher, student = self.teacher.to(photos.device)(photos, trunk)
        return divergences(teacher, student, hard_labels=self.hard_labels)


def divergences(teacher: Tensor, student: Tensor, *, hard_labels: bool = False) -> Tensor:
    """Return KL(teacher || student) (M,), or the cross-entropy with the teacher's top class."""
    if hard_labels:
        return F.nll_loss(student, teacher.argmax(1), reduction="none")
    return F.kl_div(student, teacher, reduction="none", log_target=True).sum(1)
