import pytest
import tiny
import torch

from benchmarks import cli, timing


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
