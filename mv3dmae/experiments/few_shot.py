"""Few-shot classification, by a linear classifier on frozen features or by fine-tuning."""

import copy
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.dist import is_main_process

from mv3dmae.datasets import ModelNetFewShot
from mv3dmae.datasets.splits import Shape
from mv3dmae.engine import Runner
from mv3dmae.engine.checkpoint import checkpoint_stamp, to_plain
from mv3dmae.engine.config import drop_stage, main_datasets
from mv3dmae.engine.data import build_loader
from mv3dmae.engine.features import extract_features
from mv3dmae.engine.loading import read_earlier_stage
from mv3dmae.engine.prepare import resolve_config
from mv3dmae.engine.records import describe_result, describe_run, write_result
from mv3dmae.errors import InputError
from mv3dmae.evaluation import Features
from mv3dmae.evaluation.few_shot import Episode, draw_episodes
from mv3dmae.evaluation.linear_svm import svm_scorer
from mv3dmae.fileio.atomic import write_json
from mv3dmae.registry import DATASETS

Setting = tuple[int, int]  # Ways and shots.
SPLITS = ("trainval", "test")
# An episode has no shapes to spare for validation, so C is fixed. Its few shapes are separable,
# and on standardised features this C gives the hard margin.
SVM_C = 1.0
NOT_ABOUT_THE_LAYOUT = ("pipeline", "crop", "missing_views")
RESULT_FILE = "result_few_shot.json"


def run_few_shot(
    cfg: Config,
    *,
    ways: Sequence[int] = (5, 10),
    shots: Sequence[int] = (10, 20),
    episodes: int = 10,
    queries: int = 20,
    seed: int = 0,
    folds: str | None = None,
) -> dict[str, Any]:
    """Score each setting, and return what `result_few_shot.json` then holds.

    A config with a head is fine-tuned on each episode, and one without gets a linear SVM. Episodes
    are drawn with `seed` and `queries` test shapes a class, or read from the published `folds`.
    """
    if min(ways) < 2 or seed < 0:
        raise InputError("--ways must be at least 2, and --seed at least 0.")
    resolve_config(cfg)
    cfg = copy.deepcopy(cfg)
    for dataset in main_datasets(cfg).values() if folds else ():
        kept = {key: dataset[key] for key in NOT_ABOUT_THE_LAYOUT if key in dataset}
        dataset.clear()
        dataset.update(kept, type="ModelNetFewShot", data_root=folds)
    settings = list(itertools.product(ways, shots))
    data = cfg.test_dataloader.dataset
    by_setting = make_episodes(data, settings, count=episodes, seed=seed, queries=queries)
    every_episode = [episode for group in by_setting.values() for episode in group]
    refuse_seen_labels(cfg, every_episode[0])
    fine_tunes = "head" in cfg.model
    accuracies, record = (_fine_tune if fine_tunes else _fit_svms)(cfg, every_episode)
    remaining = iter(accuracies)
    result = record | {
        "metrics": {
            f"{way}-way {shot}-shot": summarize(itertools.islice(remaining, episodes))
            for way, shot in by_setting
        },
        "method": "fine-tuning" if fine_tunes else "linear SVM",
        "episodes": "published folds" if folds else f"episodes drawn with seed {seed}",
    }
    if is_main_process():
        write_json(Path(cfg.work_dir) / RESULT_FILE, result)
    return result


def _fine_tune(cfg: Config, episodes: list[Episode]) -> tuple[list[float], dict[str, Any]]:
    results = [finetuned_result(cfg, episode) for episode in episodes]
    record = {key: value for key, value in results[-1].items() if key != "samples"}
    record |= {"config": to_plain(cfg.to_dict()), "checkpoint": cfg.get("load_from")}
    return [result["metrics"]["accuracy"] for result in results], record


def _fit_svms(cfg: Config, episodes: list[Episode]) -> tuple[list[float], dict[str, Any]]:
    drop_stage(cfg, "train")
    drop_stage(cfg, "val")
    runner = Runner.from_cfg(cfg)
    runner.load_for_test()
    return linear_accuracies(runner, episodes), describe_run(runner)


def make_episodes(
    dataset: dict[str, Any], settings: Sequence[Setting], *, count: int, seed: int, queries: int
) -> dict[Setting, list[Episode]]:
    """Read the published folds if `dataset` is a `ModelNetFewShot`, else draw episodes from it."""
    if DATASETS.get(dataset["type"]) is not ModelNetFewShot:
        train, test = (DATASETS.build({**dataset, "split": split}).shapes for split in SPLITS)
        options = {"count": count, "seed": seed, "queries": queries}
        return {(w, s): draw_episodes(train, test, ways=w, shots=s, **options) for w, s in settings}

    def read(fold: str) -> Episode:
        parts = (DATASETS.build({**dataset, "split": split, "folds": [fold]}) for split in SPLITS)
        support, asked = ([shape.name for shape in part.shapes] for part in parts)
        return Episode(support, asked, fold)

    return {(w, s): [read(f"{w}way_{s}shot/{i}") for i in range(count)] for w, s in settings}


def refuse_seen_labels(cfg: Config, episode: Episode) -> None:
    """Refuse to start from weights that were trained with labels of the data set's classes."""
    if not cfg.get("load_from"):
        return
    path, checkpoint = read_earlier_stage(cfg.load_from)
    dataset = {**_subset(cfg.test_dataloader.dataset, "test", [episode]), "names": None}
    seen = set(checkpoint["classes"]) & set(DATASETS.build(dataset).metainfo["classes"])
    if seen and "head" in checkpoint["config"].get("model", ()):
        raise InputError(
            f"{path} was trained with labels such as '{min(seen)}', so the result would not be "
            "few-shot. Start from a pre-training checkpoint, or from 'none'."
        )


def linear_accuracies(runner: Runner, episodes: Sequence[Episode]) -> list[float]:
    """Score each episode with a linear SVM; a shape's features are computed once for all."""
    tables = []
    for split in SPLITS:
        config = dict(runner.cfg.test_dataloader)
        config["dataset"] = _subset(config["dataset"], split, episodes)
        loader = build_loader(config)
        features = extract_features(runner.task, loader, f"Features ({split})")
        tables.append((loader.dataset.dataset.shapes, features))
    return [svm_accuracy(*pair) for pair in episode_features(tables, episodes)]


def episode_features(
    tables: Sequence[tuple[Sequence[Shape], Features]], episodes: Iterable[Episode]
) -> Iterator[tuple[Features, Features]]:
    """Pick each episode's support and queries from the shapes and features of the two `SPLITS`."""
    places = [{shape.name: row for row, shape in enumerate(shapes)} for shapes, _ in tables]
    for episode in episodes:
        support, queries = (
            features.select([rows[name] for name in names])
            for (_, features), rows, names in zip(tables, places, episode[:2], strict=True)
        )
        yield support, queries


def svm_accuracy(support: Features, queries: Features) -> float:
    return svm_scorer(support, queries, standardize=True)(SVM_C)["accuracy"]


def finetuned_result(cfg: Config, episode: Episode) -> dict[str, Any]:
    """Fine-tune on one episode and score the last epoch, unless that has been done before."""
    cfg = copy.deepcopy(cfg)
    drop_stage(cfg, "val")
    for stage, split in zip(("train", "test"), SPLITS, strict=True):
        loader = cfg[f"{stage}_dataloader"]
        loader.dataset = _subset(loader.dataset, split, [episode])
    cfg.merge_from_dict({"default_hooks.checkpoint": None})
    # Named after all that it depends on, so that a stored result is never a stale one.
    start = checkpoint_stamp(cfg.get("load_from"))
    key = hashlib.sha256(json.dumps([to_plain(cfg.to_dict()), start]).encode()).hexdigest()[:12]
    cfg.work_dir = str(Path(cfg.work_dir) / f"episode_{key}")
    stored = Path(cfg.work_dir) / "result_test.json"
    if stored.exists():
        return json.loads(stored.read_text(encoding="utf-8"))
    runner = Runner.from_cfg(cfg)
    runner.train()
    metrics = runner.test_loop.run()
    write_result(runner, "test", metrics)
    return describe_result(runner, "test", metrics)


def summarize(accuracies: Iterable[float]) -> dict[str, Any]:
    """Return the mean, and the deviation as the few-shot papers give it: over n, not n - 1."""
    values = list(accuracies)
    return {"mean": float(np.mean(values)), "std": float(np.std(values)), "episodes": values}


def _subset(dataset: dict[str, Any], split: str, episodes: Sequence[Episode]) -> dict[str, Any]:
    names = {name for e in episodes for name in (e.queries if split == "test" else e.support)}
    folds = [episode.fold for episode in episodes if episode.fold]
    return {
        **dataset,
        "split": split,
        "names": sorted(names),
        **({"folds": folds} if folds else {}),
    }
