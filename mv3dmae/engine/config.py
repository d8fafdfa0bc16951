"""Reading a config by its name or file, with the user's overrides."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config, DictAction

from mv3dmae.catalogue import shipped_configs
from mv3dmae.errors import InputError, first_line, suggest

from .validation import TOP_LEVEL_KEYS

STAGES = ("train", "val", "test")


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
    move_teacher(cfg)
    if data_root:
        _move_data(cfg, Path(data_root).expanduser())
    for key, value in (overrides or {}).items():
        _check_parents(cfg, key)
        try:
            cfg.merge_from_dict({key: value})
        except (KeyError, TypeError) as error:
            raise InputError(f"Cannot set {key}: {first_line(error)}.") from error
    move_teacher(cfg)
    cfg.setdefault("work_dir", str(Path("work_dirs") / path.stem))
    return cfg


def stage_keys(stage: str) -> tuple[str, ...]:
    """Name the keys that `train`, `val` or `test` needs."""
    last = "optim_wrapper" if stage == "train" else f"{stage}_evaluator"
    return f"{stage}_cfg", f"{stage}_dataloader", last


def drop_stage(cfg: Config, stage: str) -> None:
    """Remove a stage from a config."""
    cfg.update(dict.fromkeys(stage_keys(stage)))
    if stage == "train":
        cfg.param_scheduler = cfg.teacher = None
        move_teacher(cfg)


def main_datasets(cfg: Config) -> dict[str, Any]:
    """Return the configs of the data loaders' data sets, by stage."""
    loaders = {stage: cfg.get(f"{stage}_dataloader") or {} for stage in STAGES}
    return {stage: loader["dataset"] for stage, loader in loaders.items() if "dataset" in loader}


def evaluation_dataset(cfg: Any) -> dict[str, Any] | None:
    """Return the config of the test data set, or else of the validation one."""
    datasets = main_datasets(cfg)
    return datasets.get("test", datasets.get("val"))


def parse_overrides(options: Iterable[str]) -> dict[str, Any]:
    """Read the `KEY=VALUE` words of `--cfg-options`."""
    overrides = {}
    for option in options:
        key, equals, text = option.partition("=")
        if not equals:
            raise InputError(f"--cfg-options takes KEY=VALUE, not '{option}'.")
        overrides[key] = DictAction._parse_iterable(text)
    return overrides


def move_teacher(cfg: Config) -> None:
    """Fold a top-level `teacher`, which is short for `model.teacher`, into the model."""
    if "teacher" not in cfg:
        return
    teacher = cfg.pop("teacher")
    if teacher is None:
        cfg.get("model", {}).pop("teacher", None)
    elif isinstance(teacher, Mapping):
        cfg.merge_from_dict({"model.teacher": {"type": "TeacherLoss", **teacher}})
    else:
        raise InputError(f"teacher takes a config or None, not {teacher!r}.")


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


def all_datasets(node: Any) -> Iterator[Any]:
    """Find every data set that a config reads from a folder, the probes' and the teacher's too."""
    if isinstance(node, Mapping | Config):
        if "data_root" in node and "type" in node:
            yield node
        for value in node.values():
            yield from all_datasets(value)


def _move_data(cfg: Config, folder: Path) -> None:
    main_roots = {dataset.get("data_root") for dataset in main_datasets(cfg).values()}
    for dataset in {id(dataset): dataset for dataset in all_datasets(cfg)}.values():
        named = folder / Path(dataset["data_root"]).name
        if named.is_dir():
            dataset["data_root"] = str(named)
        elif dataset["data_root"] in main_roots:
            dataset["data_root"] = str(folder)
