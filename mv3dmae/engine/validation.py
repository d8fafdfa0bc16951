"""Catch a mistyped key, type name or number before anything is built."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import mmengine.runner
import torch
from mmengine.registry import Registry
from mmengine.utils import import_modules_from_strings
from mmengine.utils.dl_utils import set_multi_processing

from mv3dmae import registry
from mv3dmae.errors import InputError, UnknownTypeError, check_choice, suggest
from mv3dmae.libraries import SCOPE
from mv3dmae.models import BaseTask
from mv3dmae.models.tasks.encoder_task import EncoderTask

from .agreement_probe import AgreementProbe
from .config import RUNNER_KEYS
from .environment import LAUNCHER_VARIABLES, init_distributed
from .optim import LayerDecayConstructor
from .signatures import check_names, check_number, parameters_of
from .svm_probe import SVMProbe
from .voting_probe import VotingProbe


class Built(NamedTuple):
    """What the dictionaries under a key build.

    Attributes:
        source: A registry, or the one class or function that gets their keys.
        default: The type, if they name none.
        taken: Keys that mmengine takes out first.
        by_name: The key holds a dictionary of such dictionaries.
    """

    source: Any = None
    default: str | None = None
    taken: tuple[str, ...] = ()
    by_name: bool = False


LOADER = Built(
    torch.utils.data.DataLoader, taken=("num_batch_per_epoch", "disable_subprocess_warning")
)
HOOK = Built(registry.HOOKS, taken=("priority",))
SECTIONS = {
    **dict.fromkeys(("model", "data_preprocessor"), Built(registry.MODELS)),
    **dict.fromkeys(("train_dataloader", "val_dataloader", "test_dataloader"), LOADER),
    **dict.fromkeys(("dataset", "datasets"), Built(registry.DATASETS)),
    **dict.fromkeys(("pipeline", "augment"), Built(registry.TRANSFORMS)),
    **dict.fromkeys(("sampler", "batch_sampler"), Built(registry.DATA_SAMPLERS)),
    **dict.fromkeys(("collate_fn", "worker_init_fn"), Built(registry.FUNCTIONS)),
    "train_cfg": Built(registry.LOOPS, "TrainLoop", ("by_epoch",)),
    "val_cfg": Built(registry.LOOPS, "ValLoop"),
    "test_cfg": Built(registry.LOOPS, "TestLoop"),
    "linear_svm": Built(SVMProbe),
    "voting": Built(VotingProbe),
    "teacher_agreement": Built(AgreementProbe),
    **dict.fromkeys(("val_evaluator", "test_evaluator"), Built(registry.METRICS)),
    "optim_wrapper": Built(
        registry.OPTIM_WRAPPERS, "OptimWrapper", ("constructor", "paramwise_cfg")
    ),
    "optimizer": Built(registry.OPTIMIZERS),
    "clip_grad": Built(torch.nn.utils.clip_grad_norm_, taken=("type", "clip_value")),
    "param_scheduler": Built(registry.PARAM_SCHEDULERS, taken=("convert_to_iter_based",)),
    "custom_hooks": HOOK,
    "custom_imports": Built(import_modules_from_strings),
    "descriptors": Built(registry.MODELS, by_name=True),
    "timm_args": Built(),
    "init_cfg": Built(registry.WEIGHT_INITIALIZERS, taken=("override",)),
    "mp_cfg": Built(set_multi_processing),
    "dist_cfg": Built(init_distributed),
    "randomness": Built(mmengine.runner.Runner.set_randomness),
    "visualizer": Built(registry.VISUALIZERS, "Visualizer"),
    "vis_backends": Built(registry.VISBACKENDS),
    "log_processor": Built(registry.LOG_PROCESSORS, "LogProcessor"),
}
# mmengine reads these as plain dictionaries, so only a near miss of one of its keys is an error.
READ_BY_KEY = {
    "env_cfg": ("cudnn_benchmark", "mp_cfg", "dist_cfg", "resource_limit"),
    "auto_scale_lr": ("enable", "base_batch_size"),
    "paramwise_cfg": (*LayerDecayConstructor.OPTIONS, "custom_keys"),
}


def validate_config(config: Mapping[str, Any]) -> None:
    """Raise an `InputError` that suggests the nearest name for the first unknown one."""
    scope = config.get("default_scope") or SCOPE
    check_names(config, RUNNER_KEYS, "", closed=False)
    if not config.get("model"):
        raise InputError("The config has no model.")
    check_choice("launcher", config.get("launcher", "none"), ("none", *LAUNCHER_VARIABLES))
    if config.get("runner_type", "Runner") != "Runner" or config.get("strategy"):
        raise InputError(
            "runner_type and strategy choose another runner. Build that one from Python; "
            "this package's parts work in it."
        )
    _check_teacher(config["model"], scope)
    _check_inside({key: config[key] for key in config.keys() & RUNNER_KEYS}, "", scope)
    hooks = config.get("default_hooks") or {}
    for name, hook in hooks.items():
        if hook and "type" not in hook:
            raise InputError(
                f"default_hooks.{name} has no type. {suggest(name, hooks.keys() - {name})}"
            )
        _check(hook, f"default_hooks.{name}.", HOOK, scope)
    if name := (config.get("optim_wrapper") or {}).get("constructor"):
        _resolve({"type": name}, registry.OPTIM_WRAPPER_CONSTRUCTORS, "optim_wrapper.", scope)


def validate_foreign(config: Any, where: Registry, name: str) -> None:
    """Check that a config from someone else's file names only types registered in `where`.

    mmengine would import any dotted name or scope, and its own models include some that load files.
    """
    if not isinstance(config, Mapping):
        raise InputError(f"{name} is not a config.")
    _require_registered(config, where, name)
    _check(config, f"{name}.", Built(where), SCOPE)


def _require_registered(node: Any, where: Registry, path: str) -> None:
    if isinstance(node, Mapping):
        where.import_from_location()
        name = str(node.get("type")).removeprefix(f"{SCOPE}.")
        if node.get("_scope_") not in (None, SCOPE):
            raise InputError(
                f"{path} is from another library, which a stored model may not import."
            )
        if "type" in node and name not in where.module_dict:
            raise UnknownTypeError(
                f"Unknown type '{name}' at {path}. {suggest(name, where.module_dict)}"
            )
    is_list = isinstance(node, list | tuple)
    for key, value in (
        enumerate(node) if is_list else node.items() if isinstance(node, Mapping) else ()
    ):
        _require_registered(value, where, f"{path}.{key}")


def _check(node: Any, path: str, built: Built, scope: str) -> None:
    if isinstance(node, list | tuple):
        for i, item in enumerate(node):
            _check(item, f"{path}{i}.", built, scope)
    if not isinstance(node, Mapping) or built.source is None:
        return
    if built.by_name:
        for name, item in node.items():
            _check(item, f"{path}{name}.", Built(built.source), scope)
        return
    factory, taken = built.source, ["_scope_", *built.taken]
    scope = node.get("_scope_") or scope
    if isinstance(factory, Registry):
        if factory in (registry.METRICS, registry.PARAM_SCHEDULERS) and _is_collection(node):
            return
        factory = _resolve({"type": built.default, **node}, factory, path, scope)
        taken.append("type")
    parameters, takes_any = parameters_of(factory)
    check_names(node, [*parameters, *taken], path, closed=not takes_any)
    ours = factory.__module__.startswith(f"{SCOPE}.")
    for key in node.keys() & parameters.keys():
        check_number(node[key], parameters[key], f"{path}{key}", ours=ours)
    if built.source is not registry.MODELS:
        _check_inside(node, path, scope)
    elif ours:  # Another library's model may build what it holds in any way.
        for key, value in node.items():
            _check(value, f"{path}{key}.", SECTIONS.get(key, built), SCOPE)


def _check_inside(node: Mapping[str, Any], path: str, scope: str) -> None:
    for key, value in node.items():
        if key in SECTIONS:
            _check(value, f"{path}{key}.", SECTIONS[key], scope)
        elif key in READ_BY_KEY and value:
            check_names(value, READ_BY_KEY[key], f"{path}{key}.", closed=False)
            _check_inside(value, f"{path}{key}.", scope)


def _is_collection(node: Mapping[str, Any]) -> bool:
    """Recognise an evaluator's `metrics`, and schedulers by the name of their optimiser."""
    by_name = "type" not in node and all(isinstance(v, Mapping | list) for v in node.values())
    return "metrics" in node or by_name


def _resolve(node: Mapping[str, Any], where: Registry, path: str, scope: str) -> Any:
    if not node["type"]:
        keys = ", ".join(str(key) for key in node if key != "type")
        raise InputError(f"{path[:-1]} needs a 'type'; it has {keys}.")
    if (factory := registry.type_of(node, where, scope)) is not None:
        return factory
    prefix, dot, _ = str(node["type"]).rpartition(".")
    level = registry.registry_in(prefix or scope, where)
    names = [prefix + dot + name for name in {*level.module_dict, *where.root.module_dict}]
    raise UnknownTypeError(
        f"Unknown type '{node['type']}' at {path[:-1]}. {suggest(node['type'], names)}"
    )


def _check_teacher(model: Any, scope: str) -> None:
    if not isinstance(model, Mapping) or not (teacher := model.get("teacher")):
        return
    if not registry.builds(model, BaseTask, registry.MODELS, scope):
        return
    if not registry.builds(model, EncoderTask, registry.MODELS, scope):
        raise InputError("The teacher needs a task with a ViT trunk.")
    if not (isinstance(teacher.get("dataset"), Mapping) and teacher.get("batch_size")):
        raise InputError(
            "teacher needs dataset=dict(type='PhotoFolder', data_root=...) and a batch_size; "
            "teacher=None turns it off."
        )
