"""Keeping the checkpoint that validates best."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process

from mv3dmae.errors import DamagedFileError, InputError, check_choice

from .checkpoint import BEST_NAME, read_checkpoint, set_aside
from .eval_loops import ValLoop
from .records import write_result
from .saving import save_run

LESS_IS_BETTER = ("mse", "chamfer", "loss")


class BestCheckpoints:
    """Writes `best.pth` for the first metric, and `best_METRIC.pth` for any others.

    Args:
        metrics: Validation metrics; `auto` is the first one.
        rules: For each or for all, `greater` or `less`.
        greater_keys, less_keys: Without a rule, words in a metric's name that tell it. By default
            less is better for `mse`, `chamfer` and `loss`, and greater for all others.
    """

    def __init__(
        self,
        metrics: str | list[str] | None,
        rules: str | list[str] | None,
        greater_keys: Sequence[str] | None,
        less_keys: Sequence[str] | None,
    ) -> None:
        self.metrics, self.rules = _as_list(metrics), _as_list(rules)
        for rule in self.rules:
            check_choice("rule", rule, ("greater", "less"))
        if len(self.rules) not in (0, 1, len(self.metrics)):
            raise InputError("Give one rule, or one for each metric of save_best.")
        self.greater_keys = _as_list(greater_keys)
        self.less_keys = _as_list(less_keys or LESS_IS_BETTER)
        self.paths: dict[str, Path] = {}

    def start(self, runner: Any, folder: Path) -> None:
        """Check the metrics' names, and recall the scores that a resumed run has to beat."""
        loop = runner.val_loop
        if loop is None:
            self.metrics = []
        elif isinstance(loop, ValLoop) and (names := loop.metric_names()):
            self._name_metrics(names)
        others = {m: folder / f"best_{m.replace('/', '_')}.pth" for m in self.metrics[1:]}
        self.paths = {self.metrics[0] if self.metrics else "": folder / BEST_NAME, **others}
        self.stored: dict[Path, dict[str, float]] = {}
        for metric, path in self.paths.items():
            if path.exists() and is_main_process():
                self._recall(runner, metric, path)

    def update(self, runner: Any, scores: dict[str, float], step: int) -> None:
        self._name_metrics(list(scores))
        for place, (metric, path) in enumerate(
            zip(self.metrics, self.paths.values(), strict=False)
        ):
            best, sign = self.stored.get(path, {}).get(metric), self._sign(place, metric)
            if best is None or sign * scores[metric] > sign * best:
                self.stored[path] = scores
                if path.name == BEST_NAME:
                    write_result(runner, "val", scores)
                save_run(runner, path, step, optimizer=False, meta={"metrics": scores})

    def _name_metrics(self, names: list[str]) -> None:
        self.metrics = [names[0] if metric == "auto" else metric for metric in self.metrics]
        for metric in self.metrics:
            check_choice("save_best metric", metric, names)

    def _sign(self, place: int, metric: str) -> int:
        if self.rules:
            return 1 if self.rules[place % len(self.rules)] == "greater" else -1
        if any(word.lower() in metric.lower() for word in self.greater_keys):
            return 1
        return -1 if any(word.lower() in metric.lower() for word in self.less_keys) else 1

    def _recall(self, runner: Any, metric: str, path: Path) -> None:
        try:
            self.stored[path] = read_checkpoint(path)["meta"]["metrics"]
        except DamagedFileError:
            runner.logger.warning(f"{path.name} is damaged: {set_aside(path, 'damaged')}")
            return
        if metric not in (*self.stored[path], "auto") and runner.iter < runner.max_iters:
            # It would go on standing for the run, although no later epoch is compared with it.
            runner.logger.warning(f"This run does not choose as before: {set_aside(path, 'old')}")


def _as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
