"""How well `fit --task parts` and `--task rooms` label files that they have not seen.

The data root holds `mesh_parts/CLASS/{train,test}/NAME.{ply,labels}`, and `shapenetpart` and
`s3dis` as published.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import trimesh
from scipy.spatial.transform import Rotation
from scipy.stats import sem

from mv3dmae.apis import Inferencer, fit_points
from mv3dmae.engine.environment import reuse_freed_memory
from mv3dmae.fileio.ply import CHANNELS, write_ply_columns

CAR = "02958343"
TEST_ROOMS = [f"office_{number}" for number in range(2, 8)]
# Rooms along a side, and points.
WIDE_SCANS = ((2, 5_000_000), (4, 20_000_000))
FEW_ROOMS = ["office_11", "office_12", "office_13"]


def fitted(args: argparse.Namespace, folder: Path, task: str, **options: object) -> Inferencer:
    start, out = time.perf_counter(), folder.with_suffix(".pth")
    report = fit_points(folder, out, task, precision=args.precision, **options)  # type: ignore[arg-type]
    print(f"{folder.name}: held out {report.accuracy:.1f}, in {time.perf_counter() - start:.0f} s")
    return Inferencer(out, precision=args.precision)


def names_given(model: Inferencer, shape: object) -> np.ndarray:
    labels = model(shape)[0].pred_pts_seg.pts_semantic_mask.numpy()  # type: ignore[arg-type]
    return np.array([*model.point_classes, ""])[labels]


def ious(true: np.ndarray, given: np.ndarray, names: Iterable[str]) -> dict[str, float]:
    """In percent. A label that is neither there nor given counts as 100."""
    pairs = {name: (true == name, given == name) for name in names}
    return {
        n: 100 * (a & b).sum() / (a | b).sum() if (a | b).any() else 100
        for n, (a, b) in pairs.items()
    }


def turned(path: Path) -> tuple[trimesh.Trimesh, np.ndarray]:
    mesh = trimesh.load_mesh(path, process=False)
    mesh.vertices = Rotation.random(rng=int(path.stem)).apply(mesh.vertices)
    return mesh, np.array(path.with_suffix(".labels").read_text().split())


def check_meshes(args: argparse.Namespace, work: Path) -> None:
    """Accuracy by area, from three meshes of each class, with every mesh turned at random."""
    means = []
    for source in sorted((args.data_root / "mesh_parts").iterdir()):
        (folder := work / source.name).mkdir()
        for path in sorted(source.glob("train/*.ply")):
            mesh, labels = turned(path)
            mesh.export(folder / path.name)
            (folder / f"{path.stem}.labels").write_text("\n".join(labels))
        model, scores, start = fitted(args, folder, "parts"), [], time.perf_counter()
        for mesh, labels in map(turned, sorted(source.glob("test/*.ply"))):
            areas = np.bincount(mesh.faces.ravel(), mesh.area_faces.repeat(3), len(labels))
            scores.append(100 * np.average(names_given(model, mesh) == labels, weights=areas))
        means.append(np.mean(scores))
        print(f"  test {means[-1]:.1f}, {(time.perf_counter() - start) / len(scores):.2f} s a mesh")
    print(f"mean of {len(means)} classes: {np.mean(means):.1f} ± {1.96 * sem(means):.1f}")


def cars(root: Path, split: str) -> list[np.ndarray]:
    listed = json.loads(
        (root / "train_test_split" / f"shuffled_{split}_file_list.json").read_text()
    )
    return [
        np.loadtxt(root / CAR / f"{Path(n).name}.txt")[:, [0, 1, 2, -1]] for n in listed if CAR in n
    ]


def check_cars(args: argparse.Namespace, work: Path) -> None:
    root = args.data_root / "shapenetpart"
    for count in args.cars:
        (folder := work / f"{count} cars").mkdir()
        for number, rows in enumerate(cars(root, "train")[:count]):
            np.savetxt(
                folder / f"{number:02}.csv", rows, "%g", ",", header="x,y,z,label", comments=""
            )
        model, scores = fitted(args, folder, "parts", up="y", pose=args.pose), []
        for rows in cars(root, args.split):
            true = rows[:, 3].astype(int).astype(str)
            parts = ious(true, names_given(model, rows[:, :3]), ("8", "9", "10", "11"))
            scores.append(np.mean(list(parts.values())))
        print(f"  {args.split} IoU {np.mean(scores):.1f} ± {1.96 * sem(scores):.1f}")


def room(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    paths = sorted((folder / "Annotations").glob("*.txt"))
    things = [np.loadtxt(path, ndmin=2) for path in paths]
    names = np.repeat([path.stem.split("_")[0] for path in paths], list(map(len, things)))
    return np.concatenate(things), names


def write_room(path: Path, rows: np.ndarray) -> None:
    columns = [*rows[:, :3].T.astype(np.float32), *rows[:, 3:].T.astype(np.uint8)]
    write_ply_columns(path, dict(zip((*"xyz", *CHANNELS), columns, strict=True)))


def check_rooms(args: argparse.Namespace, work: Path) -> None:
    area = args.data_root / "s3dis" / "Area_6"
    others = sorted({path.name for path in area.iterdir()} - set(TEST_ROOMS))
    tests = [room(area / name) for name in TEST_ROOMS]
    true = np.concatenate([names for _, names in tests])
    for chosen in (FEW_ROOMS, others):
        (folder := work / f"{len(chosen)} rooms").mkdir()
        for name in chosen:
            rows, names = room(area / name)
            write_room(folder / f"{name}.ply", rows)
            (folder / f"{name}.labels").write_text("\n".join(names))
        model = fitted(args, folder, "rooms")
        given = np.concatenate([names_given(model, rows) for rows, _ in tests])
        scores = ious(true, given, np.unique(true).tolist())
        print(
            f"  test mIoU {np.mean(list(scores.values())):.1f}:",
            *(f"{n} {v:.0f}" for n, v in scores.items()),
        )


def check_wide(args: argparse.Namespace, work: Path) -> None:
    """Take the time and the peak memory of `predict` on copies of a room side by side."""
    rows, names = room(args.data_root / "s3dis" / "Area_6" / FEW_ROOMS[0])
    (folder := work / "one room").mkdir()
    write_room(folder / "room.ply", rows)
    (folder / "room.labels").write_text("\n".join(names))
    fit_points(folder, work / "room.pth", "rooms", precision=args.precision)
    rng, sides = np.random.default_rng(0), np.ptp(rows[:, :3], axis=0)
    for side, count in WIDE_SCANS:
        scan = rows[rng.integers(len(rows), size=count)]
        scan[:, :2] += sides[:2] * rng.integers(side, size=(count, 2))
        scan[:, :3] += rng.normal(0, 0.005, (count, 3))
        write_room(work / "scan.ply", scan)
        del scan
        options: list[str | Path] = [
            "--json",
            "--out-dir",
            work / "out",
            "--precision",
            args.precision,
        ]
        command: list[str | Path] = [
            sys.executable,
            "-m",
            "mv3dmae",
            "predict",
            work / "room.pth",
            work / "scan.ply",
        ]
        start, process = (
            time.perf_counter(),
            subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL),
        )
        peak = 0
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
        assert process.returncode == 0
        about = f"{side**2 * sides[0] * sides[1]:.0f} m², {count} points"
        print(f"{about}: {time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB")


CHECKS = {"wide": check_wide, "meshes": check_meshes, "cars": check_cars, "rooms": check_rooms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=CHECKS)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--data-root", type=Path, default=Path("data"))
    parser.add_argument("--cars", type=int, nargs="+", default=[10, 80], help="to train on")
    parser.add_argument("--pose", default="any", help="of the cars")
    parser.add_argument("--split", choices=("val", "test"), default="test", help="of the cars")
    args = parser.parse_args()
    reuse_freed_memory()
    for name in args.names:
        with tempfile.TemporaryDirectory() as work:
            CHECKS[name](args, Path(work))


if __name__ == "__main__":
    main()
