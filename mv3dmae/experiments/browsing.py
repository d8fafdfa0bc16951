"""A picture of a config's data as the model gets it."""

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate

from mv3dmae.engine.data import build_loader
from mv3dmae.engine.prepare import fit_head, resolve_config
from mv3dmae.errors import InputError
from mv3dmae.models.renderers.missing_views import render_inputs
from mv3dmae.models.tasks.reconstruction import view_strip
from mv3dmae.registry import MODELS
from mv3dmae.structures.geometry import visible_points
from mv3dmae.structures.picture import SCORE_THRESHOLD
from mv3dmae.visualization import draw_rows

MAX_SAMPLES = 200


@torch.no_grad()
def browse_dataset(cfg: Config, phase: str = "train", number: int = 8) -> np.ndarray:
    """Draw `number` samples, spread over a stage's data, with any views; gives (H, W, 3)."""
    cfg = resolve_config(cfg)
    if not cfg.get(f"{phase}_dataloader"):
        raise InputError(f"The config has no {phase}_dataloader; choose another --phase.")
    if not 1 <= number <= MAX_SAMPLES:
        raise InputError(f"--number must be from 1 to {MAX_SAMPLES}, not {number}.")
    dataset = build_loader(cfg[f"{phase}_dataloader"]).dataset
    classes = dataset.metainfo["classes"]
    fit_head(cfg.model, dataset.metainfo)
    task, rows = MODELS.build(cfg.model).eval(), []
    for index in np.unique(np.linspace(0, len(dataset) - 1, number, dtype=int)).tolist():
        item = dataset[index, index]
        item["data_samples"].points = visible_points(item["inputs"])
        picture = task.picture(item["data_samples"], classes, SCORE_THRESHOLD)
        if renderer := task.view_renderer():
            inputs = task.data_preprocessor(pseudo_collate([item]))["inputs"]
            picture.panels["input views"] = view_strip(render_inputs(renderer, inputs)[0])
        rows.append(picture)
    return draw_rows(rows, classes)
