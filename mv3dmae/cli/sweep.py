"""Train and test configs, with one seed or several, skip what is finished, and write a table."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mv3dmae.errors import InputError, TrainingError

from .options import add_override_arguments, positive, read_config

if TYPE_CHECKING:
    from mmengine.config import Config

DEFAULT_FOLDER = Path("work_dirs/sweep")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "configs", nargs="+", help="one that starts from an earlier one takes its same seed's run"
    )
    add_override_arguments(parser)
    parser.add_argument("--seeds", type=int, nargs="+", help="default: each config's own")
    parser.add_argument(
        "--work-dir",
        type=Path,
        metavar="DIR",
        help=f"holds the table and CONFIG/seed_N; default: {DEFAULT_FOLDER}, except that without "
        "--seeds each config trains in its own work directory",
    )
    parser.add_argument("--ranks", type=positive, default=1, help="processes (GPUs) for each run")
    parser.add_argument("--checkpoint", help="train nothing, and test this on every config")
    parser.add_argument("--plot", metavar="METRIC", help="also draw this metric over the configs")


def run(args: argparse.Namespace) -> None:
    from mv3dmae.engine.validation import validate_config
    from mv3dmae.evaluation.tables import markdown_table, plot_metric
    from mv3dmae.fileio.atomic import atomic_write

    configs = {Path(config).stem: read_config(args, config) for config in args.configs}
    if len(configs) < len(args.configs):
        raise InputError("Two of the configs have the same file name.")
    for cfg in configs.values():
        validate_config(cfg.to_dict())
    results: dict[str, list[dict[str, float]]] = {name: [] for name in configs}
    root = args.work_dir or DEFAULT_FOLDER
    # A plain sweep is `train` and `test`, so it leaves a stage where the next one's config looks.
    in_place = not (args.seeds or args.work_dir or args.checkpoint)
    tested: set[tuple[str, str | None]] = set()
    for given_seed in dict.fromkeys(args.seeds or [None]):
        for name, cfg in configs.items():
            seed = (
                (cfg.get("randomness", {}).get("seed") or 0) if given_seed is None else given_seed
            )
            trains = cfg.get("train_cfg") is not None and not args.checkpoint
            start = args.checkpoint or _earlier_stage(cfg.get("load_from"), root, seed, in_place)
            if not trains and (name, start) in tested:
                continue  # Nothing in a test is random, so more seeds would repeat one figure.
            tested.add((name, start))
            folder = Path(cfg.work_dir) if in_place else root / name / f"seed_{seed}"
            results[name].append(_run_once(args, cfg, start, trains, seed, folder))
    table = markdown_table(results)
    with atomic_write(root / "table.md") as file:
        file.write(table.encode())
    print(f"\n{table}\n{root / 'table.md'}")
    if args.plot:
        with atomic_write(root / "curve.png") as file:
            plot_metric(results, args.plot).savefig(file, format="png")


def _earlier_stage(load_from: str | None, root: Path, seed: int, in_place: bool) -> str | None:
    """Choose between the config's own `load_from` and a sweep's run of that stage with `seed`."""
    if not load_from or (in_place and Path(load_from).exists()):
        return load_from
    swept = root / Path(load_from).name / f"seed_{seed}"
    return str(swept) if swept.exists() else load_from


def _run_once(
    args: argparse.Namespace,
    cfg: "Config",
    start: str | None,
    trains: bool,
    seed: int,
    folder: Path,
) -> dict[str, float]:
    from mv3dmae.engine.checkpoint import checkpoint_stamp, to_plain
    from mv3dmae.fileio.atomic import write_json

    settings = {
        "config": to_plain(cfg.to_dict()),
        "start": checkpoint_stamp(start),
        "trains": trains,
    }
    stored_settings, result = folder / "settings.json", folder / "result_test.json"
    known = _read_json(stored_settings) if stored_settings.exists() else None
    begun = result.exists() or any(folder.glob("*.pth"))
    # A run that `train` began is resumed, which checks its model and data, and tested anew.
    adopted = known is None and not args.cfg_options
    if begun and known != settings and not adopted:
        raise InputError(
            f"{folder} was run with other settings or weights; choose another --work-dir."
        )
    if result.exists() and not adopted:
        print(f"{folder} is finished.")
    else:
        result.unlink(missing_ok=True)  # Its run's time-stamped folder has a copy.
        write_json(stored_settings, settings)
        flags = ["--work-dir", str(folder), "--cfg-options", *args.cfg_options]
        flags += [
            f"randomness.seed={seed}",
            *(["--data-root", args.data_root] * bool(args.data_root)),
        ]
        config = str(cfg.filename)
        if trains:
            _launch(
                args.ranks, ["train", config, "--resume", "--load-from", start or "none", *flags]
            )
        tested = str(folder) if trains else start
        _launch(args.ranks, ["test", config, tested or "none", *flags])
    return _read_json(result)["metrics"]


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _launch(ranks: int, arguments: list[str]) -> None:
    torchrun = ["-m", "mv3dmae.torchrun", "--standalone", f"--nproc-per-node={ranks}"]
    command = [sys.executable, *(torchrun if ranks > 1 else []), "-m", "mv3dmae", *arguments]
    if subprocess.run(command, check=False).returncode:
        raise TrainingError(f"'mv3dmae {' '.join(arguments)}' failed. Run again to continue.")
