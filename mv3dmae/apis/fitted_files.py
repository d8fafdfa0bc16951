"""Writing a fitted model, which may replace only another."""

from dataclasses import replace
from pathlib import Path

from mv3dmae.engine import ModelBundle
from mv3dmae.engine.checkpoint import read_checkpoint
from mv3dmae.engine.environment import versions
from mv3dmae.errors import InputError


def check_target(out: Path) -> None:
    """Fail before the work, if its result could not be saved as `out`."""
    if out.exists():
        try:
            replaceable = "fitted_from" in read_checkpoint(out)["meta"]
        except InputError:
            replaceable = False
        if not replaceable:
            raise InputError(f"{out} exists and is not a fitted model; choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)


def save_fitted(model: ModelBundle, out: Path) -> None:
    replace(model, meta=model.meta | {"fitted_from": model.name, "versions": versions()}).save(out)
