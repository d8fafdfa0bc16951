"""Bringing checkpoints of earlier formats up to the current one."""

from typing import Any

import torch


def from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return the same model in format 2, which gives the same answers and can be resumed."""
    config = dict(checkpoint["config"])
    if teacher := config.pop("teacher", None):
        config["model"] = config["model"] | {"teacher": {"type": "TeacherLoss", **teacher}}
    changes = {"config": config, "inputs": _inputs_of(config), "format_version": 2}
    return _with_kernel_width(checkpoint) | changes


def _inputs_of(config: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the pipeline in a data loader's config, and did not measure its data."""
    loader = config.get("test_dataloader") or config.get("val_dataloader") or {}
    dataset = loader.get("dataset", {})
    spec = {"mesh_points": dataset["mesh_points"]} if "mesh_points" in dataset else {}
    if dataset.get("type") == "PartFolder":
        spec["mesh_points"] = None
    return {"spec": spec, "pipeline": dataset.get("pipeline", [])}


def _with_kernel_width(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Format 1 trained all nine weights of a depth renderer's kernel; format 2 trains its width."""
    state = dict(checkpoint["state_dict"])
    for key in [key for key in state if key.endswith("renderer.smoothing")]:
        state[f"{key}_width"] = torch.zeros(())
    migrated = {**checkpoint, "state_dict": state}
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
