"""What pre-training adds to the 2D weights, by the paper's linear SVM on 40 shapes of each class.

Designs are compared by cross-validation on those shapes, which also chooses C. Only `--test` reads
the test split.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import sem

from mv3dmae.engine import Runner, load_config
from mv3dmae.engine.checkpoint import checkpoint_stamp
from mv3dmae.engine.data import build_loader
from mv3dmae.engine.features import extract_features
from mv3dmae.evaluation import Features
from mv3dmae.evaluation.linear_probe import FOLDS, assign_folds
from mv3dmae.evaluation.linear_svm import C_VALUES, svm_predictor
from mv3dmae.fileio.atomic import atomic_write
from mv3dmae.fileio.cache import digest

from .feature_cache import add_folder_arguments

CONFIG = "mv3dmae_vit-base-p16-112px_svm_modelnet40"
SPLITS = {"train": {"per_class": 40}, "test": {}}
# New layers start as the identity, so the 2D weights give the same features sooner without them.
NO_NEW_LAYERS = {"model.backbone.added_depth": 0, "model.tokenizer.group_attention": False}


def features_of(checkpoint: str | None, split: str, args: argparse.Namespace) -> Features:
    """Embed a split with a checkpoint, or with the 2D weights, unless that has been done."""
    path = args.cache / f"{CONFIG}-{split}-{digest(checkpoint_stamp(checkpoint))}.npz"
    if not path.exists():
        options = {"load_from": checkpoint, **({} if checkpoint else NO_NEW_LAYERS)}
        cfg = load_config(CONFIG, options, data_root=args.data_root)
        cfg.test_dataloader.dataset.update(split=split, **SPLITS[split])
        runner = Runner.from_cfg(cfg)
        runner.load_for_test()
        features = extract_features(runner.task, build_loader(cfg.test_dataloader), split)
        with atomic_write(path) as file:
            np.savez(file, vectors=features.vectors, labels=features.labels)
    with np.load(path) as stored:
        return Features(**stored)


def cross_validate(train: Features) -> tuple[float, np.ndarray]:
    """Return the best C, and which shapes (n,) it labels rightly while they are held out."""
    folds = assign_folds(train.labels)
    right = {c: np.zeros(len(folds), bool) for c in C_VALUES}
    for fold in range(FOLDS):
        held_out = folds == fold
        predict = svm_predictor(train.select(~held_out), train.vectors[held_out], standardize=False)
        for c in C_VALUES:
            right[c][held_out] = predict(c) == train.labels[held_out]
    return max(right.items(), key=lambda item: item[1].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoints", nargs="*", help="files or work directories of stage 2")
    parser.add_argument("--test", action="store_true", help="score the test split")
    add_folder_arguments(parser)
    args = parser.parse_args()
    scores = {}
    for checkpoint in (None, *args.checkpoints):
        train = features_of(checkpoint, "train", args)
        c, right = cross_validate(train)
        if args.test:
            test = features_of(checkpoint, "test", args)
            right = svm_predictor(train, test.vectors, standardize=False)(c) == test.labels
        scores[checkpoint] = 100.0 * right
        gains = scores[checkpoint] - scores[None]
        print(
            f"{Path(checkpoint or '2D weights').name}: {scores[checkpoint].mean():.2f} with "
            f"C = {c:g}; gain {gains.mean():+.2f} ± {1.96 * sem(gains):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
