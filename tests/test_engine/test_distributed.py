import os
import signal
import sys
from pathlib import Path

import layouts
import probes
import pytest
import torch
from tiny import (
    CLASSIFIER,
    MAE,
    SEGMENTOR,
    SWIN,
    command,
    finish,
    read_json,
    start,
    train,
    wait_for,
    write_config,
)

from mv3dmae.datasets.generated import RECIPES

RECORD = {
    **probes.options(dict(type="RecordGradients")),
    "optim_wrapper.clip_grad": None,
}
FIVE = [f"chair/test_{i:04d}" for i in range(5)]
SEVEN = ["chair/test_0001", *(f"{kind}/test_0000" for kind in RECIPES)]
EXACT = {**RECORD, "model.backbone.drop_path_rate": 0.0}
# Starts one process for each task, with the variables that Slurm would set.
FAKE_SRUN = f"""#!{sys.executable}
import os, subprocess, sys
flags = dict(arg.split("=", 1) for arg in sys.argv[1:] if arg.startswith("--") and "=" in arg)
program = sys.argv[1 + len(flags):]
tasks = [
    subprocess.Popen(program, env=dict(
        os.environ, SLURM_PROCID=str(i), SLURM_LOCALID=str(i), SLURM_NTASKS=flags["--ntasks"],
        SLURM_NODELIST="node[1]",
    ))
    for i in range(int(flags["--ntasks"]))
]
sys.exit(any([task.wait() for task in tasks]))
"""


def two_nodes(*arguments, **env):
    first = start(*arguments, NNODES="2", NODE_RANK="0", **env)
    return first, start(*arguments, NNODES="2", NODE_RANK="1", PORT=first.port, **env)


def assert_same_gradients(a, b):
    a, b = (torch.load(f"{folder}/step.pt")["grads"] for folder in (a, b))
    assert all(grad is not None for grad in a.values()), "a parameter went unused"
    assert max(grad.abs().max() for grad in a.values()) > 1e-3
    torch.testing.assert_close(a, b, rtol=0, atol=1e-5)


def test_two_nodes_give_the_gradient_of_the_joined_batch():
    config = write_config(MAE, {**EXACT, "train_dataloader.batch_size": 3})
    for node in two_nodes("dist_train.sh", config, 1):
        finish(node)
    train(MAE, {**EXACT, "work_dir": "joined"})
    assert_same_gradients("run", "joined")


def test_ranks_accumulation_recomputation_and_rate_scaling_together():
    options = {
        "train_dataloader.batch_size": 2,
        "optim_wrapper.accumulative_counts": 2,
        "activation_checkpointing": True,
    }
    exact = {**EXACT, "model.head": dict(batch_norm=False, dropout=0.0)}
    config = write_config(CLASSIFIER, {**exact, **options})
    finish(start("dist_train.sh", config, 2, "--auto-scale-lr"))
    train(CLASSIFIER, {**exact, "work_dir": "joined", "train_dataloader.batch_size": 8})
    assert_same_gradients("run", "joined")
    scaled, plain = (torch.load(f"{folder}/step.pt")["rates"] for folder in ("run", "joined"))
    assert scaled == pytest.approx([rate * 8 / 32 for rate in plain])


def test_the_slurm_scripts_start_ranks_that_agree_with_one():
    for name, text in (("srun", FAKE_SRUN), ("scontrol", "#!/bin/sh\necho 127.0.0.1\n")):
        path = layouts.fresh(Path("bin") / name)
        path.write_text(text)
        path.chmod(0o755)
    env = {"PATH": f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}", "GPUS": "2"}
    config = write_config(SWIN, {**RECORD, "train_dataloader.batch_size": 3})
    finish(start("slurm_train.sh", "gpus", "job", config, "run", **env))
    train(SWIN, {**RECORD, "work_dir": "joined"})
    assert_same_gradients("run", "joined")
    finish(start("slurm_test.sh", "gpus", "job", config, "run", **{**env, "GPUS": "1"}))
    assert read_json("run/result_test.json")["config"]["launcher"] == "slurm"


@pytest.mark.parametrize("name", [MAE, CLASSIFIER, SEGMENTOR])
def test_metrics_are_the_same_on_any_ranks_and_batch_size(name):
    if name == SEGMENTOR:  # Two test shapes, so the third rank gets none.
        data = dict(
            type="ShapeNetPart", data_root=layouts.write(layouts.shapenetpart), _delete_=True
        )
        options = {
            f"{s}_dataloader.dataset": {**data, "split": s} for s in ("train", "val", "test")
        }
    else:  # Five shapes, which neither two nor three ranks can share evenly.
        options = {"test_dataloader.dataset.test_shapes": 5, "test_dataloader.dataset.names": FIVE}
    if name == CLASSIFIER:  # Seven, because it must be tested on the classes it knows.
        options = {"test_cfg.voting.votes": 2, "model.head.batch_norm": True}
        options["test_dataloader.dataset"] = dict(test_shapes=2, names=SEVEN)
    config = write_config(name, options)
    command("train", config)
    command("test", config, "run", "--out", "1.json")
    for ranks, batch_size in ((2, 5), (3, 1)):
        flags = (
            "--out",
            f"{ranks}.json",
            "--cfg-options",
            f"test_dataloader.batch_size={batch_size}",
        )
        finish(start("dist_test.sh", config, "run", ranks, *flags))
        result = read_json(f"{ranks}.json")
        assert result["ranks"] == ranks
        assert result["metrics"] == pytest.approx(read_json("1.json")["metrics"], rel=1e-6)


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_dead_rank_ends_the_job(nodes):
    config = write_config(SWIN, {**probes.options(dict(type="Pause")), "train_cfg.max_epochs": 9})
    if nodes == 1:
        launchers = [start("dist_train.sh", config, 2, PAUSE_AT="2")]
    else:
        launchers = two_nodes("dist_train.sh", config, 1, PAUSE_AT="2")
    wait_for(lambda: Path("paused0").exists() and Path("paused1").exists(), launchers[0])
    os.kill(int(Path("paused1").read_text()), signal.SIGKILL)
    Path("go").touch()
    for launcher in launchers:
        finish(launcher, ok=False)
    assert not Path("run/epoch_2.pth").exists()


def test_a_non_finite_loss_on_the_second_rank_ends_the_job_and_saves_nothing():
    poison = probes.options(dict(type="Poison", step=3, where="input"))
    options = {**poison, "train_dataloader.batch_size": 3}
    output = finish(start("dist_train.sh", write_config(CLASSIFIER, options), 2), ok=False)
    assert "step 3" in output and not any(Path("run").glob("*.pth"))


def test_the_smoke_run_on_two_ranks():
    output = finish(start("smoke_test.sh", 2, "smoke"))
    assert "Took point_decoder, shape_encoder" in output and "Took backbone, tokenizer" in output
    result = read_json("smoke/demo_finetune/result_test.json")
    assert (result["ranks"], result["samples"]) == (2, 60)
    assert result["metrics"]["accuracy"] > 50  # Chance is 17.
