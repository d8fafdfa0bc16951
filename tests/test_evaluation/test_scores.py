import importlib
import itertools

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mv3dmae.datasets.splits import Shape
from mv3dmae.errors import InputError
from mv3dmae.evaluation import Accuracy, Features, PartIoU, linear_svm
from mv3dmae.evaluation.few_shot import draw_episodes
from mv3dmae.evaluation.retrieval import retrieval_metrics
from mv3dmae.evaluation.tables import write_tables


def test_accuracy_by_hand():
    metric = Accuracy()
    pairs = enumerate([(0, 0), (0, 0), (1, 0), (2, 2), (0, 2)])
    metric.process(None, [dict(sample_idx=i, pred_label=p, gt_label=t) for i, (p, t) in pairs])
    expected = {"accuracy": 60, "mean_class_accuracy": 100 * (2 / 3 + 1 / 2) / 2}
    assert metric.evaluate(5) == pytest.approx(expected)


def test_a_sample_counted_twice_is_an_error():
    metric = Accuracy()
    metric.process(None, [dict(sample_idx=0, pred_label=0, gt_label=0)] * 2)
    with pytest.raises(RuntimeError, match="once each"):
        metric.evaluate(2)


def test_part_iou_by_hand():
    metric = PartIoU()
    metric.dataset_meta = {"classes": ["mug", "lamp"], "parts_per_class": [2, 3]}
    shapes = [(0, [0, 0, 1, 1], [0, 1, 1, 1]), (0, [0, 0], [0, 0]), (1, [2, 3], [2, 2])]
    for i, (label, predicted, true) in enumerate(shapes):
        masks = ({"pts_semantic_mask": torch.tensor(mask)} for mask in (predicted, true))
        sample = dict(zip(("pred_pts_seg", "gt_pts_seg"), masks, strict=True))
        metric.process(None, [dict(sample_idx=i, gt_label=label, **sample)])
    first, lamp = 100 * (1 / 2 + 2 / 3) / 2, 100 * (1 / 2 + 0 + 1) / 3
    assert metric.evaluate(3) == pytest.approx(
        {
            "instance_miou": (first + 100 + lamp) / 3,
            "class_miou": ((first + 100) / 2 + lamp) / 2,
            "iou/mug": (first + 100) / 2,
            "iou/lamp": lamp,
        }
    )


def blobs(seed, count=90):
    labels = np.arange(count) % 3
    vectors = np.random.default_rng(seed).normal(size=(count, 8)) + np.eye(8)[labels] + 3
    return Features((vectors * np.logspace(-1, 1, 8)).astype(np.float32), labels)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("gram_limit", [0, 1000])
def test_the_svm_chooses_c_on_val_and_matches_scikit_learn(standardize, gram_limit, monkeypatch):
    module = importlib.import_module("mv3dmae.evaluation.linear_svm")
    monkeypatch.setattr(module, "MAX_GRAM_SHAPES", gram_limit)
    train, val, test = blobs(0), blobs(1), blobs(2)

    def score(c, fit, scored):
        scaler = StandardScaler(with_std=standardize)
        return 100 * make_pipeline(scaler, SVC(C=c, kernel="linear")).fit(*fit).score(*scored)

    best = max((0.001, 0.05, 1.0), key=lambda c: score(c, train, val))
    options = dict(c_values=(1.0, 0.05, 0.001), standardize=standardize)
    result = linear_svm(train, val, test, **options)
    assert result["c"] == best
    assert result["accuracy"] == pytest.approx(score(best, train.join(val), test))
    assert linear_svm(train, val, **options)["accuracy"] == pytest.approx(score(best, train, val))
    assert linear_svm(train, val, test._replace(labels=test.labels[::-1]), **options)["c"] == best


def test_retrieval_metrics_match_scikit_learn_and_chance_matches_enumeration():
    rankings = np.array(sorted(set(itertools.permutations([True] * 2 + [False] * 6))))
    every = retrieval_metrics(rankings)
    precisions = [average_precision_score(row, -np.arange(8)) for row in rankings]
    assert every["mAP"] == pytest.approx(100 * np.mean(precisions))
    for name in ("recall@1", "recall@5", "mAP"):
        assert every[name] == pytest.approx(every[f"chance/{name}"])
    one = retrieval_metrics(np.array([[0, 1, 0, 1, 0, 0]], bool))
    assert (one["recall@1"], one["recall@5"], one["mAP"]) == (0, 100, 50)


def test_episodes_are_seeded_balanced_and_drawn_from_the_right_splits():
    train, test = (
        [Shape(f"{split}/{c}/{i}", c, None) for c in range(6) for i in range(2 if c == 5 else 9)]
        for split in ("train", "test")
    )
    options = dict(ways=3, shots=4, queries=5)
    episodes = draw_episodes(train, test, count=20, seed=0, **options)
    for support, queries, _ in episodes:
        classes = {name.split("/")[1] for name in support}
        assert len(classes) == 3 and "5" not in classes
        for c in classes:
            assert len({name for name in support if name.startswith(f"train/{c}/")}) == 4
            assert len({name for name in queries if name.startswith(f"test/{c}/")}) == 5
    assert draw_episodes(train, test, count=2, seed=0, **options) == episodes[:2]
    assert draw_episodes(train, test, count=2, seed=1, **options) != episodes[:2]
    with pytest.raises(InputError, match="the data has 5"):
        draw_episodes(train, test, count=1, seed=0, **{**options, "ways": 6})


def test_the_table_gives_mean_and_deviation(tmp_path):
    results = {"a": [{"accuracy": value} for value in (90, 92, 94)], "b": [{"chamfer": 0.0123}]}
    write_tables(results, {"a": (2_500_000, 10**9), "b": (1000, 5 * 10**8)}, tmp_path)
    assert (tmp_path / "table.md").read_text().splitlines()[2:] == [
        "| `a` | 3 | 92 ± 2 |  | 2.5 | 1 |",
        "| `b` | 1 |  | 0.0123 | 0.001 | 0.5 |",
    ]
