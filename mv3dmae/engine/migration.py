"""Bringing checkpoints of earlier formats up to the current one."""

from typing import Any

import torch


def from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Format 1 trained all nine weights of a depth renderer's kernel; format 2 trains its width.

    The stored kernel stays as it is, so the model draws the same views.
    """
    state = dict(checkpoint["state_dict"])
    for key in [key for key in state if key.endswith("renderer.smoothing")]:
        state[f"{key}_width"] = torch.zeros(())
    migrated = {**checkpoint, "state_dict": state, "format_version": 2}
    if optimizer := checkpoint.get("training", {}).get("optimizer"):
        # The width takes the kernel's place in the optimiser, which starts its moments afresh.
        moments = {
            index: entry
            for index, entry in optimizer["state"].items()
            if not any(torch.is_tensor(value) and value.shape == (3, 3) for value in entry.values())
        }
        optimizer = {**optimizer, "state": moments}
        migrated["training"] = {**checkpoint["training"], "optimizer": optimizer}
    return migrated
