"""Indoor scenes, read through mmdet3d's data sets and cut into this package's splits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from mv3dmae.errors import InputError, MissingDataError, check_choice, suggest
from mv3dmae.fileio.scene_layout import HELD_OUT, POINT_BYTES, is_named, read_held_out
from mv3dmae.registry import DATASETS, TRANSFORMS, Count
from mv3dmae.scene_support import import_mmdet3d

from .interfaces import SplitDataset
from .splits import SPLITS, Listing, Shape, Split, cut_split

SUNRGBD_TEST_FILE = "sunrgbd_infos_val.pkl"
# Each sample loads its whole room, so without a limit an epoch would be quadratic in its points.
MAX_SAMPLES_PER_SCENE = 1000


class SceneDataset(SplitDataset):
    """Scenes in mmdet3d's layout, served as its samples: z up and in metres.

    Args:
        data_root: The folder with `points/` and the info files.
        split: `test` is held out. `val` is a fixed share of the other scenes, `train` is the rest,
            and `trainval` is both.
        pipeline: Configs of transforms, most of them mmdet3d's.
        val_fraction: The share that `val` takes.
        test_mode: Serve labels for scoring, not for training. By default `val` and `test` do.
        points_per_sample: For training, serve a scene once for every so many of its points.
    """

    HELP: ClassVar[str] = ""

    def __init__(
        self,
        *,
        data_root: str,
        split: Split = "train",
        pipeline: Sequence[dict[str, Any]] = (),
        val_fraction: float = 0.1,
        test_mode: bool | None = None,
        points_per_sample: Count | None = None,
    ) -> None:
        check_choice("split", split, SPLITS)
        import_mmdet3d("datasets")
        self.root, self.split = Path(data_root).expanduser(), split
        self.test_mode = split in ("val", "test") if test_mode is None else test_mode
        self.pipeline = [TRANSFORMS.build(config) for config in pipeline]
        self.places: dict[str, tuple[Any, int]] = {}
        scenes = []
        for source in self.open_sources(split == "test"):
            for index in range(len(source)):
                path = Path(source.get_data_info(index)["lidar_points"]["lidar_path"])
                if self.belongs(path.stem, split == "test"):
                    self.places[path.stem] = (source, index)
                    scenes.append(Shape(path.stem, 0, path))
        self.scenes = []
        for scene in cut_split(Listing(scenes, [], "z"), split, val_fraction):
            path = Path(str(scene.source))
            if not path.is_file():
                raise self.missing(f"{path} is missing")
            share = path.stat().st_size / POINT_BYTES / (points_per_sample or float("inf"))
            repeats = min(max(round(share), 1), MAX_SAMPLES_PER_SCENE)
            self.scenes += [scene.name] * (1 if self.test_mode else repeats)
        if not self.scenes:
            raise self.missing(f"its '{split}' split has no scene")
        classes = list(source.metainfo["classes"])
        self.metainfo = {"classes": classes, "up_axis": "z", "parts_per_class": [len(classes)]}

    def open_sources(self, test: bool) -> list[Any]:
        """Build the mmdet3d data sets that hold the test scenes, or the others."""
        raise NotImplementedError

    def belongs(self, name: str, test: bool) -> bool:
        """Say whether a scene of those sources is among the test scenes, or the others."""
        return True

    def open_rooms(self, kind: type, file: Path) -> Any:
        """Build one of mmdet3d's segmentation data sets."""
        return kind(
            data_root=str(self._checked(file).parent),
            ann_file=file.name,
            metainfo={"classes": kind.METAINFO["classes"]},  # type: ignore[attr-defined]
            data_prefix={"pts": "points", "pts_semantic_mask": "semantic_mask"},
            pipeline=self.pipeline,
            test_mode=True,  # Its training mode only adds a sampling of rooms, which is done here.
            load_eval_anns=self.test_mode,
        )

    def open_boxed(self, kind: type, file: Path) -> Any:
        """Build one of mmdet3d's detection data sets."""
        source = kind(
            data_root=str(self._checked(file).parent),
            ann_file=file.name,
            modality={"use_lidar": True, "use_camera": False},
            pipeline=self.pipeline,
            filter_empty_gt=False,
            test_mode=self.test_mode,
            lazy_init=True,  # Or it logs a table each time.
        )
        source.show_ins_var = False
        source.serialize_data = False  # It cannot serialise an empty list.
        source.full_init()
        return source

    def _checked(self, file: Path) -> Path:
        if not file.is_file():
            raise self.missing(f"{file} is missing")
        return file.absolute()

    def missing(self, cause: str) -> InputError:
        """Make the error for data that is absent or laid out in another way."""
        return MissingDataError(
            f"Cannot read {type(self).__name__} from {self.root}: {cause}.\n{self.HELP}\n"
            "Name the folder with --data-root."
        )

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, index: int) -> dict[str, Any]:
        source, place = self.places[self.scenes[index]]
        item = source[place]
        about = {"name": self.scenes[index], "is_scene": True}
        # Counted before any crop, which would hide a scene with too many in most epochs.
        about["num_boxes"] = len(source.get_data_info(place).get("instances", ()))
        item["data_samples"].set_metainfo(about)
        return item


@DATASETS.register_module()
class S3DIS(SceneDataset):
    """Rooms with a class on every point. Area 5 is held out, unless the folder names others."""

    HELP = """Expected s3dis_infos_Area_N.pkl, points/ and semantic_mask/, as mmdet3d prepares
them or as `mv3dmae create-data s3dis` makes them
(http://buildingparser.stanford.edu/dataset.html)."""

    def open_sources(self, test: bool) -> list[Any]:
        record = self.root / HELD_OUT
        if record.is_file():
            self.held_out = read_held_out(record)
            files = sorted(path.name for path in self.root.glob("s3dis_infos_Area_*.pkl"))
        else:  # A partial copy would give a figure that looks like the benchmark's and is not.
            self.held_out = ["Area_5"]
            files = [f"s3dis_infos_Area_{n}.pkl" for n in ((5,) if test else (1, 2, 3, 4, 6))]
        kind = import_mmdet3d("datasets.s3dis_dataset")._S3DISSegDataset
        sources = [self.open_rooms(kind, self.root / file) for file in files]
        if record.is_file():  # A mistyped room would be trained on.
            rooms = [path.stem for path in self.root.glob("points/*.bin")]
            for name in self.held_out:
                if not any(is_named(room, [name]) for room in rooms):
                    raise InputError(f"{record}: no area or room '{name}'. {suggest(name, rooms)}")
        return sources

    def belongs(self, name: str, test: bool) -> bool:
        return is_named(name, self.held_out) == test


@DATASETS.register_module()
class SUNRGBD(SceneDataset):
    """Scans with oriented boxes of ten classes. The published validation set is the test split.

    Args:
        train_files, test_file: The info files.
        **dataset: As for `SceneDataset`.
    """

    HELP = """Expected sunrgbd_infos_{train,val}.pkl and points/, as mmdet3d prepares them or as
`mv3dmae create-data sunrgbd` makes them (https://rgbd.cs.princeton.edu)."""

    def __init__(
        self,
        *,
        train_files: Sequence[str] = ("sunrgbd_infos_train.pkl",),
        test_file: str = SUNRGBD_TEST_FILE,
        **dataset: Any,
    ) -> None:
        self.train_files, self.test_file = train_files, test_file
        super().__init__(**dataset)

    def open_sources(self, test: bool) -> list[Any]:
        if test and self.test_file in self.train_files:
            raise InputError(f"{self.test_file} is trained on; score it as split='trainval'.")
        kind = import_mmdet3d("datasets").SUNRGBDDataset
        files = [self.test_file] if test else self.train_files
        return [self.open_boxed(kind, self.root / file) for file in files]
