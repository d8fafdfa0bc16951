"""Fine-tuning an encoder on a user's labelled files."""

import copy
import math
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from mmengine.config import ConfigDict

from mv3dmae.datasets import InputPipeline
from mv3dmae.datasets.class_folders import Labelled
from mv3dmae.datasets.reading import ReadOptions
from mv3dmae.engine import ModelBundle, Runner, load_config
from mv3dmae.engine.config import drop_stage
from mv3dmae.models import Embedder, PatchReadout, SplatRenderer
from mv3dmae.models.precision import Precision

RECIPE = "own_classes"
# A small folder is repeated up to this, or a whole run would be over in a few steps.
MIN_STEPS_PER_EPOCH = 8


def finetune(
    encoder: ModelBundle,
    files: list[Labelled],
    epochs: int,
    precision: Precision,
    **reading: Unpack[ReadOptions],
) -> ModelBundle:
    """Return a copy of the encoder, trained with the recipe's own head, which is then dropped.

    The length is fixed, so that no held-out shape has to choose an epoch.
    """
    whole, encoder = encoder, encoder.with_descriptors({})  # They do not train.
    with tempfile.TemporaryDirectory() as name:
        root, reader = Path(name), InputPipeline(axes=encoder.axes)
        for number, file in enumerate(files):
            (folder := root / "shapes" / file.label).mkdir(parents=True, exist_ok=True)
            points = reader.prepare(file.path, **reading).inputs["points"]
            np.save(folder / f"{number}.npy", points)
        encoder.save(root / "start.pth")

        cfg = load_config(RECIPE, {"train_cfg.max_epochs": epochs, "final_fit": True})
        drop_stage(cfg, "test")
        pose, *rest = encoder.pipeline.steps
        data = cfg.train_dataloader.dataset
        # Scans are clean by now, and the points of a mesh must not be taken for a scan.
        data.update(data_root=str(root / "shapes"), up_axis="y", clean=False)
        data.pipeline = [pose, *data.pipeline[1:], *rest]
        samples = MIN_STEPS_PER_EPOCH * cfg.train_dataloader.batch_size
        data.min_per_class = math.ceil(samples / len({file.label for file in files}))
        cfg.model = ConfigDict(_classifier_of(encoder, cfg.model.head))
        cfg.default_hooks.checkpoint = None
        cfg.update(
            work_dir=str(root / "run"), load_from=str(root / "start.pth"), precision=precision
        )
        trained = Runner.from_cfg(cfg).train().state_dict()
    task = copy.deepcopy(encoder.task)
    task.load_state_dict({key: trained[key] for key in task.state_dict()})
    return replace(encoder, task=task).with_descriptors(whole.descriptor_configs, whole.task)


def _classifier_of(encoder: ModelBundle, head: dict[str, Any]) -> dict[str, Any]:
    """Add `head`. Splats are trained on as in the recipe, one view of each style at a time."""
    task, model = encoder.task, copy.deepcopy(encoder.config["model"])
    assert isinstance(task, Embedder)
    if isinstance(task.view_renderer(), SplatRenderer):
        joins_groups = isinstance(task.neck, PatchReadout)
        model["tokenizer"]["renderer"]["sample_views"] = joins_groups
        if joins_groups:
            model["neck"]["mode"] = "groups"
    return model | {"type": "Classifier", "head": head}
