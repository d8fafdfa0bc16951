import math

import pytest
import torch
from tiny import CLASSIFIER, EMBEDDER, MAE, SHAPES, build, clouds, read_json, runner, train

from mv3dmae.datasets import GeneratedShapes
from mv3dmae.engine import LayerDecayConstructor, WarmupCosineLR, batches
from mv3dmae.engine.wrapping import recompute_activations
from mv3dmae.errors import InputError
from mv3dmae.registry import MODEL_WRAPPERS

LEARNS = {"model.neck.mode": "concat", "model.head.batch_norm": True}


@pytest.fixture
def shapes_read(monkeypatch):
    names, read = [], GeneratedShapes.read
    spy = lambda self, i: names.append(self.shapes[i].name) or read(self, i)  # noqa: E731
    monkeypatch.setattr(GeneratedShapes, "read", spy)
    return names


@pytest.mark.parametrize("name", [MAE, CLASSIFIER])
def test_training_and_its_svm_never_read_a_test_shape(name, shapes_read):
    train(name, {"default_hooks.checkpoint.save_best": "auto"})
    assert len(set(shapes_read)) == 24
    assert not any("test" in shape for shape in shapes_read)
    result = read_json("run/result_val.json")
    assert (result["split"], result["selected_on"], result["samples"]) == ("val", "val", 6)


def test_best_is_the_best_validated_epoch():
    run = train(CLASSIFIER, {**LEARNS, "train_cfg.max_epochs": 6})
    scores = run.message_hub.get_scalar("val/accuracy").data[0]
    meta = torch.load("run/best.pth")["meta"]
    assert len(set(scores)) > 1
    assert (meta["epoch"], meta["metrics"]["accuracy"]) == (scores.argmax() + 1, scores.max())


def test_choosing_on_test_must_be_asked_for_and_is_recorded_downstream():
    with pytest.raises(InputError, match="select_on_test"):
        train(CLASSIFIER, {"val_dataloader.dataset.split": "test"})
    for overlap in ({"split": "trainval"}, {"val_fraction": 0.0}):
        with pytest.raises(InputError, match="overlap"):
            train(CLASSIFIER, {"train_dataloader.dataset": overlap})
    run = train(MAE, {"select_on_test": True, "work_dir": "mae"})
    assert (len(run.train_dataloader.dataset), len(run.val_dataloader.dataset)) == (24, 12)
    train(CLASSIFIER, {"load_from": "mae"})
    runner(CLASSIFIER, {"load_from": "run"}).test()
    assert read_json("run/result_test.json")["selected_on"] == "test"


def test_a_data_set_without_a_split_reads_its_stages():
    bare = {
        f"{s}_dataloader.dataset": {**SHAPES, "_delete_": True} for s in ("train", "val", "test")
    }
    run = runner(CLASSIFIER, bare)
    loaders = (run.train_dataloader, run.val_dataloader, run.test_dataloader)
    assert [len(loader.dataset) for loader in loaders] == [18, 6, 12]
    with pytest.raises(InputError, match="train_dataloader reads the test split"):
        runner(CLASSIFIER, {"train_dataloader.dataset.split": "test"})


def test_evaluation_is_deterministic_and_its_record_complete():
    sampled = {"test_dataloader.dataset.pipeline": [dict(type="SamplePoints", num_points=30)]}
    train(MAE, {"randomness.seed": 5})
    results = [
        runner(MAE, {**sampled, "load_from": "run", "randomness.seed": seed}).test()
        for seed in (1, 2)
    ]
    record = read_json("run/result_test.json")
    assert results[0] == results[1] == record["metrics"]
    assert set(results[0]) == {"mse", "chamfer", "svm/accuracy", "svm/mean_class_accuracy", "svm/c"}
    assert (record["seed"], record["split"], record["precision"]) == (5, "test", "fp32")
    assert record["versions"]["torch"] == torch.__version__.partition("+")[0]
    assert record["config"]["model"]["mask_ratio"] == 0.75


def test_voting_is_seeded_and_reports_the_plain_figure_too():
    train(CLASSIFIER, {**LEARNS, "train_cfg.max_epochs": 6})

    def test(**voting):
        return runner(CLASSIFIER, {**LEARNS, "load_from": "run", "test_cfg.voting": voting}).test()

    unchanged = test(votes=2, augment=[])
    assert unchanged["voted/accuracy"] == unchanged["accuracy"]
    assert test(votes=3) == test(votes=3)
    with pytest.raises(InputError, match="Classifier"):
        runner(EMBEDDER, {"load_from": "run", "test_cfg.voting": {}}).test()


def test_voting_stretches_every_pass_anew_and_averages_the_logits(monkeypatch):
    """Each pass alone is wrong on a third of the shapes, and only their sum is right on all."""
    run = runner(CLASSIFIER, {"test_cfg.voting": dict(votes=3), "test_dataloader.batch_size": 12})
    plain = next(iter(run.test_dataloader))
    labels, clouds_seen = torch.tensor([s.gt_label for s in plain["data_samples"]]), []

    def logits(inputs):
        fooled = torch.arange(12) % 3 == len(clouds_seen)
        clouds_seen.append(inputs["points"])
        return torch.eye(6)[(labels + fooled) % 6]

    monkeypatch.setattr(run.task, "tensor", logits)
    assert run.test_loop.probes[0].run(run.task)["voted/accuracy"] == 100
    sizes = torch.stack([torch.stack(plain["inputs"]["points"]), *clouds_seen]).std(2)
    stretches = sizes[1:] / sizes[0]
    assert 0.799 < stretches.min() < 0.85 and 1.2 < stretches.max() < 1.251
    assert len(stretches.unique()) == 3 * 12 * 3


@pytest.mark.parametrize(("size", "world", "accumulate"), [(50, 2, 1), (50, 3, 2), (5, 2, 3)])
def test_a_step_holds_the_same_samples_however_it_is_split(size, world, accumulate, monkeypatch):
    def steps(rank, ranks, batch_size, parts):
        monkeypatch.setattr(batches, "get_dist_info", lambda: (rank, ranks))
        drawn = list(batches.TrainBatches(size, batch_size, seed=3, accumulate=parts))
        return [sum(drawn[i : i + parts], []) for i in range(0, len(drawn), parts)]  # noqa: RUF017

    whole = steps(0, 1, 12, 1)
    shares = [steps(rank, world, 12 // world // accumulate, accumulate) for rank in range(world)]
    assert len(whole) == max(1, size // 12)
    for step, *parts in zip(whole, *shares, strict=True):
        assert sorted(step) == sorted(draw for part in parts for draw in part)
    assert len({index for step in whole for index, _ in step}) == min(size, 48)


def test_recomputing_activations_saves_memory_and_changes_no_gradient():
    model, results = build(MAE, {"model.backbone.drop_path_rate": 0.5}).train(), []
    for recompute in (False, True):
        recompute_activations(model, recompute)
        kept = []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x, kept=kept: kept.append(x.numel()) or x, lambda x: x
        ):
            loss = sum(model(clouds(2), mode="loss").values())
        trainable = [p for p in model.parameters() if p.requires_grad]
        results.append((sum(kept), torch.autograd.grad(loss, trainable)))
    assert results[1][0] < 0.7 * results[0][0]
    torch.testing.assert_close(results[0][1], results[1][1])


def test_batch_norm_is_synchronised_on_gpus(monkeypatch):
    """The conversion, with the device and the wrapper replaced: it cannot run on a CPU."""
    run = runner(CLASSIFIER, {"model.head.batch_norm": True})
    run._distributed = True
    monkeypatch.setattr("mv3dmae.engine.runner.current_device", lambda: torch.device("cuda", 0))
    monkeypatch.setattr(MODEL_WRAPPERS, "build", lambda _, default_args: default_args["module"])
    monkeypatch.setattr(run.task, "to", lambda device: run.task)
    assert isinstance(run.wrap_model(None, run.task).head.norm, torch.nn.SyncBatchNorm)


def test_layer_decay_groups():
    model = build(CLASSIFIER)
    config = dict(optimizer=dict(type="AdamW", lr=1.0, weight_decay=0.05))
    wrapper = LayerDecayConstructor(config, dict(layer_decay=0.5, lr_mult=dict(head=10)))(model)
    settings = {
        p: (group["lr"], group["weight_decay"])
        for group in wrapper.optimizer.param_groups
        for p in group["params"]
    }
    expected = {
        "head.linear.weight": (10, 0.05),
        "backbone.norm.weight": (1, 0),
        "backbone.added_blocks.0.mlp.fc1.weight": (0.5, 0.05),
        "backbone.blocks.0.mlp.fc1.bias": (0.25, 0),
        "backbone.cls_token": (0.125, 0),
        "tokenizer.patch_embed.weight": (0.125, 0.05),
        "tokenizer.renderer.smoothing_width": (0.125, 0),
    }
    assert {name: settings[model.get_parameter(name)] for name in expected} == expected
    assert len(settings) == len(list(model.parameters()))


def test_warm_up_then_cosine():
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=3.0)
    scheduler, rates = WarmupCosineLR(optimizer, end=6, by_epoch=False, warmup=1 / 3), []
    for _ in range(6):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    assert rates == pytest.approx(
        [1, 2, 3, 1.5 + 1.5 / math.sqrt(2), 1.5, 1.5 - 1.5 / math.sqrt(2)]
    )
