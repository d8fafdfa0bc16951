"""Loading a checkpoint's weights into a model, which may be for another task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmengine.logging import print_log

from mv3dmae.errors import InputError
from mv3dmae.models import BaseTask
from mv3dmae.models.state import load_exactly, part_of

from .checkpoint import STOPPED_EARLY, Checkpoint, find_checkpoint, last_checkpoint, read_checkpoint
from .compare import TRAINING_ONLY, differences
from .config import accumulation


def read_earlier_stage(location: str) -> tuple[Path, Checkpoint]:
    """Open `load_from`. A work directory must hold a finished run."""
    try:
        path = find_checkpoint(location)
    except InputError as error:
        raise InputError(
            f"load_from {error} Run the stage before this one first, name its checkpoint "
            "(for training, with --load-from), or name 'none' to start from the 2D weights."
        ) from error
    if last := last_checkpoint(Path(location).expanduser()):
        done, planned, unit = _progress(read_checkpoint(last))
        if done < planned and not last.with_name(STOPPED_EARLY).exists():
            raise InputError(
                f"The run in {location} has finished {done} of {planned} {unit}. Resume it, or "
                f"name {path} to take it as it is."
            )
    return path, read_checkpoint(path)


def _progress(checkpoint: Checkpoint) -> tuple[int, int, str]:
    config, meta = checkpoint["config"], checkpoint["meta"]
    if "max_epochs" in config["train_cfg"]:
        return meta["epoch"], config["train_cfg"]["max_epochs"], "epochs"
    return meta["iter"] * accumulation(config), config["train_cfg"]["max_iters"], "iterations"


def check_same_model(
    model: BaseTask, config: dict[str, Any], checkpoint: Checkpoint, source: object
) -> None:
    """Refuse to test weights that this model's settings would put to another use."""
    _require(_parts(model.state_dict()) & set(model.inherited_parts), checkpoint, source)
    saved = checkpoint["config"].get("model", {})
    if not _same_task(model, checkpoint):
        saved, config = (
            {part: c.get(part) for part in model.inherited_parts} for c in (saved, config)
        )
    _refuse_changes(differences(saved, config, "model", TRAINING_ONLY), source)


def check_stages_match(
    model: BaseTask, config: dict[str, Any], checkpoint: Checkpoint, source: object
) -> None:
    """Refuse to train on from weights that this model's settings would put to another use."""
    saved = checkpoint["config"].get("model", {})
    # Position tables are resized, so a trunk may go on at another resolution.
    ignored = (*TRAINING_ONLY, "image_size")
    taken = _parts(model.state_dict()) & _parts(checkpoint["state_dict"]) - {"neck", "head"}
    changes = [
        change
        for part in sorted(taken & saved.keys() & config.keys())
        for change in differences(saved[part], config[part], f"model.{part}", ignored)
    ]
    if "shape_encoder" in taken:  # Mv-Swin knows only the views that it was trained on.
        before, now = (task.get("tokenizer", task).get("renderer") for task in (saved, config))
        changes += differences(before, now, "renderer", TRAINING_ONLY)
    if "backbone" in taken and "pretrained" in saved and config.get("pretrained"):
        weights = saved["pretrained"], config["pretrained"]
        changes += differences(*weights, "model.pretrained")
    _refuse_changes(changes, source)


def _same_task(model: BaseTask, checkpoint: Checkpoint) -> bool:
    return (
        checkpoint["config"].get("model", {}).get("type", "").rpartition(".")[2]
        == type(model).__name__
    )


def _refuse_changes(changes: list[str], source: object) -> None:
    if changes:
        raise InputError(
            f"{source} was trained with {', '.join(changes)}. Give the same --cfg-options or the "
            "config.py beside its log, or set allow_model_changes=True."
        )


def start_from(
    model: BaseTask, checkpoint: Checkpoint, source: object, classes: Sequence[str]
) -> None:
    """Begin training from the parts that the checkpoint shares with the model.

    The other parts take 2D weights or stay new. So does a head of other classes or layers.
    """
    own, theirs = _parts(model.state_dict()), _parts(checkpoint["state_dict"])
    _require(own & set(model.inherited_parts), checkpoint, source)
    shared = own & theirs
    if not _same_task(model, checkpoint):
        shared -= {"neck", "head"}  # These serve one task only.
    if "head" in shared and checkpoint["classes"] != list(classes):
        shared.remove("head")
        print_log(
            f"The head is reset: {source} has {len(checkpoint['classes'])} classes, and the data "
            f"has a different set of {len(classes)}.",
            "current",
        )
    states = model.state_dict(), checkpoint["state_dict"]
    own_head, their_head = ({key for key in state if part_of(key) == "head"} for state in states)
    if "head" in shared and own_head != their_head:
        shared.remove("head")
        print_log(f"The head is reset: that of {source} has other layers.", "current")
    _load_parts(model, checkpoint, shared, source)
    model.init_weights(skip_parts=shared)
    epoch = checkpoint["meta"].get("epoch")
    print_log(
        f"Took {', '.join(sorted(shared))} from {source}{f' (epoch {epoch})' if epoch else ''}. "
        f"Not from there: {', '.join(sorted(own - shared)) or 'nothing'}.",
        "current",
    )


def load_whole(model: BaseTask, checkpoint: Checkpoint, source: object) -> None:
    """Load every weight of the model. Parts that only the checkpoint has are passed over."""
    own = _parts(model.state_dict())
    _require(own, checkpoint, source)
    _load_parts(model, checkpoint, own, source)


def _parts(state: dict[str, object]) -> set[str]:
    return {part_of(key) for key in state}


def _require(parts: set[str], checkpoint: Checkpoint, source: object) -> None:
    theirs = _parts(checkpoint["state_dict"])
    if absent := parts - theirs:
        raise InputError(
            f"{source} has no {', '.join(sorted(absent))}; it holds {', '.join(sorted(theirs))}. "
            "Is it from another stage?"
        )


def _load_parts(model: BaseTask, checkpoint: Checkpoint, parts: set[str], source: object) -> None:
    wanted, given = (
        {key: value for key, value in state.items() if part_of(key) in parts}
        for state in (model.state_dict(), checkpoint["state_dict"])
    )
    load_exactly(model, wanted, given, source)
