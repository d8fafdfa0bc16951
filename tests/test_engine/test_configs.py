import re
from pathlib import Path

import layouts
import pytest
import torch
import yaml
from tiny import (
    CLASSIFIER,
    MAE,
    POINT_CLASSIFIER,
    POINT_SEGMENTOR,
    ROOT,
    SEGMENTOR,
    SWIN,
    VOXEL_CLASSIFIER,
    assert_same_weights,
    command,
    shrink,
    train,
)

from mv3dmae.catalogue import shipped_configs
from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.config import main_datasets
from mv3dmae.engine.loading import check_stages_match
from mv3dmae.engine.prepare import fit_head, resolve_config
from mv3dmae.errors import InputError
from mv3dmae.registry import MODELS

BASE = "mv3dmae_vit-base-p16"


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_builds(name):
    cfg = load_config(name)
    resolved = resolve_config(cfg)
    assert resolved.model == cfg.model  # Its trunk is that of its 2D weights.
    for stage, dataset in main_datasets(cfg).items():  # A stock runner fills in neither.
        assert "type" in cfg[f"{stage}_cfg"] and dataset.get("split", "train") in (
            stage,
            "trainval",
        )
    fit_head(cfg.model, {"classes": "ab", "parts_per_class": [2, 3]})
    with torch.device("meta"):
        model = MODELS.build(cfg.model)
    if cfg.get("load_from"):  # The stage before must exist and have parts of the same shapes.
        before = load_config(Path(cfg.load_from).name).model
        fit_head(before, {"classes": "ab"})
        with torch.device("meta"):
            earlier = MODELS.build(before)
        for part in model.inherited_parts:
            shapes = [
                {key: value.shape for key, value in getattr(task, part).state_dict().items()}
                for task in (model, earlier)
            ]
            assert shapes[0] == shapes[1]
        stored = {"config": {"model": before}, "state_dict": earlier.state_dict()}
        check_stages_match(model, cfg.model, stored, cfg.load_from)
    if match := re.search(r"_(\d)xb(\d+)-\w+-(\d+)e_", name):
        assert cfg.train_dataloader.batch_size == int(match[2])
        assert cfg.train_cfg.max_epochs == int(match[3])
        assert cfg.auto_scale_lr.base_batch_size == int(match[1]) * int(match[2])


def test_the_metafile_lists_every_config():
    metafiles = yaml.safe_load((ROOT / "model-index.yml").read_text())["Import"]
    models = [m for file in metafiles for m in yaml.safe_load((ROOT / file).read_text())["Models"]]
    listed = {model["Name"]: ROOT / model["Config"] for model in models}
    others = ("demo", "own_data", "ready")
    assert listed == {n: p for n, p in shipped_configs().items() if p.parent.name not in others}


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        (SWIN, layouts.shapenet55),
        (MAE, layouts.shapenet55),
        ("mv-swin_base-selfattn_4xb4-coslr-300e_shapenet55", layouts.shapenet55),
        ("mv-swin_base-noattn_4xb4-coslr-300e_shapenet55", layouts.shapenet55),
        ("pointnet-ae_base_4xb4-coslr-300e_shapenet55", layouts.shapenet55),
        (f"{BASE}-scratch_4xb4-coslr-300e_shapenet55", layouts.shapenet55),
        (f"{BASE}-lambda0_4xb4-coslr-300e_shapenet55", layouts.shapenet55),
        (CLASSIFIER, layouts.modelnet_text),
        (CLASSIFIER, layouts.modelnet_hdf5),
        (f"{BASE}_4xb8-ft-300e_modelnet10", layouts.modelnet_folders),
        (f"{CLASSIFIER}-missing7", layouts.modelnet_hdf5),
        (f"{CLASSIFIER}-crop", layouts.modelnet_hdf5),
        (f"{BASE}_4xb8-ft-300e_scanobjectnn-pb-t50-rs", layouts.scanobjectnn),
        (f"{BASE}_4xb8-ft-300e_pcn", layouts.pcn),
        (SEGMENTOR, layouts.shapenetpart),
        (VOXEL_CLASSIFIER, layouts.voxel_folders),
        ("simple3d_deit-base-naive-t16_1xb64-steplr-100e_shapenetv2", layouts.shapenet_v2),
        ("simple3d_deit-base-projection-t9_1xb64-steplr-100e_shapenetv2", layouts.shapenet_v2),
        (POINT_CLASSIFIER, layouts.modelnet_text),
        (POINT_CLASSIFIER.replace("modelnet40", "scanobjectnn-pb-t50-rs"), layouts.scanobjectnn),
        (POINT_SEGMENTOR, layouts.shapenetpart),
        ("simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-25pct", layouts.shapenetpart),
    ],
)
def test_each_task_trains_and_tests_on_each_layout(name, layout):
    cfg = shrink(name, generated=False)
    layout(Path(cfg.train_dataloader.dataset.data_root))
    if "linear_svm" in cfg.test_cfg:
        layouts.modelnet_hdf5(Path("data/modelnet40"))
    run, unused = Runner.from_cfg(cfg), set()
    before = {key: value.clone() for key, value in run.task.state_dict().items()}
    for key, parameter in run.task.named_parameters():
        if parameter.requires_grad:
            unused.add(key)
            parameter.register_hook(lambda _, key=key: unused.discard(key))
    run.train()
    assert not unused
    assert any((value != before[key]).any() for key, value in run.task.state_dict().items())
    cfg.load_from = "run"
    metrics = Runner.from_cfg(cfg).test()
    assert cfg.default_hooks.checkpoint.get("save_best", "svm/accuracy") in metrics
    assert all(0 <= value <= 100 for value in metrics.values())


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("trian_cfg.max_epochs=3", "train_cfg"),
        ("train_cfg.max_epoch=3", "max_epochs"),
        ("model.backbon.depth=3", "backbone"),
        ("model.mask_ration=0.5", "mask_ratio"),
        ("model.backbone.type=VisionTransfomer", "VisionTransformer"),
        ("model.tokenizer.renderer.imagesize=3", "image_size"),
        ("model.loss_3d.weight=3", "loss_weight"),
        ("train_dataloader.batchsize=3", "batch_size"),
        ("train_dataloader.dataset.dataroot=x", "data_root"),
        ("train_dataloader.dataset.pipeline.0.numpoints=3", "num_points"),
        ("val_cfg.linear_svm.dataset.type=Modelnet", "ModelNet"),
        ("val_cfg.linear_svm.standardise=True", "standardize"),
        ("val_evaluator.type=ReconstructionEror", "ReconstructionError"),
        ("optim_wrapper.optimiser.lr=1", "optimizer"),
        ("optim_wrapper.optimizer.weightdecay=1", "weight_decay"),
        ("optim_wrapper.paramwise_cfg.layerdecay=1", "layer_decay"),
        ("param_scheduler.0.warm_up=0.1", "warmup"),
        ("default_hooks.checkpoints.interval=2", "checkpoint"),
        ("default_hooks.checkpoint.intervall=2", "interval"),
        ("visualizer.vis_backends.0.type=TensorBoardVisBackend", "TensorboardVisBackend"),
        ("env_cfg.dist_cfg.time_out=2", "timeout"),
        ("randomness.sead=2", "seed"),
        ("model.neck.mode=concatenate", "concat"),
        ("precision=bfl6", "bf16"),
    ],
)
def test_a_mistyped_option_suggests_the_nearest_name(option, hint):
    narrow = ("model.backbone.embed_dims=16", "model.pretrained=None")
    with pytest.raises(SystemExit, match=f"Did you mean '{hint}'"):
        command("train", MAE, "--cfg-options", *narrow, option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"default_hooks.checkpoint.save_best": "acuracy"}, "Did you mean 'accuracy'"),
        ({"val_cfg.linear_svm.c_values": 0.1}, "list of positive"),
        ({"train_cfg.val_interval": 0}, "whole number from 1"),
        ({"train_dataloader.dataset.missing_views": 0.5}, "whole number from 0"),
        ({"optim_wrapper.optimizer.lr": "1e-3x"}, "must be a number"),
        ({"model.backbone.num_heads": 3}, "does not divide"),
        ({"model.head.batch_norm": True, "train_dataloader.batch_size": 1}, "above 1"),
        ({"val_cfg": None}, "--no-validate"),
        ({"train_cfg.by_epoch": False}, "needs train_cfg.max_iters"),
        ({"activation_checkpointing": ["heads"]}, "Did you mean 'head'"),
        ({"train_dataloader.sampler": dict(type="InfiniteSampler")}, "ends no epoch"),
        ({"val_dataloader.drop_last": True}, "leave samples out"),
        ({"runner_type": "FlexibleRunner"}, "another runner"),
        ({"default_hooks.checkpoint.out_dir": "s3://bucket"}, "local or mounted disk"),
        ({"load_from": "https://example.invalid/a.pth"}, "download it first"),
    ],
)
def test_an_unusable_setting_stops_the_run_before_it_saves(options, message):
    with pytest.raises(InputError, match=message):
        train(CLASSIFIER, options)
    assert not any(Path("run").glob("*.pth"))


def test_the_usual_openmmlab_spellings_work():
    usual = dict(sampler=dict(type="DefaultSampler", shuffle=True), drop_last=True)
    options = {
        "train_dataloader": dict(collate_fn=dict(type="pseudo_collate"), **usual),
        "train_cfg": dict(type="EpochBasedTrainLoop", by_epoch=True),
        "default_hooks.sampler_seed": dict(type="DistSamplerSeedHook"),
        "default_hooks.checkpoint.save_best": "auto",
    }
    train(CLASSIFIER, options)
    train(CLASSIFIER, {"work_dir": "plain"})
    assert_same_weights("run/best.pth", "plain/best.pth")


def test_keys_that_would_have_no_effect_are_refused():
    base = f"_base_ = '{shipped_configs()[CLASSIFIER]}'\n"
    Path("helper.py").write_text(f"{base}epochs = 3\ntrain_cfg = dict(max_epochs=epochs)\n")
    assert load_config("helper.py").train_cfg.max_epochs == 3
    Path("hooks.py").write_text(f"{base}my_hooks_setting = 3\n")
    assert resolve_config(load_config("hooks.py")).my_hooks_setting == 3
    for number, line in enumerate(("load_form = 'x'", "train_pipeline = []")):
        Path(f"idle{number}.py").write_text(f"{base}{line}\n")
        with pytest.raises(SystemExit, match=line.split()[0]):
            command("print-config", f"idle{number}.py")
    for option in (
        "train_pipeline.0.num_points=3",
        "model.backbone.depth.x=1",
        "param_scheduler.4.end=1",
    ):
        with pytest.raises(SystemExit, match=option.split(".")[0]):
            command("print-config", CLASSIFIER, "--cfg-options", option)
    with pytest.raises(SystemExit, match=f"Did you mean '{MAE}'"):
        command("print-config", MAE.replace("shapenet55", "shapenet5"))


def test_data_root_moves_the_main_set_or_every_set_by_name():
    def roots(folder):
        cfg = load_config(MAE, data_root=folder)
        svm_roots = {cfg[loop].linear_svm.dataset.data_root for loop in ("val_cfg", "test_cfg")}
        return cfg.val_dataloader.dataset.data_root, *svm_roots

    assert roots("mine") == ("mine", "data/modelnet40")
    for name in ("ShapeNet55-34", "modelnet40"):
        Path("all", name).mkdir(parents=True)
    assert roots("all") == ("all/ShapeNet55-34", "all/modelnet40")
