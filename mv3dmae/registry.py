"""Children of mmengine's registries. Configs name these parts under the `mv3dmae` scope."""

from collections.abc import Mapping
from typing import Annotated, Any

from mmengine import registry as root
from mmengine.registry import DefaultScope, Registry

from mv3dmae.libraries import SCOPE, allow_package_bases, import_library, restore_find_loader

# A constructor's `int` is checked to be a whole number from 0, and these from 1 and from -1.
Count = Annotated[int, 1]
Limit = Annotated[int, -1]

allow_package_bases()
restore_find_loader()


class _OwnFirst(Registry):
    """Builds its own types by their plain names, whichever library's scope is the default."""

    def build(self, cfg: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(cfg, Mapping) and isinstance(name := cfg.get("type"), str):
            import_scopes(cfg)
            self.import_from_location()
            default = DefaultScope.get_current_instance()
            elsewhere = default is not None and default.scope_name != SCOPE
            if elsewhere and name in self.module_dict and not cfg.get("_scope_"):
                cfg = {**cfg, "_scope_": SCOPE}
        return super().build(cfg, *args, **kwargs)


def import_scopes(config: Any) -> None:
    """Make importable every library that a config names by a prefix or by `_scope_`."""
    if isinstance(config, Mapping):
        for key, name in config.items():
            if str(key).endswith("type") and isinstance(name, str) and "." in name:
                import_library(name.partition(".")[0])
        for key in ("_scope_", "default_scope"):
            if isinstance(config.get(key), str):
                import_library(config[key])
        config = list(config.values())
    for inner in config if isinstance(config, list | tuple) else ():
        import_scopes(inner)


def registry_in(scope: str | None, kind: Registry) -> Registry:
    """Return a library's registry of the same kind, or else mmengine's."""
    import_library(scope or SCOPE)
    return kind.root.children.get(scope or SCOPE, kind.root)


def type_of(config: Mapping[str, Any], kind: Registry, scope: str | None = None) -> Any:
    """Return the class that a user's config would build under the default `scope`, or None."""
    name = config.get("type")
    if not isinstance(name, str):
        return name
    import_scopes({"type": name})
    return registry_in(config.get("_scope_") or scope, kind).get(name)


def builds(config: Mapping[str, Any], base: type, kind: Registry, scope: str | None = None) -> bool:
    """Say whether a config builds a subclass of `base`."""
    built = type_of(config, kind, scope)
    return isinstance(built, type) and issubclass(built, base)


def _child(parent: Registry, package: str) -> Registry:
    return _OwnFirst(parent.name, parent=parent, scope=SCOPE, locations=[f"mv3dmae.{package}"])


MODELS = _child(root.MODELS, "models")
MODEL_WRAPPERS = _child(root.MODEL_WRAPPERS, "models")
WEIGHT_INITIALIZERS = _child(root.WEIGHT_INITIALIZERS, "models")
TASK_UTILS = _child(root.TASK_UTILS, "models")
DATASETS = _child(root.DATASETS, "datasets")
DATA_SAMPLERS = _child(root.DATA_SAMPLERS, "datasets")
TRANSFORMS = _child(root.TRANSFORMS, "datasets")
FUNCTIONS = _child(root.FUNCTIONS, "datasets")
METRICS = _child(root.METRICS, "evaluation")
EVALUATOR = _child(root.EVALUATOR, "evaluation")
HOOKS = _child(root.HOOKS, "engine")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "engine")
LOOPS = _child(root.LOOPS, "engine")
LOG_PROCESSORS = _child(root.LOG_PROCESSORS, "engine")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "engine")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "engine")
OPTIMIZERS = _child(root.OPTIMIZERS, "engine")
VISUALIZERS = _child(root.VISUALIZERS, "visualization")
VISBACKENDS = _child(root.VISBACKENDS, "visualization")
