"""From a config's name or file, and the user's overrides, to what the runner builds."""

import ast
import copy
import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mv3dmae.errors import InputError, first_line, suggest
from mv3dmae.registry import DATASETS, MODELS

from .checkpoint import to_plain
from .validation import TOP_LEVEL_KEYS, validate_config

STAGES = ("train", "val", "test")
PACKAGE = Path(__file__).parents[1]


def shipped_configs() -> dict[str, Path]:
    """Return the configs that come with the package, by name."""
    installed = PACKAGE / ".mim" / "configs"
    folder = installed if installed.is_dir() else PACKAGE.parent / "configs"
    paths = sorted(folder.rglob("*.py"))
    return {path.stem: path for path in paths if "_base_" not in path.relative_to(folder).parts}


def load_config(
    name: str | Path, overrides: Mapping[str, Any] | None = None, *, data_root: str | None = None
) -> Config:
    """Read a config file, or a shipped config by name.

    Args:
        name: The path or the name.
        overrides: Values by dotted path, as `--cfg-options` gives them.
        data_root: The main data set's folder, or a folder that holds the data sets by name.
    """
    path = Path(name)
    if not path.is_file():
        shipped = shipped_configs()
        if str(name) not in shipped:
            raise InputError(f"{name}: no such config. {suggest(path.stem, shipped)}")
        path = shipped[str(name)]
    try:
        cfg = Config.fromfile(path)
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {first_line(error)}.") from error
    # Variables that only helped to write the files go, so that overriding one is an error.
    for key in _helper_variables(path) & set(cfg) - set(TOP_LEVEL_KEYS):
        cfg.pop(key)
    if data_root:
        _move_data(cfg, Path(data_root).expanduser())
    for key, value in (overrides or {}).items():
        _check_parents(cfg, key)
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot set {key}: {first_line(error)}.") from error
    cfg.setdefault("work_dir", str(Path("work_dirs") / path.stem))
    return cfg


def prepare_config(cfg: Config) -> Config:
    """Check a config, and return a copy with its protocol applied and its blanks filled."""
    cfg = copy.deepcopy(cfg)
    cfg.setdefault("default_scope", "mv3dmae")
    for stage in STAGES:
        if cfg.get(f"{stage}_cfg") is not None:
            cfg[f"{stage}_cfg"].setdefault("type", f"{stage.title()}Loop")
    validate_config(cfg.to_dict())
    _apply_protocol(cfg)
    if "head" in cfg.model and (datasets := list(_main_datasets(cfg).values())):
        head = cfg.model.head
        for key, size in fit_head(cfg.model, DATASETS.build(datasets[0]).metainfo).items():
            if size is None or to_plain(head[key]) != size:
                raise InputError(f"model.head.{key} is {head[key]}, and the data's is {size}.")
    return cfg


def fit_head(model: dict[str, Any], metainfo: Mapping[str, Any]) -> dict[str, Any]:
    """Fill the sizes that a model config's head leaves out, and return the data's sizes."""
    if "head" not in model:
        return {}
    head = model["head"]
    sizes = {
        "num_classes": len(metainfo["classes"]),
        "parts_per_class": metainfo.get("parts_per_class"),
    }
    accepted = inspect.signature(MODELS.get(head["type"])).parameters
    sizes = {key: size for key, size in sizes.items() if key in accepted}
    head.update(sizes | head)
    return sizes


def drop_stage(cfg: Config, stage: str) -> None:
    """Remove `train` or `val` from a config."""
    extra = ("optim_wrapper", "param_scheduler") if stage == "train" else (f"{stage}_evaluator",)
    for key in (f"{stage}_cfg", f"{stage}_dataloader", *extra):
        cfg[key] = None


def _helper_variables(path: Path) -> set[str]:
    """Name the variables that a config's files read after they were last set.

    Setting a base's `train_pipeline` anew does not count: the base has already used its own.
    """
    if path.suffix != ".py":
        return set()
    inherited: set[str] = set()
    read: set[str] = set()
    written: set[str] = set()
    for base in Config._get_base_files(str(path)):
        inherited |= _helper_variables(Path(Config._get_cfg_path(base, str(path))[0]))
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else written).add(node.id)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "_base_":
            read.add(node.attr)
    return (inherited - written) | read


def _check_parents(cfg: Config, key: str) -> None:
    """Refuse a dotted path that runs through a plain value, which mmengine would replace."""
    node: Any = cfg
    for name in key.split("."):
        if isinstance(node, list) and name.isdigit() and int(name) < len(node):
            node = node[int(name)]
        elif isinstance(node, Mapping | Config):
            node = node.get(name)
        elif node is not None:
            raise InputError(f"Cannot set {key}: {node!r} has no '{name}'.")


def _main_datasets(cfg: Config) -> dict[str, Any]:
    loaders = {stage: cfg.get(f"{stage}_dataloader") for stage in STAGES}
    return {stage: loader["dataset"] for stage, loader in loaders.items() if loader}


def _all_datasets(node: Any) -> Iterator[Any]:
    if isinstance(node, Mapping | Config):
        if "data_root" in node and "type" in node:
            yield node
        for value in node.values():
            yield from _all_datasets(value)


def _move_data(cfg: Config, folder: Path) -> None:
    main_roots = {dataset.get("data_root") for dataset in _main_datasets(cfg).values()}
    for dataset in {id(dataset): dataset for dataset in _all_datasets(cfg)}.values():
        named = folder / Path(dataset["data_root"]).name
        if named.is_dir():
            dataset["data_root"] = str(named)
        elif dataset["data_root"] in main_roots:
            dataset["data_root"] = str(folder)


def _apply_protocol(cfg: Config) -> None:
    """Keep what chooses the best epoch apart from the training and the test data."""
    datasets = _main_datasets(cfg)
    train, val = datasets.get("train"), datasets.get("val")
    if not (train and val):
        return
    if cfg.get("select_on_test"):
        train["split"], val["split"] = "trainval", "test"
        return
    if val.get("split") == "test":
        raise InputError(
            "val_dataloader reads the test split, which flatters the result. Use split='val', or "
            "set select_on_test=True to do so openly."
        )
    if all(train.get(key) == val.get(key) for key in ("type", "data_root")):
        splits = (train.get("split", "train"), val.get("split", "train"))
        if splits != ("train", "val") or train.get("val_fraction") != val.get("val_fraction"):
            raise InputError(
                "Training and validation would overlap or miss their splits. Give them "
                "split='train' and split='val' and the same val_fraction, or pass --no-validate."
            )
