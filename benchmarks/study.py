"""Frozen models' accuracy on ModelNet40. `final` and `damage` read its test split.

Usage: python -m benchmarks.study {screen,ingredients,final,damage,files} ...
"""

import argparse
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import DictAction
from scipy.spatial.transform import Rotation
from scipy.stats import binomtest, sem, t

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.engine.environment import reuse_freed_memory
from mv3dmae.evaluation import Features
from mv3dmae.evaluation.few_shot import draw_episodes
from mv3dmae.evaluation.linear_probe import fit_ridge
from mv3dmae.experiments.few_shot import SPLITS, episode_features, svm_accuracy

from .feature_cache import FeatureCache, add_folder_arguments
from .screening import describe, ingredients, screen, screening_set

Lines = Iterator[tuple[str, str]]
EPISODES, DAMAGED_PER_CLASS = 50, 10
ANY_POSE = {"test_dataloader.dataset.pipeline.0.pose": "any", "model.neck.mode": "mean"}
# Real meshes and scans, with their up axes and their nearest ModelNet40 classes.
FILES = {
    "modelnet/bathtub_0001.off": ("z", "bathtub"),
    "modelnet/bathtub_0002.off": ("z", "bathtub"),
    "modelnet/bed_0001.off": ("z", "bed"),
    "modelnet/toilet_0345.off": ("z", "toilet"),
    "modelnet/toilet_obj_30.binvox": ("z", "toilet"),
    "shapenetcore_v2/*/*/models/*.obj": ("y", "airplane"),
    "shapenetcore_v2/*/*/models/*.surface.binvox": ("y", "airplane"),
    "shapenetpart/*/*.txt": ("y", "table"),
    "trimesh/chair_model.binvox": ("y", "chair"),
    "trimesh/fuze.ply": ("z", "bottle"),
    "pcn/airplane.pcd": ("y", "airplane"),
    "pcn/sofa.pcd": ("y", "sofa"),
    "pcl/lamppost.pcd": ("z", "lamp"),
}


def interval(accuracy: float, count: int) -> tuple[float, float]:
    """Return Wilson's 95% interval for a percentage of `count` shapes."""
    low, high = binomtest(round(accuracy * count / 100), count).proportion_ci(method="wilson")
    return 100 * low, 100 * high


def with_interval(accuracy: float, count: int) -> str:
    low, high = interval(accuracy, count)
    return f"{accuracy:.2f} ({low:.1f} to {high:.1f}), {round(accuracy * count / 100)} of {count}"


def ridge_accuracy(train: Features, test: Features) -> float:
    """Score the classifier that `fit` makes."""
    classes, labels = np.unique(train.labels, return_inverse=True)
    predicted = fit_ridge(train.vectors, labels).predict(test.vectors)
    return 100 * float(np.mean(classes[predicted] == test.labels))


def linear(cache: FeatureCache) -> Lines:
    for classes in (40, 10):
        result = cache.svm_result(classes)
        figure = with_interval(result["accuracy"], result["count"])
        by_class = result["mean_class_accuracy"]
        yield f"ModelNet{classes}", f"{figure}; by class {by_class:.1f}; C = {result['c']}"


def few_shot(cache: FeatureCache) -> Lines:
    """Score the episodes that `mv3dmae few-shot` draws, with a 95% interval for their mean."""
    listings = [cache.dataset(split).shapes for split in SPLITS]
    tables = list(zip(listings, map(cache.features, SPLITS), strict=True))
    for ways, shots in itertools.product((5, 10), (10, 20)):
        episodes = draw_episodes(*listings, ways=ways, shots=shots, count=EPISODES, seed=0)
        scores: dict[str, list[float]] = {"ridge": [], "SVM": []}
        for support, queries in episode_features(tables, episodes):
            scores["ridge"].append(ridge_accuracy(support, queries))
            scores["SVM"].append(svm_accuracy(support, queries))
        reach = t.ppf(0.975, EPISODES - 1)
        texts = (f"{name} {np.mean(s):.2f} ± {reach * sem(s):.2f}" for name, s in scores.items())
        yield f"{ways}-way {shots}-shot", ", ".join(texts)


def jittered(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return points + rng.normal(0, 0.01, points.shape)


def thinned(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(points)[: len(points) // 4]


def turned(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return Rotation.from_euler("y", rng.uniform(0, 2 * np.pi)).apply(points)


def tumbled(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return Rotation.random(None, rng).apply(points)


def damage(cache: FeatureCache, any_pose: FeatureCache) -> Lines:
    """Fit whole training shapes, and label test shapes that differ from them in one way."""
    train, few = screening_set(cache), partial(cache.features, "test", per_class=DAMAGED_PER_CLASS)
    tests = {"whole": few(), "cropped": few(crop=0.25)}
    tests |= {change.__name__: few(change) for change in (jittered, thinned, turned)}
    for name, test in tests.items():
        yield name, with_interval(ridge_accuracy(train, test), len(test.labels))
    train, test = (
        any_pose.features(split, tumbled, per_class=DAMAGED_PER_CLASS)
        for split in ("trainval", "test")
    )
    yield (
        f"tumbled, fitting {DAMAGED_PER_CLASS} a class",
        with_interval(ridge_accuracy(train, test), len(test.labels)),
    )


def real_files(cache: FeatureCache, folder: Path) -> Lines:
    classifier = fit_ridge(*screening_set(cache))
    classes = cache.dataset("test").metainfo["classes"]
    for pattern, (up, expected) in FILES.items():
        (sample,) = cache.encoder(list(folder.glob(pattern)), up=up)  # type: ignore[arg-type]
        label = classes[classifier.predict(sample.feature.numpy())]
        yield pattern, label if label == expected else f"{label}, not {expected}"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="+", choices=("screen", "ingredients", "final", "damage", "files")
    )
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a frozen config, by name or path")
    parser.add_argument("--cfg-options", nargs="+", action=DictAction, default={})
    parser.add_argument("--files", type=Path, default=Path("data/files"))
    add_folder_arguments(parser)
    args = parser.parse_args(argv)
    reuse_freed_memory()

    def open_cache(name: str, options: dict[str, Any] | None = None) -> FeatureCache:
        return FeatureCache(name, args.cfg_options | (options or {}), args.data_root, args.cache)

    cache = open_cache(args.model)
    studies: dict[str, Callable[[], Lines]] = {
        "screen": lambda: iter([(args.model, describe(screen(screening_set(cache))))]),
        "ingredients": partial(ingredients, open_cache),
        "final": lambda: itertools.chain(linear(cache), few_shot(cache)),
        "damage": lambda: damage(cache, open_cache(args.model, ANY_POSE)),
        "files": partial(real_files, cache, args.files),
    }
    for name in args.names:
        for title, figures in studies[name]():
            print(f"{title:<46}{figures}", flush=True)


if __name__ == "__main__":
    main()
