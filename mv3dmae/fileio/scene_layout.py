"""Writing scenes in the layout that mmdet3d's indoor data sets read."""

import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .atomic import atomic_write

Info = dict[str, Any]
POINT_COLUMNS = 6
BLOCK_POINTS = 4096
POINT_BYTES = 4 * POINT_COLUMNS
# Names the test areas or rooms, one a line. mmdet3d passes over it.
HELD_OUT = "held_out.txt"


def room_names(given: Iterable[str]) -> list[str]:
    """Spell areas and rooms, such as `Area_6/office_2`, as their files are named."""
    names = (name.replace("\\", "/").strip().strip("/").replace("/", "_") for name in given)
    return sorted(set(names) - {""})


def read_held_out(record: Path) -> list[str]:
    return room_names(record.read_text(encoding="utf-8-sig").splitlines())


def is_named(room: str, names: Iterable[str]) -> bool:
    """Say whether a room such as `Area_5_office_1` is one of `names`, or in such an area."""
    return not {room, "_".join(room.split("_")[:2])}.isdisjoint(names)


def write_room(root: Path, name: str, points: np.ndarray, labels: np.ndarray) -> Info:
    """Write points (N, 6), moved to start at the origin, and labels (N,); return their record."""
    points = np.c_[points[:, :3] - points[:, :3].min(0), points[:, 3:]]
    _write_array(root / "semantic_mask" / f"{name}.bin", labels, np.int64)
    return _write_points(root, name, points) | {"pts_semantic_mask_path": f"{name}.bin"}


def write_room_draws(root: Path, area: str, infos: list[Info]) -> None:
    """Write the list from which mmdet3d's own S3DIS draws: each room once for every block of it."""
    files = [root / "points" / info["lidar_points"]["lidar_path"] for info in infos]
    blocks = [max(round(file.stat().st_size / POINT_BYTES / BLOCK_POINTS), 1) for file in files]
    with atomic_write(root / "seg_info" / f"{area}_resampled_scene_idxs.npy") as file:
        np.save(file, np.arange(len(infos), dtype=np.int32).repeat(blocks))


def write_boxed_scene(
    root: Path, name: str, points: np.ndarray, boxes: np.ndarray, labels: np.ndarray
) -> Info:
    """Write points (N, 6), and return their record with boxes (K, 7) and labels (K,)."""
    pairs = zip(boxes.tolist(), labels.astype(int).tolist(), strict=True)
    instances = [{"bbox_3d": box, "bbox_label_3d": label} for box, label in pairs]
    return _write_points(root, name, points) | {"instances": instances}


def write_infos(path: Path, infos: list[Info]) -> None:
    """Write the file that lists a set of scenes."""
    with atomic_write(path) as file:
        pickle.dump({"metainfo": {"info_version": "1.1"}, "data_list": infos}, file, protocol=4)


def _write_points(root: Path, name: str, points: np.ndarray) -> Info:
    _write_array(root / "points" / f"{name}.bin", points, np.float32)
    return {"lidar_points": {"num_pts_feats": POINT_COLUMNS, "lidar_path": f"{name}.bin"}}


def _write_array(path: Path, values: np.ndarray, dtype: type) -> None:
    with atomic_write(path) as file:
        file.write(np.ascontiguousarray(values, dtype).data)
