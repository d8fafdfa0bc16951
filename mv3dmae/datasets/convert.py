"""Converting the published S3DIS and SUN RGB-D files to mmdet3d's layout."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from mv3dmae.errors import InputError, check_choice, first_line
from mv3dmae.fileio import scene_layout as layout
from mv3dmae.fileio.atomic import atomic_write
from mv3dmae.fileio.folders import shape_files, subfolders

S3DIS_CLASSES = (
    *("ceiling", "floor", "wall", "beam", "column", "window", "door"),
    *("table", "chair", "sofa", "bookcase", "board", "clutter"),
)
SUNRGBD_CLASS_COUNT = 10
CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
# With less input than this, starting worker processes costs more than it saves.
MIN_PARALLEL_BYTES = 500 * 2**20


def convert_s3dis(raw: Path, out: Path, test: Sequence[str] = ("Area_5",)) -> list[str]:
    """Convert `Area_N/ROOM/Annotations/CLASS_K.txt`, and return lines that report what was done.

    Args:
        raw: The folder of the areas.
        out: Where to write.
        test: Areas such as `Area_5`, or rooms such as `Area_6/office_2`, to hold out.
    """
    rooms = {
        f"{area}_{room}": folder / "Annotations"
        for area, parent in (subfolders(raw) if raw.is_dir() else {}).items()
        if re.fullmatch(r"Area_\d+", area)
        for room, folder in subfolders(parent).items()
    }
    if not rooms:
        raise InputError(f"{raw}: expected Area_N/ROOM/Annotations/CLASS_K.txt.")
    areas = sorted({folder.parents[1].name for folder in rooms.values()})
    held_out = layout.room_names(test)
    for name in held_out:
        check_choice("--test area or room", name, [*areas, *rooms])
    record = out / layout.HELD_OUT
    if record.exists() and layout.read_held_out(record) != held_out:
        raise InputError(f"{record} holds out other rooms, which runs rely on; use another folder.")
    _refuse_foreign(out, "s3dis", record)
    with atomic_write(record) as file:
        file.write("".join(f"{name}\n" for name in held_out).encode())

    size = sum(path.stat().st_size for folder in rooms.values() for path in folder.glob("*"))
    done = dict(zip(rooms, _run(_convert_room, out, rooms, size), strict=True))
    for area in areas:
        infos = [info for room, (info, _) in done.items() if layout.is_named(room, [area])]
        layout.write_infos(out / f"s3dis_infos_{area}.pkl", infos)
        layout.write_room_draws(out, area, infos)
    tested = sum(layout.is_named(room, held_out) for room in rooms)
    notes = [note for _, room_notes in done.values() for note in room_notes]
    return [*notes, f"{len(rooms)} rooms written to {out}, {tested} of them held out."]


def convert_sunrgbd(raw: Path, out: Path) -> list[str]:
    """Convert VoteNet's `*_{train,val}/ID_{pc.npz,bbox.npy}`, and return lines that report it."""
    record, lines = out / ".converted", []
    folders = {split: sorted(raw.glob(f"*_{split}")) for split in ("train", "val")}
    scans = {split: sorted(raw.glob(f"*_{split}/[!.]*_pc.npz")) for split in folders}
    for split, found in folders.items():
        if len(found) != 1 or not scans[split]:
            raise InputError(
                f"{raw}: expected one folder like sunrgbd_pc_bbox_votes_50k_v1_{split} with "
                f"ID_pc.npz and ID_bbox.npy; found {[folder.name for folder in found]}."
            )
    if both := {path.name for path in scans["train"]} & {path.name for path in scans["val"]}:
        raise InputError(f"{raw}: {min(both)} is in both the training and the validation folder.")
    _refuse_foreign(out, "sunrgbd", record)
    with atomic_write(record):
        pass
    for split, paths in scans.items():
        named = {path.name.removesuffix("_pc.npz"): path for path in paths}
        infos = list(_run(_convert_scan, out, named, sum(path.stat().st_size for path in paths)))
        layout.write_infos(out / f"sunrgbd_infos_{split}.pkl", infos)
        boxes = sum(len(info["instances"]) for info in infos)
        lines.append(f"{split}: {len(infos)} scenes with {boxes} boxes written to {out}.")
    return lines


def _refuse_foreign(out: Path, dataset: str, record: Path) -> None:
    if not record.exists() and any(out.glob(f"{dataset}_infos_*.pkl")):
        raise InputError(f"{out} is already prepared, and can be read as it is.")


def _run(
    convert: Callable[..., Any], out: Path, sources: dict[str, Path], size: int
) -> Iterator[Any]:
    pool = Parallel(-1 if size >= MIN_PARALLEL_BYTES else 1, return_as="generator")
    jobs = (delayed(convert)(out, name, path) for name, path in sources.items())
    yield from tqdm(pool(jobs), "Converting", len(sources), unit=" scenes")


def _convert_room(out: Path, name: str, folder: Path) -> tuple[layout.Info, list[str]]:
    tables, labels, notes = [], [], []
    for path in shape_files(folder, [".txt"]) if folder.is_dir() else ():
        kind = path.stem.split("_")[0].lower()
        if kind not in (*S3DIS_CLASSES, "stairs"):
            check_choice(f"class in {path}:", kind, S3DIS_CLASSES)
        table, repairs = _read_annotation(path)
        tables.append(table)
        # The benchmark counts its few stairs as clutter.
        labels.append(np.full(len(table), S3DIS_CLASSES.index(kind.replace("stairs", "clutter"))))
        notes += repairs
    if not tables:
        raise InputError(f"{folder}: no CLASS_K.txt files.")
    return layout.write_room(out, name, np.concatenate(tables), np.concatenate(labels)), notes


def _read_annotation(path: Path) -> tuple[np.ndarray, list[str]]:
    """Return (N, 6) points and colours, and a note on each line that had to be repaired."""
    data, notes = path.read_bytes().removeprefix(b"\xef\xbb\xbf"), []
    # Deleting bytes is many times faster than searching for them.
    if data.translate(None, b"0123456789.- \r\n\t"):
        lines = data.split(b"\n")
        for number, line in enumerate(lines):
            if CONTROL_BYTE.search(line):
                lines[number] = _repair(line)
                notes.append(f"Repaired {path}, line {number + 1}: {line!r} to {lines[number]!r}.")
        data = b"\n".join(lines)
    if not data.strip():
        raise InputError(f"{path}: the file is empty.")
    try:
        table = np.loadtxt(io.BytesIO(data), ndmin=2)
    except ValueError as error:
        raise InputError(f"{path}: {first_line(error)}.") from error
    if table.shape[1] != layout.POINT_COLUMNS or not np.isfinite(table).all():
        raise InputError(f"{path}: expected rows of finite x y z r g b.")
    return table, notes


def _repair(line: bytes) -> bytes:
    """Take a control byte for the space that a short row lacks, or else drop it."""
    spaced = CONTROL_BYTE.sub(b" ", line)
    return spaced if len(spaced.split()) == layout.POINT_COLUMNS else CONTROL_BYTE.sub(b"", line)


def _convert_scan(out: Path, name: str, path: Path) -> layout.Info:
    box_path = path.with_name(f"{name}_bbox.npy")
    try:
        with np.load(path) as archive:
            points = archive["pc"]
        table = np.load(box_path)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} or its boxes cannot be read ({first_line(error)}).") from error
    if (
        points.shape[1:] != (layout.POINT_COLUMNS,)
        or not len(points)
        or not np.isfinite(points).all()
    ):
        raise InputError(f"{path}: expected finite points (N, 6), found {points.shape}.")
    table = table if table.size else np.zeros((0, 8))
    known = table.shape[1:] == (8,) and np.isin(table[:, 7], range(SUNRGBD_CLASS_COUNT)).all()
    if not known or not np.isfinite(table).all():
        raise InputError(f"{box_path}: expected rows of centre, half size, heading and class 0-9.")
    # The files hold half sizes and a clockwise heading.
    return layout.write_boxed_scene(
        out, name, points, table[:, :7] * (1, 1, 1, 2, 2, 2, -1), table[:, 7]
    )
