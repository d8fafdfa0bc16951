"""How a config differs from the one that a checkpoint was trained with."""

from collections.abc import Collection, Mapping
from typing import Any

from mmengine.registry import Registry

from mv3dmae.registry import DATASETS

from .checkpoint import to_plain
from .validation import default_arguments

# Arguments that change how a model trains or its output is used, but not what its weights compute.
TRAINING_ONLY = (
    *("pretrained", "new", "learn_positions", "learn_smoothing", "sample_views"),
    *("drop_path_rate", "dropout", "head_dropout", "label_smoothing", "loss_weight", "pixel_std"),
    *("overlap", "batch_size", "min_points", "nms_threshold", "min_objectness", "loss"),
    "teacher",
)


def differences(
    saved: Any, now: Any, path: str, registry: Registry, ignore: Collection[str] = ()
) -> list[str]:
    """List the settings that differ, as `path=saved (now ...)`. Leaving out a default is none."""
    saved, now = to_plain(saved), to_plain(now)
    if not (isinstance(saved, Mapping) and isinstance(now, Mapping)):
        return [] if saved == now else [f"{path}={saved} (now {now})"]
    if saved.get("type") != now.get("type"):
        return differences(saved.get("type"), now.get("type"), f"{path}.type", registry)
    # The type is the user's own, so looking it up runs nothing from the checkpoint.
    kind = (registry.get(now["type"]) or DATASETS.get(now["type"])) if "type" in now else None
    defaults = default_arguments(kind) if kind else None
    saved, now = ({**(defaults or {}), **config} for config in (saved, now))
    return [
        difference
        for key in sorted({*saved, *now} - {*ignore})
        for difference in differences(
            saved.get(key), now.get(key), f"{path}.{key}", registry, ignore
        )
    ]
