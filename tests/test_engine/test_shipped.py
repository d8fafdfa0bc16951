"""Every shipped config takes a step at its own width, with its 2D weights, workers and teacher."""

import gc
import math

import pytest
import shipped
import torch

from mv3dmae.catalogue import shipped_configs
from mv3dmae.engine import Runner, load_config

# Of configs that differ only in numbers, the one with the shortest name stands for all.
DISTINCT = {
    shipped.outline(load_config(name).to_dict()): name
    for name in sorted(shipped_configs(), key=len, reverse=True)
}


def trunk_of(name):
    model = load_config(name).model
    return model.type, model.get("pretrained"), model.get("tokenizer", {}).get("type")


# One config for each task, 2D weights and tokenizer keeps all of ViT-B's blocks.
DEEP = set({trunk_of(name): name for name in DISTINCT.values()}.values())


@pytest.fixture(autouse=True)
def free_the_last_model():
    yield
    gc.collect()


@pytest.mark.parametrize("name", DISTINCT.values())
def test_a_shipped_config_takes_a_step(name):
    cfg = shipped.with_data(name)
    # Only batches and token counts are smaller; tests/null_gpu takes steps with whole ones.
    tokenizer = cfg.model.get("tokenizer", {})
    if tokenizer.get("grid_size") == 128:
        tokenizer["cell_size"] = 21
    renderer = tokenizer.get("renderer", {})
    if renderer.get("image_size") == 224:
        renderer["image_size"] = 3 * tokenizer["patch_size"]
    if renderer.get("type") == "RoomRenderer":
        renderer["image_size"], renderer["cameras"] = 42, [(0, 20), (180, -20)]
    if name not in DEEP and cfg.model.get("backbone", {}).get("embed_dims") == 768:
        cfg.model.backbone.update(depth=2, early_exit=True)
    teacher = cfg.model.get("teacher")
    for loader in (cfg.get("train_dataloader"), teacher, cfg.get("test_dataloader")):
        if loader:
            loader.batch_size = min(loader.batch_size, 1 if loader is teacher else 2)
    if not cfg.get("train_cfg"):
        runner = Runner.from_cfg(cfg)
        runner.load_for_test()
        with torch.no_grad():
            first, second = runner.task.val_step(next(iter(runner.test_dataloader)))
        shipped.stop_workers()
        assert first.feature.isfinite().all() and not first.feature.equal(second.feature)
        return
    (losses,) = shipped.take_steps(cfg, 1, lambda runner: runner.train_loop.losses)
    assert 0 < losses["loss"] < math.inf
    assert ("loss_teacher" in losses) == bool(teacher)


def test_a_config_stands_only_for_those_of_its_width_workers_and_teacher():
    def outline(**options):
        name = "simple3d_deit-base-group_1xb64-steplr-100e_modelnet40"
        return shipped.outline(load_config(name, options).to_dict())

    assert outline(**{"train_cfg.max_epochs": 3}) == outline()
    changes = ({"teacher": None}, {"teacher.num_workers": 0}, {"model.pretrained": "another"})
    assert all(outline(**change) != outline() for change in changes)
