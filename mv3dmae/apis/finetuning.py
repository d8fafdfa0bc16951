"""Fine-tuning an encoder on a user's labelled files."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import ConfigDict

from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.checkpoint import Checkpoint, write_checkpoint
from mv3dmae.engine.config import drop_stage
from mv3dmae.models.precision import Precision

from .class_folders import Labelled
from .reading import ShapeReader, thinned_points
from .zoo import tested_dataset

RECIPE = "own_classes"


def finetune(
    encoder: Checkpoint,
    files: list[Labelled],
    reader: ShapeReader,
    epochs: int,
    precision: Precision,
) -> Checkpoint:
    """Return the encoder after training it with the recipe's own head, which is then dropped.

    The length is fixed, so that no held-out shape has to choose an epoch.
    """
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for number, file in enumerate(files):
            points = thinned_points(file.path, reader.up_of(file.path, None))
            (folder := root / "shapes" / file.label / "train").mkdir(parents=True, exist_ok=True)
            np.save(folder / f"{number}.npy", points)
        write_checkpoint(root / "start.pth", encoder)

        cfg = load_config(RECIPE, {"train_cfg.max_epochs": epochs, "final_fit": True})
        drop_stage(cfg, "test")
        pose, *rest = tested_dataset(encoder)["pipeline"]
        data = cfg.train_dataloader.dataset
        data.update(data_root=str(root / "shapes"), up_axis="y")
        data.pipeline = [pose, *data.pipeline[1:], *rest]
        cfg.model = ConfigDict(_classifier_of(encoder["config"]["model"], cfg.model.head))
        cfg.default_hooks.checkpoint = None
        cfg.update(
            work_dir=str(root / "run"), load_from=str(root / "start.pth"), precision=precision
        )
        trained = Runner.from_cfg(cfg).train().state_dict()
    return encoder | {"state_dict": {key: trained[key].cpu() for key in encoder["state_dict"]}}


def _classifier_of(embedder: dict[str, Any], head: dict[str, Any]) -> dict[str, Any]:
    """Add `head`. Splats are trained on as in the recipe, one view of each style at a time."""
    model = copy.deepcopy(embedder) | {"type": "Classifier", "head": head}
    renderer = model["tokenizer"].get("renderer", {})
    if renderer.get("type") == "SplatRenderer":
        renderer["sample_views"] = model["neck"]["type"] == "PatchReadout"
        if renderer["sample_views"]:
            model["neck"]["mode"] = "groups"
    return model
