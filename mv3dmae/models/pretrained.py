"""Fitting a model's config to the 2D weights that it names."""

import inspect
from collections.abc import Mapping
from typing import Any

from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS, builds, type_of

from .architectures import Architecture, read_architecture
from .backbones import VisionTransformer
from .layers import default_heads
from .tokenizers import MultiViewTokenizer

Config = dict[str, Any]


def with_pretrained_settings(model: Mapping[str, Any]) -> Config:
    """Take the trunk's kind and sizes, the patch size and the pixel statistics from `pretrained`.

    A setting that is right by default is not written, so a config that fits stays as it is.
    """
    model = dict(model)
    backbone, source = model.get("backbone"), model.get("pretrained")
    if not (
        source and isinstance(backbone, Mapping) and builds(backbone, VisionTransformer, MODELS)
    ):
        return model
    if (architecture := read_architecture(source)) is None:
        return model
    tokenizer, grid_size = model.get("tokenizer"), None
    if isinstance(tokenizer, Mapping) and builds(tokenizer, MultiViewTokenizer, MODELS):
        patch_size = architecture.outline.patch_embed.patch_size[0]
        mean, std = map(tuple, architecture.pixels)
        model["tokenizer"] = _with(tokenizer, patch_size=patch_size, pixel_mean=mean, pixel_std=std)
        grid_size = (_setting(tokenizer["renderer"], "image_size") or 0) // patch_size or None
    model["backbone"] = _trunk(backbone, architecture, grid_size)
    if isinstance(decoder := model.get("decoder"), Mapping) and not decoder.get("new"):
        model["decoder"] = _decoder(decoder, architecture.settings, source)
    return model


def _trunk(config: Mapping[str, Any], architecture: Architecture, grid_size: int | None) -> Config:
    vit, config = architecture.outline, dict(config)
    depth = len(vit.blocks)
    heads = next(vars(m)["num_heads"] for m in vit.blocks.modules() if "num_heads" in vars(m))
    if config.get("timm_name") and (config["timm_name"], config.get("timm_args") or {}) != (
        architecture.timm_name,
        architecture.timm_args,
    ):
        # A dumped config, whose trunk was filled in for other weights.
        filled_in = ("timm_name", "timm_args", "grid_size", "norm_eps")
        config = {key: value for key, value in config.items() if key not in filled_in}
        config["type"] = "VisionTransformer"
    if "depth" in config and config.get("early_exit"):
        depth = min(depth, config["depth"])
    elif "depth" in config and config.get("embed_dims") == vit.embed_dim:
        depth = config["depth"]  # Meant for these weights; loading will say if it does not fit.
    if config.get("num_heads") or heads != default_heads(vit.embed_dim):
        config["num_heads"] = heads
    config = _with(config, embed_dims=vit.embed_dim, depth=depth)
    if architecture.is_plain and "timm_name" not in config:
        norm_eps = config.get("norm_eps", architecture.norm_eps or vit.norm.eps)
        layer_scale = "blocks.0.ls1.gamma" in vit.state_dict()
        return _with(config, layer_scale=layer_scale, norm_eps=norm_eps)
    config.pop("layer_scale", None)
    config.update(type="TimmTransformer", grid_size=grid_size)
    config.update(timm_name=architecture.timm_name, timm_args=architecture.timm_args)
    return {"norm_eps": architecture.norm_eps, **config}


def _decoder(config: Mapping[str, Any], settings: Config, source: str) -> Config:
    if settings.get("norm_pix_loss"):
        raise InputError(
            f"The decoder of {source} predicts patch-normalised pixels (norm_pix_loss), and "
            "Mv-Swin needs depths. Use other weights, or set model.decoder.new=True."
        )
    names = {
        "embed_dims": "hidden_size",
        "depth": "num_hidden_layers",
        "num_heads": "num_attention_heads",
    }
    stated = {ours: settings.get(f"decoder_{theirs}") for ours, theirs in names.items()}
    return _with(config, **{key: value for key, value in stated.items() if value})


def _setting(config: Mapping[str, Any], key: str) -> Any:
    parameter = inspect.signature(type_of(config, MODELS)).parameters.get(key)
    has_default = parameter is not None and parameter.default is not parameter.empty
    return config.get(key, parameter.default if parameter and has_default else None)


def _with(config: Mapping[str, Any], **settings: Any) -> Config:
    return {**config, **{k: v for k, v in settings.items() if v != _setting(config, k)}}
