"""What works in a stock mmengine project works here, and resumes exactly."""

import copy
from collections import Counter
from pathlib import Path

import mmengine.runner
import numpy as np
import probes
import pytest
import torch
from mmengine.config import Config
from mmengine.dataset import DefaultSampler
from mmengine.hooks import Hook
from mmengine.registry import DefaultScope
from tiny import (
    CLASSIFIER,
    MAE,
    SHAPES,
    SWIN,
    assert_same_weights,
    build,
    clouds,
    command,
    finish,
    read_json,
    runner,
    shrink,
    start,
    train,
    weights,
    write_config,
)

from mv3dmae.apis import Inferencer
from mv3dmae.engine import LayerDecayConstructor, load_config
from mv3dmae.engine.checkpoint import find_checkpoint
from mv3dmae.engine.prepare import resolve_config
from mv3dmae.errors import InputError, TrainingError
from mv3dmae.registry import DATA_SAMPLERS, HOOKS, MODELS

KEEP_ALL = {"default_hooks.checkpoint.max_keep_ckpts": -1}
TWO_EPOCHS = {"train_cfg.max_epochs": 2, **KEEP_ALL}
BY_ITERATION = {
    "train_cfg": dict(by_epoch=False, max_iters=8, val_interval=4),
    "default_hooks.checkpoint": dict(by_epoch=False, interval=4),
}


@HOOKS.register_module(force=True)
class Watch(Hook):
    """Keeps state in the checkpoint and in the message hub, and notes what each step saw."""

    def __init__(self, extra=None):
        self.extra, self.steps, self.batches = extra, np.zeros(1), []

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.steps += 1
        self.batches.append(data_batch)
        runner.message_hub.update_info("seen", runner.message_hub.get_info("seen", 0) + 1)

    def before_save_checkpoint(self, runner, checkpoint):
        checkpoint["watch"] = {"steps": self.steps, "extra": self.extra and object()}

    def after_load_checkpoint(self, runner, checkpoint):
        self.steps = checkpoint["watch"]["steps"]


WATCHED = {"custom_hooks": [dict(type="Watch")]}


def watch_of(run):
    return next(hook for hook in run.hooks if type(hook).__name__ == "Watch")


def samples_seen(run, field="sample_idx"):
    return [[s.get(field) for s in batch["data_samples"]] for batch in watch_of(run).batches]


def test_ema_is_what_is_validated_and_saved_and_it_resumes_exactly():
    options = {**TWO_EPOCHS, "custom_hooks": [dict(type="EMAHook", momentum=0.25)]}
    run, history = runner(CLASSIFIER, options), []
    step = run.task.train_step

    def recording(*args, **kwargs):
        losses = step(*args, **kwargs)
        history.append(run.task.head.linear.weight.detach().clone())
        return losses

    run.task.train_step = recording
    run.train()
    average = history[0]
    for weight in history[1:]:
        average = 0.75 * average + 0.25 * weight
    torch.testing.assert_close(Inferencer("run/epoch_2.pth").model.head.linear.weight.data, average)
    assert not torch.allclose(average, history[-1], atol=1e-5)
    train(CLASSIFIER, {**options, "resume": "run/epoch_1.pth", "work_dir": "again"})
    assert_same_weights("run/epoch_2.pth", "again/epoch_2.pth")
    tested = runner(CLASSIFIER, {**options, "load_from": "run"})
    assert tested.val() == torch.load("run/best.pth")["meta"]["metrics"]


def test_hook_state_and_the_message_hub_survive_a_resume_by_load_from():
    whole = train(CLASSIFIER, {**TWO_EPOCHS, **WATCHED})
    options = {"resume": True, "load_from": "run/epoch_1.pth", "work_dir": "again"}
    resumed = train(CLASSIFIER, {**TWO_EPOCHS, **WATCHED, **options})
    assert_same_weights("run/epoch_2.pth", "again/epoch_2.pth")
    assert len(watch_of(resumed).batches) == 3 and watch_of(resumed).steps == [6]
    assert resumed.message_hub.get_info("seen") == 6
    losses = [run.message_hub.get_scalar("train/loss").data[0] for run in (whole, resumed)]
    np.testing.assert_array_equal(*losses)
    with pytest.raises(TrainingError, match=r"watch\.extra holds a object"):
        train(CLASSIFIER, {"custom_hooks": [dict(type="Watch", extra=True)], "work_dir": "live"})


def test_an_earlier_stages_file_is_handed_over_even_with_resume():
    train(MAE, {"work_dir": "mae"})
    assert train(CLASSIFIER, {"resume": True, "load_from": "mae/epoch_1.pth"}).iter == 3
    assert Path("run/epoch_1.pth").exists()


@DATA_SAMPLERS.register_module(force=True)
class Unseeded(DefaultSampler):
    def __iter__(self):
        return iter(torch.randperm(len(self.dataset)).tolist())


@pytest.mark.parametrize("sampler", [None, "InfiniteSampler", "Unseeded"])
def test_training_by_iterations_resumes_exactly(sampler):
    options = {**BY_ITERATION, **WATCHED, **KEEP_ALL}
    options |= {"train_dataloader.sampler": dict(type=sampler)} if sampler else {}
    whole = train(CLASSIFIER, options)
    assert len(whole.message_hub.get_scalar("val/accuracy").data[0]) == 2
    seen = samples_seen(whole)
    assert len(seen) == 8 and seen[0] != seen[3]
    assert sorted(index for batch in seen[3:6] for index in batch) == list(range(18))
    resumed = train(CLASSIFIER, {**options, "resume": "run/iter_4.pth", "work_dir": "again"})
    assert samples_seen(resumed) == seen[4:]
    assert_same_weights("run/iter_8.pth", "again/iter_8.pth")


def test_an_unfinished_run_by_iterations_is_not_handed_over():
    train(SWIN, {**BY_ITERATION, "work_dir": "swin"})
    train(MAE, {"load_from": "swin"})
    Path("swin/last_checkpoint").write_text("iter_4.pth")
    with pytest.raises(InputError, match="4 of 8 iterations"):
        train(MAE, {"load_from": "swin", "work_dir": "early"})


def test_a_last_short_batch_and_stock_loader_options_are_honoured():
    loader = dict(batch_size=4, drop_last=False, collate_fn=dict(type="default_collate"))
    run = train(CLASSIFIER, {**WATCHED, "train_dataloader": loader})
    assert [len(batch["inputs"]["points"]) for batch in watch_of(run).batches] == [4, 4, 4, 4, 2]
    assert isinstance(watch_of(run).batches[0]["inputs"]["points"], torch.Tensor)
    short = {f"{stage}_dataloader.num_batch_per_epoch": 1 for stage in ("train", "test")}
    run = train(CLASSIFIER, {**short, "work_dir": "short"})
    run.test()
    assert (run.iter, read_json("short/result_test.json")["samples"]) == (1, 6)


@pytest.mark.parametrize(
    ("wrapper", "count"),
    [
        (dict(type="RepeatDataset", times=2, dataset=SHAPES), 36),
        (dict(type="ConcatDataset", datasets=[SHAPES, {**SHAPES, "per_class": 1}]), 24),
        (dict(type="ClassBalancedDataset", oversample_thr=0.5, dataset=SHAPES), 36),
    ],
)
def test_data_set_wrappers_train_and_keep_to_the_protocol(wrapper, count):
    options = {"train_dataloader.dataset": {**wrapper, "_delete_": True}}
    run = train(CLASSIFIER, {**WATCHED, **options})
    labels = Counter(label for batch in samples_seen(run, "gt_label") for label in batch)
    assert labels == dict.fromkeys(range(6), count // 6)
    assert Inferencer("run").prepare(clouds(1)[0]).shape == (64, 3)
    leaky = copy.deepcopy(options)
    inner = leaky["train_dataloader.dataset"]
    (inner.get("dataset") or inner["datasets"][1])["split"] = "trainval"
    with pytest.raises(InputError, match="overlap"):
        runner(CLASSIFIER, leaky)


def test_amp_runs_the_networks_in_half_precision_and_the_geometry_in_full():
    amp = {
        "optim_wrapper": dict(type="AmpOptimWrapper", loss_scale="dynamic"),
        "val_cfg.fp16": True,
    }
    run, dtypes = runner(CLASSIFIER, amp), set()
    for part in (run.task.backbone.blocks[0].mlp, run.task.tokenizer.renderer):
        part.register_forward_hook(lambda m, _, out: dtypes.add((type(m).__name__, out.dtype)))
    run.train()
    assert dtypes == {("Mlp", torch.bfloat16), ("DepthRenderer", torch.float32)}


def test_custom_keys_apply_on_top_of_layer_decay():
    model = build(CLASSIFIER)
    keys = {"backbone.blocks": dict(lr_mult=0.1), "head": dict(decay_mult=2)}
    config = dict(optimizer=dict(type="AdamW", lr=1.0, weight_decay=0.05))
    groups = LayerDecayConstructor(config, dict(layer_decay=0.5, custom_keys=keys))(model).optimizer
    found = {p: (g["lr"], g["weight_decay"]) for g in groups.param_groups for p in g["params"]}
    expected = {
        "backbone.blocks.0.mlp.fc1.weight": (0.025, 0.05),
        "backbone.blocks.0.mlp.fc1.bias": (0.025, 0),
        "head.linear.weight": (1, 0.1),
    }
    assert {name: found[model.get_parameter(name)] for name in expected} == expected


def test_init_cfg_frozen_stages_a_preprocessor_and_a_heads_loss():
    train(CLASSIFIER, {"work_dir": "first"})
    trunk = dict(type="Pretrained", checkpoint="first/best.pth", prefix="backbone")
    options = {
        "model.backbone": dict(init_cfg=trunk, frozen_stages=1),
        "model.head.init_cfg": dict(type="Constant", layer="Linear", val=0.0, bias=3.0),
        "model.head.loss": dict(type="CrossEntropyLoss", class_weight=[1] * 6, loss_weight=2.0),
        "model.data_preprocessor": dict(type="BaseDataPreprocessor"),
        "activation_checkpointing": ["neck"],
        "randomness": dict(seed=1, diff_rank_seed=True),
    }
    run = train(CLASSIFIER, options)
    assert run.message_hub.get_scalar("train/loss").data[0][0] == pytest.approx(2 * np.log(6))
    before, after = weights("first/best.pth"), weights("run/best.pth")
    same = {key for key in before if before[key].equal(after[key])}
    assert {"backbone.blocks.0.mlp.fc1.weight", "backbone.cls_token"} <= same
    assert "backbone.added_blocks.0.mlp.fc1.weight" not in same
    assert not run.task.tokenizer.patch_embed.weight.requires_grad
    Path("first/best.pth").unlink()
    assert Inferencer("run")(clouds(1)[0])[0].pred_score.sum() == pytest.approx(1)


def test_the_checkpoint_hooks_usual_arguments():
    hook = dict(
        out_dir="store",
        filename_tmpl="model_{:02d}.pth",
        max_keep_ckpts=2,
        save_best=["accuracy", "mean_class_accuracy"],
        rule="greater",
        published_keys=["meta", "state_dict"],
    )
    options = {"default_hooks.checkpoint": hook}
    options["train_cfg"] = dict(max_epochs=3, val_interval=5, dynamic_intervals=[(3, 1)])
    run = train(CLASSIFIER, options)
    assert len(run.message_hub.get_scalar("val/accuracy").data[0]) == 2
    names = sorted(path.name for path in Path("store/run").glob("*.pth") if "-" not in path.name)
    assert names == ["best.pth", "best_mean_class_accuracy.pth", "model_02.pth", "model_03.pth"]
    assert len(list(Path("store/run").glob("*-*.pth"))) == 3
    assert find_checkpoint("run") == Path("store/run/best.pth").absolute()
    longer = train(CLASSIFIER, {**options, "resume": True})
    assert longer.iter == 9


def test_mmengines_other_hooks_and_schedulers_run():
    hooks = [dict(type=name) for name in ("SyncBuffersHook", "EmptyCacheHook")]
    hooks.append(dict(type="EarlyStoppingHook", monitor="accuracy", min_delta=200, patience=2))
    schedulers = [dict(type="ReduceOnPlateauLR", monitor="accuracy", rule="greater")]
    schedulers.append(dict(type="CosineAnnealingMomentum", T_max=9))
    options = {"custom_hooks": hooks, "param_scheduler": schedulers, "train_cfg.max_epochs": 9}
    assert train(CLASSIFIER, options).epoch == 3
    assert runner(CLASSIFIER, {**options, "resume": True}).train() is not None


def test_a_stated_weight_decay_is_kept_even_if_it_is_the_usual_one():
    model = build(CLASSIFIER)
    custom = {"head": dict(decay_mult=1.0), "cls_token": dict(lr_mult=2.0)}
    optimizer = dict(type="AdamW", lr=1e-3, weight_decay=0.05)
    options = dict(norm_decay_mult=1.0, custom_keys=custom)
    groups = LayerDecayConstructor({"optimizer": optimizer}, options)(model).optimizer.param_groups
    decay = {weight: group["weight_decay"] for group in groups for weight in group["params"]}
    assert decay[model.backbone.norm.weight] == decay[model.head.linear.bias] == 0.05
    assert decay[model.backbone.cls_token] == 0


def test_one_cycle_resumes_exactly_through_the_runners_own_methods():
    cycle = dict(type="OneCycleLR", eta_max=1e-3, total_steps=6, by_epoch=False)
    options = {**TWO_EPOCHS, "param_scheduler": [cycle]}
    metrics = train(CLASSIFIER, options).test()
    again = runner(CLASSIFIER, {**options, "work_dir": "again"})
    again.resume("run/epoch_1.pth")
    again.train()
    assert_same_weights("run/epoch_2.pth", "again/epoch_2.pth")
    tester = runner(CLASSIFIER, {"work_dir": "tested"})
    tester.load_checkpoint("run/epoch_2.pth")
    assert tester.test() == metrics


def test_a_hook_changes_the_data_set_itself():
    dataset = runner(CLASSIFIER).train_dataloader.dataset
    dataset.pipeline = dataset.pipeline.without(object)
    assert dataset.dataset.pipeline.steps == []


def test_a_run_that_stopped_early_is_handed_over():
    stop = dict(type="EarlyStoppingHook", monitor="accuracy", stopping_threshold=-1.0)
    assert train(CLASSIFIER, {"train_cfg.max_epochs": 3, "custom_hooks": [stop]}).epoch == 1
    assert train(CLASSIFIER, {"load_from": "run", "work_dir": "next"}).epoch == 1


def test_settings_that_another_part_makes_idle_are_named(capfd):
    other = dict(type="mmdet.CrossEntropyLoss")
    stock = {"optim_wrapper.constructor": "DefaultOptimWrapperConstructor"}
    train(CLASSIFIER, {**stock, "model.head.loss": other})
    log = capfd.readouterr().out
    assert "reads layer_decay" in log and "does not read head.label_smoothing" in log
    weighted = build(CLASSIFIER, {"model.head.loss": dict(type="CrossEntropyLoss", loss_weight=2)})
    assert weighted.head.criterion.label_smoothing == 0.2


def test_a_child_config_switches_between_epochs_and_iterations():
    cfg = resolve_config(shrink(CLASSIFIER, BY_ITERATION))
    assert not cfg.log_processor.by_epoch
    cfg.train_cfg.update(by_epoch=True, max_epochs=2)
    assert resolve_config(cfg).train_cfg.type == "TrainLoop"


def test_a_model_wrapper_and_a_stock_sampler_on_two_ranks():
    options = {
        "model_wrapper_cfg": dict(type="MMDistributedDataParallel", detect_anomalous_params=False),
        "env_cfg.dist_cfg.backend": "nccl",
        "train_dataloader": dict(batch_size=3, sampler=dict(type="InfiniteSampler", shuffle=False)),
        **BY_ITERATION,
        **probes.options(dict(type="RecordGradients")),
        "model.backbone.drop_path_rate": 0.0,
        "model.head": dict(batch_norm=False, dropout=0.0),
        "train_dataloader.dataset.pipeline": [],
    }
    finish(start("dist_train.sh", write_config(CLASSIFIER, options), 2))
    train(CLASSIFIER, {**options, "train_dataloader.batch_size": 6, "work_dir": "joined"})
    a, b = (torch.load(f"{folder}/step.pt")["grads"] for folder in ("run", "joined"))
    torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-5)


def test_a_package_base_and_scoped_names_give_the_same_config():
    Path("mine.py").write_text(
        f"_base_ = 'mv3dmae::mv3dmae/{CLASSIFIER}.py'\n"
        "model = dict(neck=dict(type='mv3dmae.ViewReadout'), head=dict(_scope_='mv3dmae'))\n"
    )
    mine, shipped = (load_config(name, {"work_dir": "run"}) for name in ("mine.py", CLASSIFIER))
    assert mine.to_dict() == shipped.to_dict()
    with pytest.raises(InputError, match="mv3dmae has no such config"):
        load_config("mv3dmae::ready/absent.py")
    with pytest.raises(InputError, match=r"Did you mean 'mmengine\.EMAHook'"):
        resolve_config(load_config(CLASSIFIER, {"custom_hooks": [dict(type="mmengine.EmaHook")]}))


def test_a_pure_python_config_trains():
    cfg = shrink(CLASSIFIER).to_dict()
    text = "".join(f"{key} = {value!r}\n" for key, value in cfg.items())
    imports = "from torch.optim import AdamW\nfrom mv3dmae.models import Classifier, ViewReadout\n"
    for name in ("AdamW", "Classifier", "ViewReadout"):
        text = text.replace(repr(name), name)
    Path("pure.py").write_text(imports + text)
    command("train", "pure.py")
    train(CLASSIFIER, {"work_dir": "plain"})
    assert_same_weights("run/best.pth", "plain/best.pth")
    assert Inferencer("run").classes == Inferencer("plain").classes


@pytest.mark.parametrize("name", [MAE, CLASSIFIER])
def test_a_shipped_config_trains_alike_in_a_stock_runner(name):
    options = {"model.head.num_classes": 6} if name == CLASSIFIER else {}
    options["precision"] = "auto"
    stock = mmengine.runner.Runner.from_cfg(shrink(name, {**options, "work_dir": "stock"}))
    stock.train()
    assert stock.test()
    train(name, options)
    assert_same_weights("stock/epoch_1.pth", "run/epoch_1.pth")
    assert Inferencer("stock").classes == Inferencer("run").classes


def test_parts_build_under_any_default_scope():
    config = Config(dict(model=shrink(MAE).model)).model
    with DefaultScope.overwrite_default_scope("mmengine"):
        assert type(MODELS.build(config)).__name__ == "MaskedAutoencoder"
        prefixed = mmengine.MODELS.build({**config, "type": "mv3dmae.MaskedAutoencoder"})
    assert prefixed(clouds(1)).shape == (1, 16)
