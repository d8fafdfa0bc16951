"""Photos for the 2D teacher."""

from pathlib import Path
from typing import Any, Literal

from torch.utils.data import Dataset
from torchvision import transforms

from mv3dmae.errors import InputError, check_choice
from mv3dmae.fileio.photos import PHOTO_SIZE, check_photo, find_photos, open_photo
from mv3dmae.registry import DATASETS
from mv3dmae.structures import ShapeSample

from .splits import Listing, Shape, cut_split


@DATASETS.register_module()
class PhotoFolder(Dataset[dict[str, Any]]):
    """Every photo below a folder, as `images` (3, 224, 224) from 0 to 1. Labels are not needed.

    Args:
        data_root: The folder.
        split: `train` is cropped and flipped at random; `val` is held out and cropped centrally.
        val_fraction: The fixed share that `val` takes.
    """

    def __init__(
        self, *, data_root: str, split: Literal["train", "val"] = "train", val_fraction: float = 0.0
    ) -> None:
        check_choice("split", split, ("train", "val"))
        root = Path(data_root).expanduser()
        paths = find_photos([root]) if root.is_dir() else []
        photos = [Shape(path.relative_to(root).as_posix(), 0, path) for path in paths]
        self.photos = cut_split(Listing(photos, [], "y"), split, val_fraction)
        if not photos:
            raise InputError(
                f"{root} has no photos. The teacher needs a folder of any photos, such as "
                "ImageNet's validation set; teacher=None trains without it."
            )
        if not self.photos:
            raise InputError(f"No photo of {root} is held out; set val_fraction.")
        for photo in self.photos:
            check_photo(root / photo.name)  # Now, not at whichever step draws it.
        self.metainfo: dict[str, Any] = {}
        if split == "train":
            steps = [transforms.RandomResizedCrop(PHOTO_SIZE), transforms.RandomHorizontalFlip()]
        else:
            steps = [transforms.Resize(PHOTO_SIZE * 8 // 7), transforms.CenterCrop(PHOTO_SIZE)]
        self.transform = transforms.Compose([*steps, transforms.ToTensor()])

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        path = self.photos[index].source
        assert isinstance(path, Path)
        return {
            "inputs": {"images": self.transform(open_photo(path))},
            "data_samples": ShapeSample(),
        }
