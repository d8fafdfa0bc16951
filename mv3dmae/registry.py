"""Children of mmengine's registries. Configs name these parts under the `mv3dmae` scope."""

from mmengine import registry as root
from mmengine.registry import Registry


def _child(parent: Registry, package: str) -> Registry:
    return Registry(parent.name, parent=parent, scope="mv3dmae", locations=[f"mv3dmae.{package}"])


MODELS = _child(root.MODELS, "models")
DATASETS = _child(root.DATASETS, "datasets")
TRANSFORMS = _child(root.TRANSFORMS, "datasets")
METRICS = _child(root.METRICS, "evaluation")
HOOKS = _child(root.HOOKS, "engine")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "engine")
LOOPS = _child(root.LOOPS, "engine")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "engine")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "engine")
OPTIMIZERS = _child(root.OPTIMIZERS, "engine")
VISUALIZERS = _child(root.VISUALIZERS, "visualization")
VISBACKENDS = _child(root.VISBACKENDS, "visualization")
