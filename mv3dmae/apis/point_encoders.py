"""The frozen models that give a feature for every point."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from mv3dmae.catalogue import DEFAULT_MODEL, config_folder, named_models, shipped_configs
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.datasets.transforms.loading import Source, has_colours, name_of
from mv3dmae.engine import ModelBundle, load_config
from mv3dmae.errors import InputError, check_choice
from mv3dmae.models import PointEmbedder

from .inferencer import Model

logger = logging.getLogger(__name__)

PointTask = Literal["parts", "rooms"]
OBJECT_POINTS = 3072


def all_coloured(sources: Sequence[Source], columns: Sequence[str] | None) -> bool:
    """Say whether a model can count on colours, and name a source that alone would forbid it."""
    grey = [source for source in sources if not has_colours(source, columns)]
    if 0 < len(grey) < len(sources):
        logger.warning("%s has no colours, so those of the others are not used.", name_of(grey[0]))
    return not grey


def point_encoder(
    task: PointTask, model: Model = DEFAULT_MODEL, *, pose: Pose = "any", colours: bool = True
) -> ModelBundle:
    """Return a model whose `feature` (N, F) has a row for each point or vertex of an input.

    Args:
        task: `parts` has cameras around an object, and `rooms` inside a scan.
        model: A named model, whose 2D weights are taken, or the config of a `PointEmbedder`.
        pose: What is known of the objects' poses.
        colours: Whether the scans have colours.
    """
    check_choice("task", task, ("parts", "rooms"))
    if str(model) in named_models():
        weights = load_config(shipped_configs()[str(model)]).model.pretrained
        overrides: dict[str, Any] = {"model.pretrained": weights}
        if task == "rooms":
            overrides |= {
                "model.tokenizer.renderer.colours": colours,
                "model.neck.colours": colours,
            }
        config = config_folder() / "_base_" / "models" / f"point_features_{task}.py"
        encoder = replace(ModelBundle.from_frozen_config(config, overrides), name=str(model))
    else:
        encoder = ModelBundle.open(model)
    is_scene = encoder.pipeline.spec.kind == "scene"
    if not isinstance(encoder.task, PointEmbedder) or is_scene != (task == "rooms"):
        raise InputError(f"{encoder.name}: not a named model, nor a PointEmbedder for {task}.")
    if is_scene:
        return encoder
    step = {"type": "Canonicalize", "pose": pose, "num_points": OBJECT_POINTS, "square_up": True}
    return encoder.with_steps([step | {"fill": False}])
