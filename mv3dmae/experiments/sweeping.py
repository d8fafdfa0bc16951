"""Training and testing several configs and seeds, each in processes of its own."""

import json
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mv3dmae.engine import load_config
from mv3dmae.engine.checkpoint import checkpoint_stamp, read_checkpoint, to_plain
from mv3dmae.engine.config import parse_overrides
from mv3dmae.engine.prepare import resolve_config
from mv3dmae.engine.resume import SCHEDULE_KEYS
from mv3dmae.errors import InputError, TrainingError
from mv3dmae.evaluation.tables import Results, write_tables
from mv3dmae.fileio.atomic import write_json

from .cost import count_cost

DEFAULT_FOLDER = Path("work_dirs/sweep")
# Not `result_test.json`, which any later `test` in that folder replaces.
SETTINGS, METRICS = "settings.json", "sweep_metrics.json"


@dataclass(frozen=True)
class _Run:
    cfg: Config
    start: str | None
    trains: bool
    seed: int
    folder: Path


def sweep(
    configs: Sequence[str],
    *,
    options: Sequence[str] = (),
    data_root: str | None = None,
    seeds: Sequence[int] = (),
    work_dir: Path | None = None,
    ranks: int = 1,
    checkpoint: str | None = None,
    imports: Sequence[str] = (),
) -> Results:
    """Train and test what is not finished, write the tables, and return each seed's metrics.

    Args:
        configs: Files or names. One that starts from an earlier one takes its same seed's run.
        options, data_root: As `--cfg-options` and `--data-root` take them.
        seeds: By default each config's own.
        work_dir: Holds the tables and `CONFIG/seed_N`.
        ranks: Processes for each run.
        checkpoint: Train nothing, and test this on every config.
        imports: Modules for each process to `--import`.
    """
    overrides = parse_overrides(options)
    cfgs = {Path(name).stem: load_config(name, overrides, data_root=data_root) for name in configs}
    if len(cfgs) < len(configs):
        raise InputError("Two of the configs have the same file name.")
    costs = {name: count_cost(cfg)["total"] for name, cfg in cfgs.items()}
    root = work_dir or DEFAULT_FOLDER
    # A plain sweep is `train` and `test`, so it leaves a stage where the next one's config looks.
    in_place = not (seeds or work_dir or checkpoint)
    flags = [f"--import={module}" for module in imports]
    flags += [*(["--data-root", data_root] if data_root else []), "--cfg-options", *options]
    results: dict[str, list[dict[str, float]]] = {name: [] for name in cfgs}
    tested: set[tuple[str, str | None]] = set()
    for given_seed in dict.fromkeys(seeds) or [None]:
        for name, cfg in cfgs.items():
            own_seed = cfg.get("randomness", {}).get("seed") or 0
            seed = own_seed if given_seed is None else given_seed
            trains = cfg.get("train_cfg") is not None and not checkpoint
            start = checkpoint or _earlier_stage(cfg.get("load_from"), cfgs, root, seed, in_place)
            if not trains and (name, start) in tested:
                continue  # Nothing in a test is random, so more seeds would repeat one figure.
            tested.add((name, start))
            folder = Path(cfg.work_dir) if in_place else root / name / f"seed_{seed}"
            results[name].append(_finish(_Run(cfg, start, trains, seed, folder), ranks, flags))
    write_tables(results, costs, root)
    return results


def _earlier_stage(
    load_from: str | None, listed: Collection[str], root: Path, seed: int, in_place: bool
) -> str | None:
    """Replace a stage's usual work directory with a sweep's run of that stage with `seed`."""
    if not load_from or (in_place and Path(load_from).exists()):
        return load_from
    stage = Path(load_from)
    swept = root / stage.name / f"seed_{seed}"
    is_usual = stage.parent == Path("work_dirs") or (stage.name in listed and not stage.exists())
    return str(swept) if is_usual and swept.exists() else load_from


def _finish(run: _Run, ranks: int, flags: list[str]) -> dict[str, float]:
    config, start = to_plain(run.cfg.to_dict()), checkpoint_stamp(run.start)
    settings = {"config": config, "start": start, "trains": run.trains}
    stored, metrics = run.folder / SETTINGS, run.folder / METRICS
    saved = max(run.folder.glob("*.pth"), key=lambda path: path.stat().st_mtime, default=None)
    known = stored.exists() and _read_json(stored) == settings
    if known and metrics.exists():
        print(f"{run.folder} is finished.")
        return _read_json(metrics)
    if not (saved or metrics.exists()):
        write_json(stored, settings)
    elif not (known or (saved and not stored.exists() and _is_same_run(run, saved))):
        raise InputError(
            f"{run.folder} was run with other settings or weights; choose another --work-dir."
        )
    print(f"{run.folder} starts from {run.start or 'no checkpoint'}.", flush=True)
    file = str(run.cfg.filename)
    flags = ["--work-dir", str(run.folder), *flags, f"randomness.seed={run.seed}"]
    if run.trains:
        _launch(ranks, ["train", file, "--resume", "--load-from", run.start or "none", *flags])
    _launch(ranks, ["test", file, str(run.folder) if run.trains else run.start or "none", *flags])
    write_json(stored, settings)
    write_json(metrics, _read_json(run.folder / "result_test.json")["metrics"])
    return _read_json(metrics)


def _is_same_run(run: _Run, saved: Path) -> bool:
    """Say whether `train` began this very run. Resuming it will check its model and data."""
    checkpoint, wanted = read_checkpoint(saved), to_plain(resolve_config(run.cfg).to_dict())
    wanted["load_from"] = run.start
    same = (
        checkpoint["config"].get(key) == wanted.get(key) for key in ("load_from", *SCHEDULE_KEYS)
    )
    return run.trains and checkpoint["meta"].get("seed") == run.seed and all(same)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _launch(ranks: int, arguments: list[str]) -> None:
    torchrun = ["-m", "mv3dmae.torchrun", "--standalone", f"--nproc-per-node={ranks}"]
    command = [sys.executable, *(torchrun if ranks > 1 else []), "-m", "mv3dmae", *arguments]
    if subprocess.run(command, check=False).returncode:
        raise TrainingError(f"'mv3dmae {' '.join(arguments)}' failed. Run again to continue.")
