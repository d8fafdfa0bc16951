"""How a config differs from the one that a checkpoint was trained with."""

from collections.abc import Collection, Mapping
from typing import Any

from mv3dmae.libraries import SCOPE
from mv3dmae.registry import DATASETS, MODELS, TRANSFORMS, type_of

from .checkpoint import to_plain
from .signatures import default_arguments

# Arguments that change how a model trains or its output is used, but not what its weights compute.
TRAINING_ONLY = (
    *("pretrained", "new", "learn_positions", "learn_smoothing", "sample_views"),
    *("drop_path_rate", "dropout", "head_dropout", "label_smoothing", "loss_weight", "pixel_std"),
    *("overlap", "batch_size", "min_points", "nms_threshold", "min_objectness", "loss"),
    *("teacher", "frozen_stages"),
)
NEVER_COMPARED = ("type", "_scope_", "init_cfg")


def differences(saved: Any, now: Any, path: str, ignore: Collection[str] = ()) -> list[str]:
    """List the settings that differ, as `path=saved (now ...)`. Leaving out a default is none."""
    saved, now = to_plain(saved), to_plain(now)
    if isinstance(saved, list) and isinstance(now, list) and _pair_up(saved, now):
        saved, now = dict(enumerate(saved)), dict(enumerate(now))
    if not (isinstance(saved, Mapping) and isinstance(now, Mapping)):
        return [] if saved == now else [f"{path}={saved} (now {now})"]
    if _full_name(saved) != _full_name(now):
        return [f"{path}.type={_full_name(saved)} (now {_full_name(now)})"]
    # The type is the user's own, so looking it up runs nothing from the checkpoint.
    kind = next(filter(None, (type_of(now, kind) for kind in (MODELS, DATASETS, TRANSFORMS))), None)
    defaults = to_plain(default_arguments(kind)) if kind else {}
    saved, now = ({**defaults, **config} for config in (saved, now))
    return [
        difference
        for key in sorted({*saved, *now} - {*ignore, *NEVER_COMPARED})
        for difference in differences(saved.get(key), now.get(key), f"{path}.{key}", ignore)
    ]


def _full_name(config: Mapping[Any, Any]) -> str:
    name = ".".join(filter(None, (config.get("_scope_"), config.get("type"))))
    return name.removeprefix(f"{SCOPE}.")


def _pair_up(saved: list[Any], now: list[Any]) -> bool:
    return len(saved) == len(now) and any(isinstance(item, Mapping) for item in now)
