import numpy as np
import pytest
import tiny
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks import cli, screening, study, timing


def test_the_harness_times_rows_and_writes_them():
    cli.main(["depth-1024", "farthest-points", "--json", "out.json", "--repeats", "1"])
    for row in tiny.read_json("out.json")["rows"].values():
        (baseline,) = row["baselines"].values()
        assert baseline["agrees"] and baseline["ratio"] == baseline["seconds"] / row["seconds"]


def test_a_result_that_disagrees_fails_the_run(monkeypatch):
    wrong = timing.Comparison(lambda: torch.ones(3), {"plain": lambda: torch.full((3,), 1.1)})
    monkeypatch.setitem(cli.ROWS, "chamfer", lambda: wrong)
    with pytest.raises(SystemExit, match="disagree"):
        cli.main(["chamfer"])


def test_another_model_is_timed_but_need_not_agree(monkeypatch):
    other = timing.Comparison(lambda: torch.ones(3), {"other": lambda: torch.zeros(5)}, None)
    monkeypatch.setitem(cli.ROWS, "fast", lambda: other)
    cli.main(["fast", "--json", "out.json"])
    baseline = tiny.read_json("out.json")["rows"]["fast"]["baselines"]["other"]
    assert baseline.keys() == {"seconds", "ratio", "peak_mb"}


def test_leaving_one_out_matches_a_fit_for_each_shape():
    labels = np.arange(60) % 3
    rows = np.random.default_rng(0).normal(size=(60, 20)) + np.eye(3, 20)[labels]
    ridge = KernelRidge(screening.PENALTY)
    scores = cross_val_predict(ridge, rows, np.eye(3)[labels], cv=LeaveOneOut())
    found = screening.leave_one_out(torch.from_numpy(rows @ rows.T), torch.from_numpy(labels))
    assert 35 < found.mean() < 90 and np.array_equal(found, 100 * (scores.argmax(1) == labels))


def test_the_interval_is_wilsons():
    # (p + z²/2n ± z √(p(1 - p)/n + z²/4n²)) / (1 + z²/n), worked out for 90 of 100.
    assert study.with_interval(90.0, 100) == "90.00 (82.6 to 94.5), 90 of 100"
