import hashlib
import os
import shutil
from pathlib import Path

import layouts
import numpy as np
import pytest
import torch
from tiny import (
    CLASSIFIER,
    EMBEDDER,
    MAE,
    SEGMENTOR,
    SWIN,
    command,
    read_json,
    runner,
    shrink,
    train,
    weights,
    write_config,
)

from mv3dmae.apis import Inferencer
from mv3dmae.engine import Runner
from mv3dmae.errors import InputError
from mv3dmae.registry import DATASETS

FROZEN = {"optim_wrapper.optimizer.lr": 0.0}
FORMAT_1 = Path(__file__).parent / "data" / "classifier_format_1.ckpt"


def on_data(kind, layout, **options):
    data = dict(type=kind, data_root=layouts.write(layout, kind), _delete_=True, **options)
    return {f"{s}_dataloader.dataset": {**data, "split": s} for s in ("train", "val", "test")}


def part(path, name):
    return {key: value for key, value in weights(path).items() if key.startswith(name)}


def test_one_file_is_enough_to_predict(capsys):
    run = train(CLASSIFIER, on_data("ModelNet", layouts.modelnet_folders, num_classes=10))
    stored = torch.load("run/epoch_1.pth", weights_only=True)
    assert (stored["format_version"], stored["up_axis"], stored["classes"][1]) == (2, "z", "bed")
    assert stored["config"]["model"]["head"]["num_classes"] == 10
    expected = run.task.eval().val_step(next(iter(run.test_dataloader)))[1]

    command("publish-model", "run/epoch_1.pth", "out/model.pth")
    (published,) = Path("out").iterdir()
    assert published.stem.endswith(hashlib.sha256(published.read_bytes()).hexdigest()[:8])
    assert "training" in stored and "training" not in torch.load(published, weights_only=True)
    assert published.stat().st_size < Path("run/epoch_1.pth").stat().st_size / 2
    shutil.rmtree("run")
    bed = Path("ModelNet/bed/test/bed_0003.npy")
    inferencer = Inferencer(published, precision="fp32")
    results = inferencer([bed, np.load(bed).astype(float) * 1000 + 4e6])
    for result in (*results, *inferencer(layouts.cloud(2, 3), up="y")):
        torch.testing.assert_close(result.pred_score, expected.pred_score)
        assert result.pred_class == stored["classes"][expected.pred_label]


def test_a_segmentor_labels_every_input_point():
    data = on_data(
        "ShapeNetPart", layouts.shapenetpart, pipeline=[dict(type="SamplePoints", num_points=8)]
    )
    train(SEGMENTOR, data)
    (result,) = Inferencer("run")(np.random.default_rng(0).random((50, 3)), category="car")
    labels = result.pred_pts_seg.pts_semantic_mask
    assert len(labels) == 50 and 8 <= labels.min() <= labels.max() <= 11
    np.testing.assert_array_equal(result.points, np.random.default_rng(0).random((50, 3)))


def test_a_format_1_checkpoint_still_opens():
    inferencer = Inferencer(FORMAT_1, precision="fp32")
    test_shapes = shrink(CLASSIFIER).test_dataloader.dataset
    items = list(DATASETS.build({**test_shapes, "num_points": 512}))
    results = inferencer([item["inputs"]["points"] for item in items])
    assert [result.pred_label for result in results] == [i["data_samples"].gt_label for i in items]


def test_the_stages_hand_over_their_parts():
    train(SWIN, {"work_dir": "swin"})
    train(MAE, {"work_dir": "mae", "load_from": "swin"})
    torch.testing.assert_close(
        *(part(f"{d}/epoch_1.pth", "shape_encoder") for d in ("swin", "mae"))
    )
    before, after = (
        weights(f"{d}/epoch_1.pth")["point_decoder.mlp.0.weight"] for d in ("swin", "mae")
    )
    assert 0 < (after - before).abs().max() < 0.01
    train(CLASSIFIER, {**FROZEN, "load_from": "mae"})
    for name in ("tokenizer", "backbone"):
        torch.testing.assert_close(part("run/best.pth", name), part("mae/epoch_1.pth", name))
    frozen = runner(EMBEDDER, {"load_from": "mae"})
    frozen.test()
    loaded = {key: value for key, value in frozen.task.state_dict().items() if "backbone" in key}
    torch.testing.assert_close(loaded, part("mae/epoch_1.pth", "backbone"))

    with pytest.raises(InputError, match="has no backbone, tokenizer"):
        train(CLASSIFIER, {"work_dir": "wrong", "load_from": "swin"})
    with pytest.raises(InputError, match=r"added_depth=1 \(now 0"):
        train(
            CLASSIFIER, {"work_dir": "wrong", "load_from": "mae", "model.backbone.added_depth": 0}
        )
    with pytest.raises(InputError, match="has no head, neck"):
        runner(CLASSIFIER, {"load_from": "mae"}).test()
    with pytest.raises(InputError, match="needs a checkpoint"):
        runner(CLASSIFIER).test()
    with pytest.raises(InputError, match="Run the stage before"):
        train(MAE, {"work_dir": "wrong", "load_from": "absent"})


def test_an_unfinished_stage_is_taken_only_by_file_name():
    train(SWIN, {"work_dir": "swin", "train_cfg.max_epochs": 2})
    Path("swin/epoch_2.pth").unlink()
    with pytest.raises(InputError, match="1 of 2 epochs"):
        train(MAE, {"load_from": "swin"})
    train(MAE, {"load_from": "swin/epoch_1.pth"})


def test_weights_are_tested_only_as_they_were_trained():
    train(CLASSIFIER, {"model.tokenizer.renderer.preset": "zero-shot"})
    for name in (CLASSIFIER, EMBEDDER):
        with pytest.raises(InputError, match=r"preset=zero-shot \(now few-shot\)"):
            runner(name, {"load_from": "run"}).test()
    runner(CLASSIFIER, {"load_from": "run", "allow_model_changes": True}).test()
    spelt_out = {"model.tokenizer.renderer.preset": "zero-shot", "model.backbone.norm_eps": 1e-6}
    runner(CLASSIFIER, {"load_from": "run", **spelt_out}).test()


def test_an_svm_config_tests_its_own_load_from():
    train(CLASSIFIER, {"work_dir": "trained"})
    command("test", write_config(EMBEDDER, {"load_from": "trained"}))
    assert read_json("run/result_test.json")["checkpoint"]["path"] == "trained/best.pth"
    with pytest.raises(SystemExit, match="Name the checkpoint"):
        command("test", write_config(CLASSIFIER, {"load_from": "trained"}, "other.py"))


def test_other_classes_reset_the_head_and_say_so(capfd):
    train(CLASSIFIER, {"work_dir": "six"})
    train(CLASSIFIER, {**FROZEN, "work_dir": "same", "load_from": "six"})
    torch.testing.assert_close(*(part(f"{d}/best.pth", "head.linear") for d in ("same", "six")))
    assert "head is reset" not in capfd.readouterr().out
    ten = on_data("ModelNet", layouts.modelnet_hdf5, num_classes=10)
    train(CLASSIFIER, {**FROZEN, **ten, "load_from": "six"})
    assert "The head is reset" in capfd.readouterr().out
    assert weights("run/best.pth")["head.linear.weight"].shape == (10, 16)
    torch.testing.assert_close(part("run/best.pth", "backbone"), part("six/best.pth", "backbone"))
    with pytest.raises(InputError, match="6 classes"):
        runner(CLASSIFIER, {**ten, "load_from": "six"}).test()


def test_another_tasks_head_is_not_taken():
    data = on_data("ShapeNetPart", layouts.shapenetpart)
    train(CLASSIFIER, {**data, "work_dir": "classifier"})
    train(SEGMENTOR, {**data, "load_from": "classifier"})
    assert weights("run/best.pth")["head.first.weight"].shape == (50, 16)


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c["meta"].update(extra=Payload()),
        lambda c: c.update(config="import os; os.mkdir('ran')"),
        lambda c: c["config"].update(model=dict(type="os.mkdir", path="ran")),
        lambda c: c["config"]["model"].update(neck=dict(type="stranger.Neck")),
        lambda c: c["config"]["model"]["neck"].update(_scope_="stranger"),
        lambda c: c["config"]["model"].update(init_cfg=dict(type="Pretrained", checkpoint="x")),
        lambda c: c["config"]["model"].update(neck=dict(type="BaseTTAModel", module={})),
        lambda c: c["config"]["test_dataloader"]["dataset"].update(
            pipeline=[dict(type="os.mkdir", path="ran")]
        ),
    ],
)
def test_a_strangers_checkpoint_runs_no_code(change, monkeypatch):
    Path("stranger.py").write_text("import os; os.mkdir('ran')")
    monkeypatch.syspath_prepend(".")
    content = torch.load(FORMAT_1, weights_only=True)
    content["config"]["custom_imports"] = dict(imports=["stranger"])
    torch.save(content, "harmless.pth")
    Inferencer("harmless.pth")
    change(content)
    torch.save(content, "hostile.pth")
    with pytest.raises(InputError, match=r"hostile\.pth"):
        Inferencer("hostile.pth")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "neither a checkpoint"),
        (lambda path: path.touch(), "truncated"),
        (lambda path: path.write_bytes(FORMAT_1.read_bytes()[:9000]), "truncated"),
        (lambda path: path.write_text("<html>Not found</html>"), "not a PyTorch file"),
        (lambda path: torch.save([1], path), "holds a list"),
        (lambda path: torch.save(weights(FORMAT_1), path), "not an mv3dmae checkpoint"),
        (lambda path: torch.save({**torch.load(FORMAT_1), "format_version": 3}, path), "Upgrade"),
    ],
)
def test_a_wrong_file_gives_a_one_line_cause(write, cause):
    write(Path("model.pth"))
    with pytest.raises(SystemExit, match=rf"^error: model\.pth: .*{cause}.*\Z"):
        command("publish-model", "model.pth", "out.pth")


def test_a_format_1_run_keeps_its_own_kernel_and_resumes():
    """Release 0.1.0 trained it for one epoch, at a rate that left the kernel far from a blur."""
    path = FORMAT_1.with_name("run_format_1.ckpt")
    stored = torch.load(path, weights_only=True)
    kernel = stored["state_dict"]["tokenizer.renderer.smoothing"]
    assert stored["format_version"] == 1 and (kernel - kernel.T).abs().max() > 0.01
    inferencer = Inferencer(path, precision="fp32")
    assert inferencer.model.tokenizer.renderer.kernel().equal(kernel)
    expected = np.load(path.with_name("run_format_1_scores.npy"))
    np.testing.assert_allclose(inferencer(layouts.cloud(1, 1))[0].pred_score, expected, atol=1e-5)

    config = stored["config"] | {"resume": str(path), "work_dir": "run", "allow_fewer_points": True}
    config["train_cfg"] = config["train_cfg"] | {"max_epochs": 2}
    Runner.from_cfg(config).train()
    moments = torch.load("run/epoch_2.pth")["training"]["optimizer"]["state"].values()
    steps = sorted(int(entry["step"]) for entry in moments)
    assert steps == [3] + [6] * (len(stored["training"]["optimizer"]["state"]) - 1)
