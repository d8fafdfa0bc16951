import errno
import math
import os
import random
import signal
import time
from pathlib import Path

import probes
import psutil
import pytest
import torch
from tiny import (
    CLASSIFIER,
    MAE,
    assert_same_weights,
    command,
    finish,
    start,
    train,
    wait_for,
    weights,
    write_config,
)

from mv3dmae.engine.checkpoint import find_checkpoint
from mv3dmae.errors import InputError, TrainingError

# Three epochs of three steps, with every source of randomness and state switched on.
RUN = {
    "train_cfg.max_epochs": 3,
    "model.backbone.drop_path_rate": 0.3,
    "default_hooks.checkpoint.max_keep_ckpts": -1,
    **probes.options(dict(type="Pause")),
}
NOISY_HEAD = {**RUN, "model.head.batch_norm": True, "model.head.dropout": 0.3}
EVERY_STEP = "default_hooks.checkpoint.minutes=0"


KEEP_BEST = {"default_hooks.checkpoint.save_best": "chamfer"}  # Pre-training keeps none by itself.


def saved(folder="run"):
    return sorted(
        path.name for path in Path(folder).iterdir() if path.name.endswith((".pth", ".partial"))
    )


def assert_resumes_to_the_unbroken_run(config, last="epoch_3.pth"):
    command("train", config, "--resume")
    command("train", config, "--work-dir", "unbroken")
    assert saved() == saved("unbroken")
    for name in (last, "best.pth"):
        assert_same_weights(f"run/{name}", f"unbroken/{name}")


@pytest.mark.parametrize(("name", "options"), [(MAE, RUN | KEEP_BEST), (CLASSIFIER, NOISY_HEAD)])
def test_kill_9_then_resume_from_an_epoch_is_bit_for_bit(name, options):
    config = write_config(name, options)
    process = start("train.py", config, PAUSE_AT="5")
    wait_for(Path("paused0").exists, process)
    process.kill()
    finish(process, ok=False)
    assert saved() == ["best.pth", "epoch_1.pth"]
    assert_resumes_to_the_unbroken_run(config)


def test_kill_9_during_a_save_and_at_random_moments():
    config = write_config(CLASSIFIER, {**NOISY_HEAD, "train_cfg.max_epochs": 12})
    arguments = ("train.py", config, "--resume", "--cfg-options", EVERY_STEP)
    process = start(*arguments)
    wait_for(Path("run/epoch_1.pth").exists, process)
    while True:  # Freeze the run until it is caught with a checkpoint half written.
        assert process.poll() is None, "the run ended before a save was caught"
        if any(Path("run").glob(".*.pth.*")):
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            if any(Path("run").glob(".*.pth.*")):
                break
            process.send_signal(signal.SIGCONT)
    process.kill()
    finish(process, ok=False)
    for delay in (random.Random(seed).uniform(0, 0.4) for seed in range(2)):
        process = start(*arguments)
        wait_for(lambda process=process: "Resumed from" in process.log.read_text(), process)
        time.sleep(delay)
        process.kill()
        process.wait()
        for path in Path("run").glob("*.pth"):
            assert torch.load(path, weights_only=True)["format_version"] == 2
    assert_resumes_to_the_unbroken_run(config, "epoch_12.pth")


@pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit")
def test_a_full_disk_stops_the_run_and_spares_the_last_checkpoint():
    config = write_config(CLASSIFIER, {**NOISY_HEAD, "default_hooks.checkpoint.max_keep_ckpts": 1})
    process = start("train.py", config, PAUSE_AT="5")
    wait_for(Path("paused0").exists, process)
    room = Path("run/epoch_1.pth").stat().st_size // 2
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (room, room))
    Path("go").touch()
    output = finish(process, ok=False)
    assert "Cannot write" in output and "File too large" in output and "Traceback" not in output
    assert saved() == ["best.pth", "epoch_1.pth"]
    assert_resumes_to_the_unbroken_run(config)


def test_sigterm_to_every_process_saves_at_the_next_whole_optimiser_step():
    options = {
        "train_dataloader.batch_size": 3,
        "train_dataloader.num_workers": 2,
        "optim_wrapper.accumulative_counts": 2,
    }
    config = write_config(CLASSIFIER, {**NOISY_HEAD, **options})
    process = start("train.py", config, PAUSE_AT="9")
    wait_for(Path("paused0").exists, process)
    os.killpg(process.pid, signal.SIGTERM)  # The loader's workers too, as under Slurm.
    time.sleep(0.3)
    Path("go").touch()
    assert "Traceback" not in finish(process, ok=False)
    assert process.returncode == 143
    assert saved() == ["best.pth", "epoch_1.pth", "iter_5.pth"]
    assert_resumes_to_the_unbroken_run(config)


def test_sigterm_in_a_distributed_run_saves_and_resumes_bit_for_bit():
    config = write_config(CLASSIFIER, {**NOISY_HEAD, "train_dataloader.batch_size": 3})
    process = start("dist_train.sh", config, 2, PAUSE_AT="5")
    wait_for(lambda: Path("paused0").exists() and Path("paused1").exists(), process)
    os.kill(int(Path("paused1").read_text()), signal.SIGTERM)  # Not the rank that saves.
    Path("go").touch()
    finish(process, ok=False)
    assert "iter_5.pth" in saved()
    for name in ("go", "paused0"):
        Path(name).unlink()
    process = start("dist_train.sh", config, 2, "--resume", PAUSE_AT="7")
    wait_for(Path("paused0").exists, process)
    process.terminate()  # This time the launcher, which passes it on.
    wait_for(lambda: "closing signal SIGTERM" in process.log.read_text(), process)
    time.sleep(0.3)
    Path("go").touch()
    finish(process, ok=False)
    assert "iter_7.pth" in saved()
    finish(start("dist_train.sh", config, 2, "--resume"))
    finish(start("dist_train.sh", config, 2, "--work-dir", "unbroken"))
    assert_same_weights("run/epoch_3.pth", "unbroken/epoch_3.pth")


def test_a_used_directory_is_never_overwritten():
    config = write_config(CLASSIFIER, RUN)
    command("train", config)
    command("train", config, "--work-dir", "other")
    before = {name: Path("run", name).read_bytes() for name in saved()}
    for flags in ([], ["--resume", "run/epoch_1.pth"], ["--resume", "other/epoch_1.pth"]):
        with pytest.raises(SystemExit, match="--work-dir"):
            command("train", config, *flags)
    command("train", config, "--resume")  # Finished, so there is nothing to do.
    assert {name: Path("run", name).read_bytes() for name in saved()} == before


def test_two_runs_cannot_share_a_directory():
    config = write_config(CLASSIFIER, RUN)
    process = start("train.py", config, PAUSE_AT="1")
    wait_for(Path("paused0").exists, process)
    with pytest.raises(SystemExit, match="Another run"):
        command("train", config)
    Path("go").touch()
    finish(process)


def test_a_damaged_newest_checkpoint_is_passed_over():
    config = write_config(CLASSIFIER, NOISY_HEAD)
    command("train", config)
    os.truncate("run/epoch_3.pth", 5000)
    os.truncate("run/best.pth", 5000)
    command("train", config, "--resume")
    command("train", config, "--work-dir", "unbroken")
    assert_same_weights("run/epoch_3.pth", "unbroken/epoch_3.pth")
    assert len(list(Path("run").glob("*.damaged-*"))) == 2


def test_a_failing_disk_is_not_taken_for_a_damaged_file(monkeypatch):
    train(CLASSIFIER, RUN)

    def fail(*args, **kwargs):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(torch, "load", fail)
    with pytest.raises(OSError, match="Input/output"):
        train(CLASSIFIER, {**RUN, "resume": True})


def test_a_best_that_later_epochs_cannot_challenge_no_longer_stands_for_the_run():
    config = write_config(CLASSIFIER)
    command("train", config)
    command("train", config, "--resume", "--no-validate", "--cfg-options", "train_cfg.max_epochs=2")
    assert find_checkpoint("run").name == "epoch_2.pth"
    assert any(Path("run").glob("best.pth.old-*"))


def test_a_resume_may_split_the_batch_by_accumulation():
    steady = {**RUN, "model.backbone.drop_path_rate": 0.0, "param_scheduler": None}
    steady["model.head"] = dict(batch_norm=False, dropout=0.0)
    steady["optim_wrapper.optimizer"] = dict(_delete_=True, type="SGD", lr=0.1, momentum=0.9)
    train(CLASSIFIER, steady)
    halves = {"train_dataloader.batch_size": 3, "optim_wrapper.accumulative_counts": 2}
    train(CLASSIFIER, {**steady, **halves, "resume": "run/epoch_1.pth", "work_dir": "halves"})
    torch.testing.assert_close(weights("halves/epoch_3.pth"), weights("run/epoch_3.pth"))


def test_a_longer_run_stretches_the_cosine():
    train(CLASSIFIER)
    longer = train(CLASSIFIER, {"train_cfg.max_epochs": 2, "resume": "run"})
    rates = longer.message_hub.get_scalar("train/base_lr").data[0][3:]
    assert rates == pytest.approx([5e-4 * (1 + math.cos(math.pi * i / 6)) for i in (3, 4, 5)])


def test_a_validation_that_was_cut_short_is_made_up_for():
    config = write_config(CLASSIFIER)
    command("train", config)
    Path("run/best.pth").unlink()
    assert_resumes_to_the_unbroken_run(config, "epoch_1.pth")


def test_a_path_resumes_into_a_new_directory_with_its_own_seed():
    train(CLASSIFIER, {**NOISY_HEAD, "randomness.seed": 7})
    train(CLASSIFIER, {**NOISY_HEAD, "resume": "run/epoch_1.pth", "work_dir": "branch"})
    assert_same_weights("run/epoch_3.pth", "branch/epoch_3.pth")


def test_more_epochs_follow_the_new_schedule():
    steps = {"param_scheduler": [dict(type="MultiStepLR", milestones=[1, 2], gamma=0.5)]}
    train(CLASSIFIER, {**NOISY_HEAD, **steps, "train_cfg.max_epochs": 1})
    train(CLASSIFIER, {**NOISY_HEAD, **steps, "resume": True})
    train(CLASSIFIER, {**NOISY_HEAD, **steps, "work_dir": "unbroken"})
    assert_same_weights("run/epoch_3.pth", "unbroken/epoch_3.pth")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train_dataloader.batch_size": 2}, "3 steps an epoch and this run has 9"),
        ({"model.tokenizer.renderer.image_size": 64}, r"image_size=32 \(now 64\)"),
        ({"model.backbone.drop_path_rate": 0.2}, r"drop_path_rate=0.1 \(now 0.2\)"),
        ({"train_dataloader.dataset.crop": 0.5}, r"crop=0.0 \(now 0.5\)"),
        ({"resume": "run/best.pth"}, "no optimiser state"),
        ({"optim_wrapper.paramwise_cfg.layer_decay": 1.0}, "groups have changed"),
    ],
)
def test_what_cannot_be_continued_is_refused(change, message):
    train(CLASSIFIER)
    with pytest.raises(InputError, match=message):
        train(CLASSIFIER, {"resume": True, **change})


@pytest.mark.parametrize(
    ("name", "where", "step", "message"),
    [
        (MAE, "input", 5, "nan at step 5"),
        (CLASSIFIER, "input", 5, "nan at step 5"),
        (CLASSIFIER, "gradient", 6, "not finite after step 6"),
    ],
)
def test_non_finite_numbers_stop_the_run_and_spare_the_checkpoint(name, where, step, message):
    poison = probes.options(dict(type="Poison", step=step, where=where))
    poison |= KEEP_BEST if name == MAE else {}
    with pytest.raises(TrainingError, match=message):
        train(name, {**RUN, **poison, "default_hooks.checkpoint.max_keep_ckpts": 1})
    assert saved() == ["best.pth", "epoch_1.pth"]
    state = torch.load("run/epoch_1.pth", weights_only=True)["state_dict"]
    assert all(value.isfinite().all() for value in state.values())
