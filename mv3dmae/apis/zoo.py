"""Models by name or from a file, and the encoders inside them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mv3dmae.catalogue import named_models, shipped_configs
from mv3dmae.datasets.transforms.canonical import Pose
from mv3dmae.engine import load_config
from mv3dmae.engine.checkpoint import Checkpoint, find_checkpoint, read_checkpoint, to_plain
from mv3dmae.engine.hand_over import load_whole
from mv3dmae.engine.validation import validate_config, validate_foreign
from mv3dmae.errors import InputError, first_line, suggest
from mv3dmae.models import BaseTask
from mv3dmae.models.state import part_of
from mv3dmae.registry import MODELS, TRANSFORMS

# A named model, a frozen config, a checkpoint, a work directory, or what `open_checkpoint` gave.
Source = str | Path | Checkpoint
Step = dict[str, Any]


@contextmanager
def _building(source: object, part: str) -> Iterator[None]:
    """Name the source of a config that is mistaken, damaged or made by a later release."""
    try:
        yield
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{source}: its {part} cannot be built. {first_line(error)}") from error


class _SkipRandomFill(TorchFunctionMode):
    """Drawing weights that a checkpoint then replaces is most of the time that building takes."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.uniform_, nn.init.kaiming_uniform_):
            tensor = args[0] if args else kwargs["tensor"]
            if isinstance(tensor, nn.Parameter):
                return tensor
        return func(*args, **kwargs or {})


def list_models(pattern: str = "*", *, configs: bool = False) -> list[str]:
    """Name the models that need no checkpoint or, with `configs`, every shipped config."""
    return [n for n in (shipped_configs() if configs else named_models()) if fnmatch(n, pattern)]


def get_model(model: Source) -> BaseTask:
    """Return a named model or a checkpoint's, with its weights, in evaluation mode."""
    checkpoint = open_checkpoint(model)
    name = checkpoint["name"]
    with _building(name, "model"):
        validate_foreign(checkpoint["config"]["model"], MODELS, "model")
        with _SkipRandomFill():
            task = MODELS.build(checkpoint["config"]["model"])
        if not isinstance(task, BaseTask):
            raise TypeError(f"{type(task).__name__} is a part, not a task")
    load_whole(task, checkpoint, name)
    return task.eval()


def open_checkpoint(model: Source) -> Checkpoint:
    """Read a checkpoint, or make one of a named model or a config file; `name` says which."""
    if isinstance(model, dict):
        return model
    if Path(model).suffix == ".py":
        return frozen_checkpoint(Path(model).expanduser())
    if Path(model).expanduser().exists() or Path(model).suffix or len(Path(model).parts) > 1:
        path = find_checkpoint(model)
        return read_checkpoint(path) | {"name": str(path)}
    if str(model) not in named_models():
        hint = suggest(model, named_models())
        if str(model) in shipped_configs():
            hint = "Train that config, and name its work directory."
        raise InputError(f"{model}: neither a checkpoint nor a named model. {hint}")
    return frozen_checkpoint(shipped_configs()[str(model)]) | {"name": str(model)}


def frozen_checkpoint(source: str | Path, overrides: dict[str, Any] | None = None) -> Checkpoint:
    """Make a checkpoint of an `Embedder` config that needs only its 2D weights."""
    config = to_plain(load_config(source, overrides).to_dict())
    with _building(source, "model"), torch.random.fork_rng(devices=[]):
        validate_config(config)
        model = config["model"]
        if model["type"] != "Embedder" or config.get("load_from") or not model.get("pretrained"):
            raise InputError(
                "Only an Embedder with `pretrained` and no `load_from` needs no checkpoint; "
                "train that config, and name the checkpoint instead."
            )
        torch.default_generator.manual_seed(0)  # So that any new layers are the same every time.
        task = MODELS.build(model)
    task.init_weights()
    checkpoint = {"state_dict": task.state_dict(), "config": config, "name": str(source)}
    up_axis = tested_dataset(checkpoint).get("up_axis") or "z"
    return checkpoint | {"classes": [], "up_axis": up_axis, "meta": {}}


def tested_dataset(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return the config of the data set whose pipeline prepares the model's inputs."""
    loaders = (checkpoint["config"].get(f"{stage}_dataloader") for stage in ("test", "val"))
    return next((loader.get("dataset", {}) for loader in loaders if loader), {})


def build_pipeline(checkpoint: Checkpoint) -> list[Any]:
    """Build the transforms that the model's shapes went through in its tests."""
    with _building(checkpoint["name"], "pipeline"):
        steps = tested_dataset(checkpoint).get("pipeline", [])
        for step in steps:
            validate_foreign(step, TRANSFORMS, "pipeline")
        return [TRANSFORMS.build(step) for step in steps]


def with_pipeline(model: dict[str, Any], steps: Sequence[Step]) -> dict[str, Any]:
    """Make the config of a checkpoint that no run wrote."""
    return {"model": model, "test_dataloader": {"dataset": {"pipeline": list(steps)}}}


def as_embedder(source: Source, pose: Pose | None, readout: str | None = None) -> Checkpoint:
    """Take a model's tokenizer and trunk, to give one feature for a shape.

    Args:
        source: A model of any object task with a ViT trunk.
        pose: What is known of the shapes' poses. None keeps the model's own pipeline, and its
            own feature if it has one.
        readout: A `ViewReadout` mode; by default the one that suits `pose`.
    """
    checkpoint = open_checkpoint(source)
    task, name = get_model(checkpoint), checkpoint["name"]
    tokenizer = getattr(task, "tokenizer", None)
    needs_category = getattr(tokenizer, "num_categories", 0)
    if tokenizer is None or task.takes_scenes or needs_category:
        raise InputError(f"{name}: this {type(task).__name__} gives no feature for a whole shape.")
    build_pipeline(checkpoint)
    config = checkpoint["config"]["model"]
    steps = copy.deepcopy(tested_dataset(checkpoint).get("pipeline", []))
    parts = {part: config[part] for part in ("tokenizer", "backbone")}
    mode = {"mode": readout or {"any": "mean", "upright": "rings"}.get(str(pose), "concat")}
    neck = config["neck"]
    if pose is None and hasattr(task, "embed"):
        parts["neck"] = neck
    elif neck["type"] == "PatchReadout" or Path(name).suffix == ".py":  # Made for frozen use.
        parts["neck"] = neck | mode if hasattr(task.neck, "mode") else neck
    state = {k: v for k, v in checkpoint["state_dict"].items() if part_of(k) in parts}
    parts.setdefault("neck", {"type": "ViewReadout"} | mode)
    if pose is not None:
        if getattr(tokenizer, "in_channels", 3) != 3:
            raise InputError(f"{name}: needs normals, so only `embed` and `predict` can use it.")
        sized = [step for step in steps if "num_points" in step]
        size = {"num_points": sized[0]["num_points"]} if sized else {}
        posed: Step = next((step for step in steps if step["type"] == "Canonicalize"), {})
        steps = [step for step in steps if step["type"] not in ("SamplePoints", "Canonicalize")]
        takes_grids = hasattr(tokenizer, "cell_size") and not any(
            step["type"] == "Voxelize" for step in steps
        )
        if takes_grids:  # Its own grids came from elsewhere, but here all are made alike.
            steps, size = [{"type": "Voxelize", "size": tokenizer.grid_size}], {"num_points": 8192}
        steps = [{**posed, "type": "Canonicalize", "pose": pose, **size}, *steps]
    changed = {"state_dict": state, "config": with_pipeline({"type": "Embedder", **parts}, steps)}
    return {key: value for key, value in checkpoint.items() if key != "training"} | changed
