import shutil
from pathlib import Path

import layouts
import numpy as np
import probes
import pytest
import timm
import torch
from PIL import Image
from tiny import (
    CLASSIFIER,
    SWIN,
    VOXEL_CLASSIFIER,
    assert_same_weights,
    command,
    finish,
    runner,
    start,
    train,
    weights,
    write_config,
)

from mv3dmae.apis import Inferencer
from mv3dmae.errors import InputError
from mv3dmae.models import VisionTransformer
from mv3dmae.models.images import IMAGENET_MEAN, IMAGENET_STD
from mv3dmae.models.teacher import Teacher, divergences

PHOTOS = dict(type="PhotoFolder", data_root="photos", val_fraction=0.3)
TAUGHT = {"teacher": dict(weights="vit.pth", dataset=PHOTOS, batch_size=2, loss_weight=1.0)}


@pytest.fixture(autouse=True)
def vit():
    rng = np.random.default_rng(0)
    for i in range(10):
        image = Image.fromarray(rng.integers(256, size=(5, 7, 3), dtype=np.uint8))
        image.convert("L" if i == 3 else "RGB").save(layouts.fresh(Path(f"photos/{i % 2}/{i}.png")))
    options = dict(patch_size=56, embed_dim=16, depth=1, num_heads=1, num_classes=7)
    model = timm.models.VisionTransformer(**options).eval()
    torch.nn.init.normal_(model.head.weight)
    torch.save(model.state_dict(), "vit.pth")
    return model


def test_the_teacher_is_the_2d_model_and_the_loss_is_its_kl_divergence(vit):
    images, student = torch.rand(3, 3, 224, 224), VisionTransformer(embed_dims=16, depth=1)
    teacher, taught = Teacher("vit.pth", 16)(images, student)
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (IMAGENET_MEAN, IMAGENET_STD))
    torch.testing.assert_close(teacher, vit((images - mean) / std).log_softmax(1).detach())
    p, q = (torch.distributions.Categorical(logits=x) for x in (teacher, taught))
    torch.testing.assert_close(
        divergences(teacher, taught), torch.distributions.kl_divergence(p, q)
    )
    hard = divergences(teacher, taught, hard_labels=True)
    torch.testing.assert_close(hard, -q.log_prob(teacher.argmax(1)))


@pytest.mark.parametrize("name", [VOXEL_CLASSIFIER, CLASSIFIER])
def test_teaching_keeps_the_trunk_near_the_teacher_and_stays_out_of_the_checkpoint(name):
    common = {
        "train_cfg.max_epochs": 8,
        "optim_wrapper.optimizer.lr": 0.01,
        "param_scheduler": None,
        "val_cfg.teacher_agreement": dict(weights="vit.pth", dataset=PHOTOS),
    }
    runs = [train(name, {**common, **TAUGHT}), train(name, {**common, "work_dir": "alone"})]
    taught, alone = (run.message_hub.get_scalar("val/teacher/kl").current() for run in runs)
    assert taught < alone / 2
    assert weights("run/best.pth").keys() == weights("alone/best.pth").keys()
    config = write_config(name, TAUGHT)
    shutil.rmtree("photos")
    Path("vit.pth").unlink()
    command("test", config, "run")
    assert Inferencer("run")(torch.rand(50, 3))[0].pred_score.sum() == pytest.approx(1)


def test_a_trunk_with_the_teachers_weights_agrees_fully():
    options = {"model.pretrained": "vit.pth", "test_cfg.teacher_agreement": dict(dataset=PHOTOS)}
    run = runner(VOXEL_CLASSIFIER, options)
    run.task.init_weights()
    metrics = run.test_loop.probes[0].run(run.task.eval())
    assert (metrics["teacher/agreement"], metrics["teacher/kl"]) == pytest.approx(
        (100, 0), abs=1e-6
    )


def test_a_resume_draws_the_same_photos():
    options = {**TAUGHT, "train_cfg.max_epochs": 2}
    train(VOXEL_CLASSIFIER, options)
    train(VOXEL_CLASSIFIER, {**options, "resume": "run/epoch_1.pth", "work_dir": "resumed"})
    assert_same_weights("run/epoch_2.pth", "resumed/epoch_2.pth")


def test_two_ranks_share_the_photos_of_one():
    exact = {
        **TAUGHT,
        **probes.options(dict(type="RecordGradients")),
        "model.tokenizer.dropout": 0.0,
    }
    halves = {"train_dataloader.batch_size": 3, "teacher.batch_size": 1}
    finish(start("dist_train.sh", write_config(VOXEL_CLASSIFIER, {**exact, **halves}), 2))
    train(VOXEL_CLASSIFIER, {**exact, "work_dir": "joined"})
    a, b = (torch.load(f"{folder}/step.pt")["grads"] for folder in ("run", "joined"))
    torch.testing.assert_close(a, b, rtol=1e-4, atol=1e-5)


def test_what_cannot_teach_or_be_taught_is_refused_by_name(vit):
    torch.save({k: v for k, v in vit.state_dict().items() if "head" not in k}, "headless.pth")
    for name, change, message in [
        (CLASSIFIER, {"teacher.weights": "headless.pth"}, "headless.pth has no ImageNet head"),
        (CLASSIFIER, {"model.backbone.embed_dims": 32}, "16 wide, and the trunk 32"),
        (CLASSIFIER, {"teacher.dataset.data_root": "absent"}, "absent has no photos"),
        (SWIN, {}, "ViT trunk"),
        (CLASSIFIER, {"teacher.batch_size": 0}, "teacher=None"),
        (
            CLASSIFIER,
            {"test_cfg.teacher_agreement.dataset": {**PHOTOS, "val_fraction": 0.5}},
            "trains on",
        ),
        (VOXEL_CLASSIFIER, {"train_dataloader.dataset.missing_views": 2}, "multi-view model"),
        (VOXEL_CLASSIFIER, {"model.neck.type": "TransitionUp"}, "does not fit"),
    ]:
        with pytest.raises(InputError, match=message):
            train(name, {**TAUGHT, **change})


def test_print_config_shows_the_teacher_and_the_head_that_will_run(capfd):
    command("print-config", write_config(VOXEL_CLASSIFIER, {**TAUGHT, "final_fit": True}))
    exec(capfd.readouterr().out, printed := {})
    assert printed["model"]["teacher"] == {"type": "TeacherLoss", **TAUGHT["teacher"]}
    assert printed["model"]["head"]["num_classes"] == 6 and printed["val_cfg"] is None
    assert printed["train_dataloader"]["dataset"]["split"] == "trainval"
    command("print-config", VOXEL_CLASSIFIER, "--cfg-options", "teacher=None")
    assert "TeacherLoss" not in capfd.readouterr().out
