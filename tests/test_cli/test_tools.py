import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import CLASSIFIER, MAE, ROOT, SWIN, command, read_json, train, write_config

from benchmarks.cli import NAMES as BENCHMARKS
from mv3dmae.cli import build_parser
from mv3dmae.engine import load_config
from mv3dmae.visualization import curves


def has_content(path):
    return imread(path).std() > 0.05


def test_the_demo_runs_every_stage_from_real_2d_weights(capfd, monkeypatch):
    def with_fewer_shapes(name, options):
        counts = {"train": 24 if name == "demo_finetune" else 4, "val": 1, "test": 3}
        fewer = {f"{stage}_dataloader.dataset.per_class": n for stage, n in counts.items()}
        return load_config(name, options | fewer)

    monkeypatch.setattr("mv3dmae.experiments.demo.load_config", with_fewer_shapes)
    command("demo", "--epochs", 1)
    accuracy = float(re.search(r"accuracy ([\d.]+)%", capfd.readouterr().out)[1])
    assert accuracy > 80
    assert has_content("work_dirs/demo/reconstruction.png")


def test_logs_tensorboard_and_plots(capfd):
    backends = [dict(type="LocalVisBackend"), dict(type="TensorboardVisBackend")]
    options = {"visualizer.vis_backends": backends, "default_hooks.pictures.num_samples": 2}
    run = train(MAE, {**options, "train_cfg.max_epochs": 2, "default_hooks.logger.interval": 1})
    assert re.search(
        r"eta: 0:\d\d:\d\d .* samples_per_s: [\d.]+  memory: \d+", capfd.readouterr().out
    )
    events = EventAccumulator(f"{run.log_dir}/vis_data").Reload()
    assert [image.step for image in events.Images("val_samples")] == [1, 2]
    losses = run.message_hub.get_scalar("train/loss").data[0]
    assert events.Scalars("loss")[0].value == pytest.approx(losses[0])

    with Path(run.log_dir, "vis_data/scalars.json").open("a") as log:
        log.write('{"loss": 0.')  # As a kill would leave it.
    rows = curves.read_rows(Path("run"))
    assert curves.curve(rows, "loss")[1][1] == pytest.approx(losses[0])
    unit, chamfer = curves.curve(rows, "chamfer")
    assert (unit, list(chamfer)) == ("epoch", [1, 2])
    command("analyze-logs", "run", "--keys", "loss", "chamfer")
    assert has_content("curves.png")
    with pytest.raises(SystemExit, match="Did you mean 'chamfer'"):
        command("analyze-logs", "run", "--keys", "champfer")


def test_test_writes_predictions_and_pictures():
    config = write_config(CLASSIFIER, {"test_dataloader.dataset.test_shapes": 1})
    command("train", config, "--no-validate", "--amp")
    flags = ("--out", "pred.json", "--out-item", "pred", "--show-dir", "shown")
    command("test", config, "run", *flags, "--show", "--wait-time", 0.001, "--tta")
    predictions, result = read_json("pred.json"), read_json("run/result_test.json")
    correct = sum(p["pred_label"] == p["gt_label"] for p in predictions)
    assert result["metrics"]["accuracy"] == pytest.approx(100 * correct / 6)
    assert "voted/accuracy" in result["metrics"] and result["checkpoint"]["precision"] == "bf16"
    assert predictions[2]["name"] == "chair/test_0000"
    assert len(list(Path("shown").iterdir())) == 6
    assert has_content("shown/00002_chair_test_0000.png")
    for _ in range(2):  # Either kind of result may be replaced.
        command("test", config, "run", "--out", "pred.json")
    assert read_json("pred.json")["metrics"].keys() < result["metrics"].keys()


def test_print_config_gives_a_config_that_loads(capfd):
    command("print-config", SWIN, "--cfg-options", "train_cfg.max_epochs=7")
    merged = {}
    exec(capfd.readouterr().out, merged)
    assert merged["train_cfg"]["max_epochs"] == 7
    assert merged["model"]["shape_encoder"]["depths"] == (2, 2, 6)


def test_browse_dataset():
    command("browse-dataset", "demo_mv3dmae", "--number", 3)
    assert has_content("samples.png")


def test_flops_match_the_formula_for_a_block(capfd):
    command("get-flops", "mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40")
    tokens, width = 50, 192
    expected = 10 * 14 * (12 * tokens * width**2 + 2 * tokens**2 * width) / 1e9
    counted = float(re.search(r"backbone .* ([\d.]+)\n", capfd.readouterr().out)[1])
    assert counted == pytest.approx(expected, abs=0.01)


def test_help_needs_no_torch():
    code = "import sys, mv3dmae.cli; mv3dmae.cli.build_parser(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0


def test_every_documented_command_parses():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("configs/*/README.md")]
    text = "\n".join(page.read_text() for page in pages).replace("\\\n", " ")
    found = re.findall(r"^(?:mv3dmae |python tools/)([\w-]+)(?:\.py)?([^#\n]*)", text, re.MULTILINE)
    assert len(found) > 20
    for name, arguments in found:
        if name == "benchmark":  # It is not part of the installed command.
            assert set(arguments.partition("--")[0].split()) <= set(BENCHMARKS)
            continue
        build_parser().parse_args([name.replace("_", "-"), *arguments.split()])
