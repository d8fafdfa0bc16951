"""Catch a mistyped key, type name or number before anything is built."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

import mmengine.runner
from mmengine.registry import Registry

from mv3dmae import registry
from mv3dmae.errors import InputError, UnknownTypeError, check_choice, suggest
from mv3dmae.scene_support import PREFIX, mmdet3d_registry

from .agreement_probe import AgreementProbe
from .environment import LAUNCHER_VARIABLES
from .svm_probe import SVMProbe
from .voting_probe import VotingProbe

LOADER_KEYS = (
    *("dataset", "batch_size", "sampler", "collate_fn", "drop_last"),
    *("num_workers", "persistent_workers", "pin_memory", "prefetch_factor"),
)
# What the dictionary, or each dictionary in the list, under a key may hold: a type from a
# registry with that type's arguments, the arguments of a class, or just the listed keys.
SECTIONS: dict[str, Any] = {
    "model": registry.MODELS,
    "dataset": registry.DATASETS,
    "pipeline": registry.TRANSFORMS,
    "train_dataloader": LOADER_KEYS,
    "val_dataloader": LOADER_KEYS,
    "test_dataloader": LOADER_KEYS,
    "sampler": ("type", "shuffle"),
    "collate_fn": ("type",),
    "train_cfg": registry.LOOPS,
    "val_cfg": registry.LOOPS,
    "test_cfg": registry.LOOPS,
    "linear_svm": SVMProbe,
    "voting": VotingProbe,
    "teacher_agreement": AgreementProbe,
    "augment": registry.TRANSFORMS,
    "val_evaluator": registry.METRICS,
    "test_evaluator": registry.METRICS,
    "optim_wrapper": (
        *("type", "optimizer", "constructor", "paramwise_cfg", "clip_grad", "accumulative_counts"),
    ),
    "optimizer": registry.OPTIMIZERS,
    "clip_grad": ("type", "max_norm", "norm_type", "clip_value"),
    "param_scheduler": registry.PARAM_SCHEDULERS,
    "auto_scale_lr": ("enable", "base_batch_size"),
    "default_hooks": (
        *("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint"),
        *("throughput", "pictures", "teacher_photos"),
    ),
    "custom_hooks": registry.HOOKS,
    "custom_imports": ("imports", "allow_failed_imports"),
    "env_cfg": ("cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"),
    "mp_cfg": ("mp_start_method", "opencv_num_threads"),
    "dist_cfg": ("backend", "timeout"),
    "randomness": ("seed", "deterministic"),
    "visualizer": registry.VISUALIZERS,
    "vis_backends": registry.VISBACKENDS,
    "log_processor": mmengine.runner.LogProcessor,
}
TOP_LEVEL_KEYS = (
    *("model", "train_dataloader", "val_dataloader", "test_dataloader"),
    *("train_cfg", "val_cfg", "test_cfg", "val_evaluator", "test_evaluator"),
    *("optim_wrapper", "param_scheduler", "auto_scale_lr", "default_hooks", "custom_hooks"),
    *("custom_imports", "env_cfg", "randomness", "visualizer", "log_processor", "log_level"),
    *("default_scope", "work_dir", "experiment_name", "load_from", "resume", "launcher"),
    *("precision", "select_on_test", "sync_bn", "activation_checkpointing"),
    *("find_unused_parameters", "allow_model_changes", "teacher", "compile"),
    *("final_fit", "allow_fewer_points"),
)
# Keys that mmengine takes out before it calls the constructor.
HANDLED_BY_RUNNER = {
    "hook": ("priority",),
    "loop": ("by_epoch",),
    "parameter scheduler": ("convert_to_iter_based",),
}
# The least value of keys that count something, wherever they stand.
LEAST_COUNTS = {
    **dict.fromkeys(("batch_size", "accumulative_counts", "max_epochs", "val_interval"), 1),
    **dict.fromkeys(("num_points", "mesh_points", "per_class", "votes"), 1),
    **dict.fromkeys(("image_size", "patch_size", "embed_dims", "window_size", "size"), 1),
    **dict.fromkeys(("interval", "base_batch_size", "neighbours", "overlap"), 1),
    **dict.fromkeys(("num_centres", "num_queries", "points_per_sample"), 1),
    **dict.fromkeys(
        ("min_per_class", "num_workers", "missing_views", "depth", "added_depth", "seed"), 0
    ),
}
NUMBERS = ("lr", "weight_decay", "minutes", "mask_ratio", "loss_weight", "crop", "val_fraction")


def validate_config(config: Mapping[str, Any]) -> None:
    """Raise an `InputError` that suggests the nearest name for the first unknown one."""
    _check_teacher(config.get("model") and dict(config["model"]).get("teacher"))
    if "teacher" in config.get("model", ()) and "backbone" not in config["model"]:
        raise InputError("The teacher needs a task with a ViT trunk.")
    _check(config, "", TOP_LEVEL_KEYS)
    if not config.get("model"):
        raise InputError("The config has no model.")
    check_choice("launcher", config.get("launcher", "none"), ("none", *LAUNCHER_VARIABLES))
    _check_optim_wrapper(config.get("optim_wrapper") or {})
    for stage in ("train", "val", "test"):
        loader = config.get(f"{stage}_dataloader") or {}
        # These keys are accepted where they describe what the loaders do anyway.
        for key, only in (("sampler", "DefaultSampler"), ("collate_fn", "pseudo_collate")):
            check_choice(key, (loader.get(key) or {}).get("type", only), [only])
        if loader.get("drop_last", stage == "train") != (stage == "train"):
            raise InputError("drop_last is always on for training, and off for evaluation.")


def validate_foreign(config: Any, where: Registry, name: str) -> None:
    """Check that a config from someone else's file names only types registered in `where`."""
    if not isinstance(config, Mapping):
        raise InputError(f"{name} is not a config.")
    _check(config, f"{name}.", where, foreign=True)


def _check(node: Any, path: str, rule: Any, *, foreign: bool = False) -> None:
    if isinstance(node, list | tuple):
        for i, item in enumerate(node):
            _check(item, f"{path}{i}.", rule, foreign=foreign)
    if not isinstance(node, Mapping) or rule is None:
        return
    if isinstance(rule, Registry):
        # A loop's type follows from its key, as in `TrainLoop` for `train_cfg`.
        default = f"{path.partition('_')[0].title()}Loop" if rule is registry.LOOPS else None
        if not (name := node.get("type", default)):
            raise InputError(f"{path[:-1]} needs a 'type'; it has {', '.join(map(str, node))}.")
        keys: Any = default_arguments(_resolve(name, rule, path, foreign))
        if keys is not None:
            keys = {*keys, "type", *HANDLED_BY_RUNNER.get(rule.name, ())}
    else:
        keys = default_arguments(rule) if inspect.isclass(rule) else rule
    if keys is not None:
        _check_names(node, keys, f"config key {path}")
    for key, value in node.items():
        _check_number(key, value, path)
        if path == "default_hooks.":
            inner = registry.HOOKS
        elif foreign or (rule is registry.MODELS and key != "dataset"):
            inner = rule
        else:
            inner = SECTIONS.get(key)
        _check(value, f"{path}{key}.", inner, foreign=foreign)


def _check_number(key: str, value: Any, path: str) -> None:
    if value is None or isinstance(value, list | tuple):
        return
    if key in LEAST_COUNTS and not (isinstance(value, int) and value >= LEAST_COUNTS[key]):
        raise InputError(f"{path}{key} must be a whole number from {LEAST_COUNTS[key]}: {value!r}.")
    if key in NUMBERS and not (isinstance(value, int | float) and value >= 0):
        raise InputError(f"{path}{key} must be a number from 0: {value!r}.")


def _check_names(names: Collection[Any], valid: Collection[str], what: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"Unknown {what}{name}. {suggest(name, valid)}")


def _resolve(name: Any, where: Registry, path: str, foreign: bool = False) -> Any:
    """Look a type up by its plain name; mmengine would import any dotted one."""
    if callable(name) and not foreign:
        return name
    types: dict[str, Any] = {}
    if isinstance(name, str) and name.startswith(PREFIX) and not foreign:
        types = {PREFIX + key: kind for key, kind in mmdet3d_registry(where).module_dict.items()}
    # mmengine's own models include wrappers that load files, which a stranger must not reach.
    for level in (where,) if foreign else (where.root, where):
        level.import_from_location()
        types |= level.module_dict
    if not isinstance(name, str) or name not in types:
        raise UnknownTypeError(f"Unknown type '{name}' at {path[:-1]}. {suggest(name, types)}")
    return types[name]


def default_arguments(factory: Any) -> dict[str, Any] | None:
    """Map the keywords that a class takes, its bases' too if it passes some on, to defaults.

    Returns None if it takes any keyword.
    """
    found: dict[str, Any] = {}
    lineage = factory.__mro__[:-1] if inspect.isclass(factory) else ()
    constructors = [vars(owner)["__init__"] for owner in lineage if "__init__" in vars(owner)]
    for function in constructors or [factory]:
        parameters = inspect.signature(function).parameters.values()
        for p in parameters:
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name != "self":
                found.setdefault(p.name, None if p.default is p.empty else p.default)
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            return found
    return None


def _check_optim_wrapper(config: Mapping[str, Any]) -> None:
    if config.get("type") == "AmpOptimWrapper":
        raise InputError("Mixed precision is set by --precision; remove AmpOptimWrapper.")
    _resolve(config.get("type", "OptimWrapper"), registry.OPTIM_WRAPPERS, "optim_wrapper.")
    name = config.get("constructor", "DefaultOptimWrapperConstructor")
    constructor = _resolve(name, registry.OPTIM_WRAPPER_CONSTRUCTORS, "optim_wrapper.constructor.")
    if options := getattr(constructor, "OPTIONS", None):
        keys = config.get("paramwise_cfg") or {}
        _check_names(keys, options, "config key optim_wrapper.paramwise_cfg.")


def _check_teacher(config: Any) -> None:
    if config is None:
        return
    has_photos = isinstance(config, Mapping) and isinstance(config.get("dataset"), Mapping)
    if not has_photos or not config.get("batch_size"):
        raise InputError(
            "teacher needs dataset=dict(type='PhotoFolder', data_root=...) and a batch_size; "
            "teacher=None turns it off."
        )
