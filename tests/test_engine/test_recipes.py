"""What the papers' configs train with, and what a run refuses to take in silence."""

import json
from pathlib import Path

import layouts
import numpy as np
import pytest
import torch
from tiny import (
    CLASSIFIER,
    EMBEDDER,
    MAE,
    SWIN,
    VOXEL_CLASSIFIER,
    assert_same_weights,
    command,
    read_json,
    runner,
    shrink,
    train,
)

from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.optim import LayerDecayConstructor
from mv3dmae.engine.prepare import fit_head
from mv3dmae.errors import InputError
from mv3dmae.evaluation import Features, linear_svm
from mv3dmae.registry import MODELS

PERTURBED = "mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-pb-t50-rs"


def rates(name):
    cfg = load_config(name)
    fit_head(cfg.model, {"classes": "ab"})
    with torch.device("meta"):
        model = MODELS.build(cfg.model)
    groups, wrapper = [], cfg.optim_wrapper
    LayerDecayConstructor(wrapper, wrapper.paramwise_cfg).add_params(groups, model)
    rate_of = {weight: group["lr"] for group in groups for weight in group["params"]}
    return {key: rate_of[weight] for key, weight in model.named_parameters()}


def test_table_5s_rows_share_their_rates_and_every_layer_learns():
    full = rates(CLASSIFIER)
    for row in ("scratch", "noadded", "nogroup"):
        assert rates(CLASSIFIER.replace("p16", f"p16-{row}")).items() < full.items()
    new = {rate for key, rate in full.items() if "group_attention" in key or "added" in key}
    assert new == {full["backbone.norm.weight"]}
    assert min(full.values()) > 1e-5


def test_the_voxel_rate_is_that_of_the_authors_code():
    run = runner(VOXEL_CLASSIFIER, {"train_cfg.max_epochs": 100})
    run.optim_wrapper = run.build_optim_wrapper(load_config(VOXEL_CLASSIFIER).optim_wrapper)
    schedulers = run.build_param_scheduler(run.param_schedulers)
    for epoch in range(100):
        theirs = 0.01 * 0.5 ** (epoch // 20) * (epoch + 1) / 2000
        assert run.optim_wrapper.get_lr()["lr"][0] == pytest.approx(theirs)
        run.optim_wrapper.step()
        for scheduler in schedulers:
            scheduler.step()


def test_both_gradient_norms_are_logged_and_change_nothing():
    train(MAE, {"custom_hooks": [], "work_dir": "plain"})
    train(MAE, {"custom_hooks.0.interval": 1})
    assert_same_weights("run/epoch_1.pth", "plain/epoch_1.pth")

    run = train(MAE, {"work_dir": "still", "optim_wrapper.optimizer.lr": 0.0})
    logged = json.loads(
        next(Path("still").glob("*/vis_data/scalars.json")).read_text().splitlines()[0]
    )
    batch = run.task.data_preprocessor(next(iter(run.train_dataloader)))
    for term in ("2d", "3d"):
        run.task.zero_grad()
        run.task(**batch, mode="loss")[f"loss_{term}"].backward()
        grads = torch.cat([weight.grad.flatten() for weight in run.task.backbone.parameters()])
        assert logged[f"grad_{term}"] == pytest.approx(grads.norm().item(), rel=1e-3)


def test_pre_training_hands_over_its_last_epoch():
    train(MAE, {"work_dir": "mae", "train_cfg.max_epochs": 2})
    assert runner(EMBEDDER, {"load_from": "mae"}).test()
    assert read_json("run/result_test.json")["checkpoint"]["path"] == "mae/epoch_2.pth"


def test_a_final_fit_takes_all_the_training_data_and_no_test_file():
    cfg = shrink(CLASSIFIER, {"select_on_test": True}, generated=False)
    layouts.modelnet_hdf5(Path("data/modelnet40"))
    Path("data/modelnet40/ply_data_test0.h5").write_text("Opening this would fail.")
    Path("config.py").write_text("".join(f"{k} = {v!r}\n" for k, v in cfg.to_dict().items()))
    command("train", "config.py", "--final-fit")
    meta = torch.load("run/epoch_1.pth")["meta"]
    assert (meta["iter"], meta["trained_on"], meta["test_split_seen"]) == (
        80 // 6,
        "trainval",
        False,
    )
    assert not Path("run/best.pth").exists()
    layouts.modelnet_hdf5(Path("data/modelnet40"))
    command("test", "config.py", "run", "--cfg-options", "select_on_test=False")
    assert read_json("run/result_test.json")["selected_on"] == "nothing"


def test_nothing_is_chosen_on_copies_of_the_training_scans():
    layouts.scanobjectnn(Path("data/ScanObjectNN"))
    with pytest.raises(InputError, match="unmarked copies"):
        Runner.from_cfg(shrink(PERTURBED, {"final_fit": False}, generated=False)).train()
    Runner.from_cfg(shrink(PERTURBED, generated=False)).train()
    svm = shrink(
        "mv3dmae_vit-base-p16_svm_scanobjectnn-pb-t50-rs", {"load_from": "run"}, generated=False
    )
    assert Runner.from_cfg(svm).test()["svm/c"] == svm.test_cfg.linear_svm.c_values[0]


def test_c_reaches_far_enough_for_small_features():
    labels = np.repeat([0, 1], [30, 5])
    features = Features((0.05 * labels[:, None]).astype(np.float32), labels)
    assert linear_svm(features, features, standardize=False, c_values=[1])["accuracy"] < 90
    assert linear_svm(features, features, standardize=False)["accuracy"] == 100


@pytest.mark.parametrize("name", [SWIN, CLASSIFIER, EMBEDDER])
def test_sparser_clouds_than_the_config_asks_for_are_refused(name):
    run = runner(name, {"allow_fewer_points": False})
    with pytest.raises(InputError, match=r"have 64 points, not 8192.*allow_fewer_points=True"):
        _ = run.test_loop if name == EMBEDDER else run.train_loop
    enough = {"allow_fewer_points": False, "test_dataloader.dataset.pipeline.0.num_points": 64}
    assert runner(name, enough).test_loop


@pytest.mark.parametrize(
    ("first", "second", "change", "message"),
    [
        (
            SWIN,
            MAE,
            {"model.tokenizer.renderer.preset": "zero-shot"},
            r"preset=few-shot \(now zero",
        ),
        (MAE, CLASSIFIER, {"model.tokenizer.renderer.preset": "zero-shot"}, "preset=few-shot"),
        (MAE, CLASSIFIER, {"model.backbone.num_heads": 2}, r"num_heads=None \(now 2"),
        (MAE, CLASSIFIER, {"model.pretrained": "other/weights"}, r"pretrained=None \(now other"),
    ],
)
def test_a_stage_with_other_settings_is_not_handed_over(first, second, change, message):
    train(first, {"work_dir": "first"})
    with pytest.raises(InputError, match=message):
        train(second, {"load_from": "first", **change})
    assert train(second, {"load_from": "first", "allow_model_changes": True, **change}).epoch == 1


def test_another_batch_than_the_rates_are_for_is_named():
    for batch, named in ((6, False), (24, True)):
        run = train(SWIN, {"work_dir": str(batch), "auto_scale_lr.base_batch_size": batch})
        log = next(Path(run.log_dir).glob("*.log")).read_text()
        assert (f"takes 6 samples, and this config's rates are for {batch}" in log) == named


def test_a_run_with_another_head_is_told_how_to_go_on():
    train(CLASSIFIER, {"model.head.batch_norm": False, "work_dir": "old"})
    for options in ({"load_from": "old"}, {"resume": "old"}):
        with pytest.raises(InputError, match=r"batch_norm=False \(now True\).*config\.py"):
            run = runner(CLASSIFIER, options)
            run.train() if "resume" in options else run.test()
    assert train(CLASSIFIER, {"load_from": "old"}).epoch == 1


def test_every_part_that_is_handed_over_is_compared():
    train(MAE, {"work_dir": "first"})
    with pytest.raises(InputError, match=r"backbone\.num_heads=None \(now 2"):
        train(MAE, {"load_from": "first", "model.backbone.num_heads": 2})
