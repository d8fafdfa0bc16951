"""The state of hooks and of the message hub, in forms that load without running code."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import numpy as np
import torch
from mmengine.logging import HistoryBuffer, MessageHub

from mv3dmae.errors import TrainingError

ARRAY = "__numpy__"
# These describe the process that wrote them, and the next one writes its own.
NOT_RESUMED = ("cfg", "experiment_name", "mmengine_version", "dataset_meta", "seed")


def to_storable(value: Any, name: str = "checkpoint") -> Any:
    """Copy nested containers with their tensors on the CPU, and arrays as marked tensors."""
    if isinstance(value, Mapping):
        stored = {key: to_storable(item, f"{name}.{key}") for key, item in value.items()}
        # A scheduler counts its milestones in one.
        return Counter(stored) if isinstance(value, Counter) else stored
    if type(value) in (list, tuple, set):
        return type(value)(to_storable(item, name) for item in value)
    if isinstance(value, torch.Tensor):
        return value.detach().cpu()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {ARRAY: torch.from_numpy(value.copy())}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PurePath):
        return str(value)
    if value is None or type(value) in (bool, int, float, str, bytes, torch.dtype, torch.Size):
        return value
    raise TrainingError(
        f"{name} holds a {type(value).__name__}, and a checkpoint holds only tensors, arrays and "
        "plain data, so that opening it runs no code."
    )


def from_storable(value: Any) -> Any:
    """Turn marked tensors back into arrays."""
    if type(value) is dict:
        if ARRAY in value:
            return value[ARRAY].numpy()
        return {key: from_storable(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(from_storable(item) for item in value)
    return value


def hub_state(hub: MessageHub) -> dict[str, Any]:
    """Return the logged scalars and the runtime information that are marked to be resumed."""
    resumed = {key for key, kept in hub._resumed_keys.items() if kept} - set(NOT_RESUMED)
    info = {}
    for key in resumed & hub.runtime_info.keys():
        with suppress(TrainingError):  # Libraries also park live objects there.
            info[key] = to_storable(hub.runtime_info[key])
    scalars = {key: buffer.data for key, buffer in hub.log_scalars.items() if key in resumed}
    return {"scalars": scalars, "info": info}


def restore_hub(hub: MessageHub, state: dict[str, Any]) -> None:
    hub.load_state_dict(
        {
            "log_scalars": {key: HistoryBuffer(*data) for key, data in state["scalars"].items()},
            "runtime_info": state["info"],
            "resumed_keys": dict.fromkeys([*state["scalars"], *state["info"]], True),
        }
    )
