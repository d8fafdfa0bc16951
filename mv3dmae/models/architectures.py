"""What a 2D model's own config says of its architecture and its pixels."""

import logging
import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import timm
import torch
from timm.data import constants
from torch import nn

from mv3dmae.errors import InputError

from .backbones.timm_transformer import build_timm_vit
from .hub import is_hub_name, read_settings

logger = logging.getLogger(__name__)

IMAGENET = constants.IMAGENET_DEFAULT_MEAN, constants.IMAGENET_DEFAULT_STD
HALVES = constants.IMAGENET_INCEPTION_MEAN, constants.IMAGENET_INCEPTION_STD
OPENAI = constants.OPENAI_CLIP_MEAN, constants.OPENAI_CLIP_STD
# transformers leaves its defaults out of a config. These are all families', and then each one's.
DEFAULTS = {
    **{"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12},
    **{"intermediate_size": 3072, "patch_size": 16, "hidden_act": "gelu", "layer_norm_eps": 1e-6},
}
FAMILIES: dict[str, dict[str, Any]] = {
    "vit": {"pixels": HALVES, "layer_norm_eps": 1e-12},
    "vit_mae": {"pixels": IMAGENET},
    "dinov2": {"pixels": IMAGENET, "patch_size": 14, "timm": {"init_values": 1.0}},
    "dinov2_with_registers": {
        "pixels": IMAGENET,
        "num_register_tokens": 4,
        "timm": {"init_values": 1.0},
    },
    "clip": {
        "pixels": OPENAI,
        "patch_size": 32,
        "hidden_act": "quick_gelu",
        "layer_norm_eps": 1e-5,
        "timm": {"pre_norm": True},
    },
    "siglip": {
        "pixels": HALVES,
        "hidden_act": "gelu_pytorch_tanh",
        "timm": {"class_token": False, "global_pool": "avg", "fc_norm": False},
    },
}
PLAIN_WEIGHT = re.compile(
    r"cls_token|pos_embed|(patch_embed\.proj|norm|head)\.\w+"
    r"|blocks\.\d+\.(norm[12]|attn\.(qkv|proj)|mlp\.fc[12]|ls[12])\.\w+"
)
NEEDED_BY_PLAIN = {
    "cls_token",
    "pos_embed",
    "norm.bias",
    "patch_embed.proj.bias",
    "blocks.0.attn.qkv.bias",
}


@dataclass(frozen=True)
class Architecture:
    """A 2D model, as the timm model that equals it.

    Attributes:
        timm_name, timm_args: They build that model.
        pixels: The mean and the deviation of each colour in its training.
        norm_eps: If not that model's own.
        settings: Its config, if it is in transformers' form.
    """

    timm_name: str
    timm_args: dict[str, Any]
    pixels: tuple[Any, Any]
    norm_eps: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def outline(self) -> Any:
        """The model without weights."""
        with torch.device("meta"):
            return build_timm_vit(self.timm_name, self.timm_args)

    @property
    def is_plain(self) -> bool:
        """Whether `VisionTransformer`, which has the quicker layers, computes the same."""
        vit, keys = self.outline, self.outline.state_dict().keys()
        if not (keys >= NEEDED_BY_PLAIN and all(map(PLAIN_WEIGHT.fullmatch, keys))):
            return False
        block, mlp = vit.blocks[0], vit.blocks[0].mlp
        return (
            type(vit) is timm.models.VisionTransformer
            and type(block) is timm.models.vision_transformer.Block
            and isinstance(block.norm1, nn.LayerNorm)
            and type(mlp.act) in (nn.GELU, timm.layers.GELU)
            and mlp.fc1.out_features == mlp.fc2.in_features == 4 * vit.embed_dim
        )


def read_architecture(source: str) -> Architecture | None:
    """Describe the weights at `source`, or return None for a bare file, which does not say."""
    return _read_from_hub(source) if is_hub_name(source) else _read(source)


@cache
def _read_from_hub(source: str) -> Architecture | None:
    name = source.removeprefix("timm/")
    if name in timm.list_pretrained(name):  # timm has the configs of its own, with no download.
        known: Any = timm.get_pretrained_cfg(name)
        return Architecture(name.partition(".")[0], {}, (known.mean, known.std))
    if (architecture := _read(source)) is None:
        logger.warning("Cannot fetch the config.json of %s, so the config's trunk stands.", source)
    return architecture


def _read(source: str) -> Architecture | None:
    config = read_settings(source, "config.json")
    if config is None:
        return None
    if "architecture" in config:
        stated = config.get("pretrained_cfg", config)
        pixels = stated.get("mean", IMAGENET[0]), stated.get("std", IMAGENET[1])
        return Architecture(config["architecture"], config.get("model_args") or {}, pixels)
    return _from_transformers(source, config)


def _from_transformers(source: str, config: dict[str, Any]) -> Architecture:
    family = str(config.get("model_type")).removesuffix("_vision_model")
    settings = DEFAULTS | FAMILIES.get(family, {}) | config.get("vision_config", config)
    if family not in FAMILIES or settings.get("use_swiglu_ffn"):
        raise InputError(
            f"{source} is a '{family}' in transformers' form, which is not read. Name timm's copy "
            "of these weights, at https://huggingface.co/timm."
        )
    width = settings["hidden_size"]
    arguments = {
        "embed_dim": width,
        "depth": settings["num_hidden_layers"],
        "num_heads": settings["num_attention_heads"],
        "patch_size": settings["patch_size"],
        # Half a unit more, since timm rounds the product down.
        "mlp_ratio": settings.get("mlp_ratio", (settings["intermediate_size"] + 0.5) / width),
        "act_layer": settings["hidden_act"].replace("_pytorch", ""),
        "reg_tokens": settings.get("num_register_tokens", 0),
        "qkv_bias": settings.get("qkv_bias", True),
        **settings.get("timm", {}),
    }
    processor = read_settings(source, "preprocessor_config.json") or {}
    mean, std = settings["pixels"]
    pixels = processor.get("image_mean", mean), processor.get("image_std", std)
    if not processor.get("do_normalize", True):
        pixels = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    # MAE was trained with 1e-6, whatever transformers' config says.
    norm_eps = 1e-6 if family == "vit_mae" else settings["layer_norm_eps"]
    return Architecture("vit_base_patch16_224", arguments, pixels, norm_eps, settings)
