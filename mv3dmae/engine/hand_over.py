"""Loading a checkpoint's weights into a model, which may be for another task."""

from collections.abc import Sequence

from mmengine.logging import print_log

from mv3dmae.errors import InputError
from mv3dmae.models import BaseTask
from mv3dmae.models.state import load_exactly, part_of

from .checkpoint import Checkpoint


def start_from(
    model: BaseTask, checkpoint: Checkpoint, source: object, classes: Sequence[str]
) -> None:
    """Begin training from the parts that the checkpoint shares with the model.

    The other parts take 2D weights or stay new. So does the head, if the classes differ.
    """
    own, theirs = _parts(model.state_dict()), _parts(checkpoint["state_dict"])
    _require(own & set(model.inherited_parts), checkpoint, source)
    shared = own & theirs
    if checkpoint["config"].get("model", {}).get("type") != type(model).__name__:
        shared -= {"neck", "head"}  # These serve one task only.
    if "head" in shared and checkpoint["classes"] != list(classes):
        shared.remove("head")
        print_log(
            f"The head is reset: {source} has {len(checkpoint['classes'])} classes, and the data "
            f"has a different set of {len(classes)}.",
            "current",
        )
    _load_parts(model, checkpoint, shared, source)
    model.init_weights(skip_parts=shared)
    print_log(
        f"Took {', '.join(sorted(shared))} from {source}. "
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
