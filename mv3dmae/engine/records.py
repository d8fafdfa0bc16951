"""Each result of a run, with all that it depends on."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmengine.dist import master_only

from mv3dmae.fileio.atomic import write_json

from .checkpoint import to_plain
from .environment import current_device, versions

if TYPE_CHECKING:
    from .runner import Runner


def describe_run(runner: "Runner") -> dict[str, Any]:
    """Return, as plain data, all that a run's results depend on."""
    record = {
        "selected_on": "test" if runner.test_split_seen else "val",
        "checkpoint": runner.tested,
        "seed": (runner.tested or {}).get("seed", runner.seed),
        "precision": runner.task.precision,
        "device": current_device().type,
        "ranks": runner.world_size,
        "versions": versions(),
        "config": runner.cfg.to_dict(),
    }
    return to_plain(record)


def describe_result(runner: "Runner", stage: str, metrics: dict[str, float]) -> dict[str, Any]:
    """Return the metrics of `val` or `test` with their data and `describe_run`."""
    loader = runner.val_dataloader if stage == "val" else runner.test_dataloader
    result = {
        "metrics": to_plain(metrics),
        "split": runner.cfg[f"{stage}_dataloader"].dataset.get("split"),
        "samples": len(loader.dataset),
        **({"epoch": runner.epoch} if stage == "val" else {}),
        **describe_run(runner),
    }
    final_fit = (runner.tested or {}).get("trained_on") == "trainval"
    if final_fit and not runner.test_split_seen and "svm/c" not in metrics:
        result["selected_on"] = "nothing"
    return result


@master_only
def write_result(runner: "Runner", stage: str, metrics: dict[str, float]) -> None:
    """Write `result_{stage}.json`; the copy beside the log is never overwritten."""
    for folder in (runner.log_dir, runner.work_dir):
        write_json(Path(folder) / f"result_{stage}.json", describe_result(runner, stage, metrics))
