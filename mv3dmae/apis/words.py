"""Phrases and photos, in the space of a model's `Appearance` section."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.datasets.cleaning.units import Unit
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine import ModelBundle
from mv3dmae.engine.checkpoint import Checkpoint
from mv3dmae.errors import InputError
from mv3dmae.evaluation import LinearClassifier
from mv3dmae.models import Appearance, Embedder
from mv3dmae.models.siglip import TextTower
from mv3dmae.registry import MODELS, builds
from mv3dmae.structures.geometry import UpAxis

from .fitted_files import check_target, save_fitted
from .inferencer import Model

# About 96% of meshes are closer than this to the name of their own class.
LEAST_COSINE = 0.1


def appearance_in(configs: dict[str, Any]) -> str | None:
    """Name the first of some descriptors that SigLIP gives."""
    return next((name for name, c in configs.items() if builds(c, Appearance, MODELS)), None)


def for_words(encoder: ModelBundle) -> ModelBundle:
    """Have any `Appearance` describe sparse clouds too."""
    configs = encoder.descriptor_configs
    if name := appearance_in(configs):
        return encoder.with_descriptors(configs | {name: configs[name] | {"sparse": True}})
    return encoder


def stored_appearance(checkpoint: Checkpoint, name: str) -> Appearance:
    """Build one descriptor of a checkpoint, without the rest of its model."""
    config, prefix = checkpoint["config"]["model"]["descriptors"][name], f"descriptors.{name}."
    if not builds(config, Appearance, MODELS):
        raise InputError(f"The model's '{name}' is no Appearance.")
    descriptor = MODELS.build(config)
    weights = checkpoint["state_dict"].items()
    descriptor.load_state_dict(
        {k.removeprefix(prefix): v for k, v in weights if k.startswith(prefix)}
    )
    return descriptor.eval()


def fit_names(
    names: Sequence[str],
    out: str | Path,
    *,
    model: Model = DEFAULT_MODEL,
    up: UpAxis | None = None,
    pose: Pose = "upright",
    units: Unit | None = None,
) -> None:
    """Save a classifier that has seen no example of its classes, only their names.

    Args:
        names: Two or more, each a word or a phrase in plain English.
        out, model, up, pose, units: As for `fit`; the last three describe the files to come.
    """
    out, names = Path(out).expanduser(), [names] if isinstance(names, str) else list(names)
    if len(names) < 2 or len({name.lower() for name in names}) < len(names):
        raise InputError("A classifier needs two or more names, all different.")
    check_target(out)
    encoder = for_words(ModelBundle.open(model).as_embedder(pose))
    if (name := appearance_in(encoder.descriptor_configs)) is None:
        raise InputError(f"{encoder.name} knows no words; use the model {DEFAULT_MODEL}.")
    encoder = encoder.with_descriptors({name: encoder.descriptor_configs[name]})
    encoder = encoder.with_axes(encoder.axes.told(up, [])).with_unit(units)
    assert isinstance(encoder.task, Embedder)
    _, section = encoder.task.sections
    tower = TextTower(encoder.task.descriptors.by_name[name].pretrained)
    directions = tower.describe_shapes(names).numpy()
    weight = np.zeros((len(names), section.end))
    section.values(weight)[:] = directions * tower.logit_scale / directions.shape[1] ** 0.5
    head = {"type": "NamesHead", "least_logit": LEAST_COSINE * tower.logit_scale}
    classifier = encoder.with_head(LinearClassifier(weight, np.zeros(len(names))), names, head)
    save_fitted(replace(classifier, meta={"from_names": True}), out)
