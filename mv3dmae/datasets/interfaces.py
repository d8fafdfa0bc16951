"""What the engine, and mmengine's wrappers and samplers, need of this package's data sets."""

from collections.abc import Iterator, Sequence
from typing import Any

from torch.utils.data import Dataset

from mv3dmae.errors import InputError
from mv3dmae.structures import InputSpec

from .pipeline import InputPipeline, Step


class SplitDataset(Dataset[dict[str, Any]]):
    """A data set that takes a `split`, and so keeps to the evaluation protocol.

    Attributes:
        split: `train`, `val`, `trainval` or `test`.
        metainfo: It has `classes` and `up_axis`.
    """

    split: str
    metainfo: dict[str, Any]

    def full_init(self) -> None:
        """There is nothing left to do after the constructor."""

    def get_data_info(self, index: int) -> dict[str, Any]:
        return {"sample_idx": index}

    def get_cat_ids(self, index: int) -> list[int]:
        raise InputError(f"The samples of {type(self).__name__} have no class to be balanced by.")

    def inference_pipeline(self, spec: InputSpec, steps: Sequence[Step] | None) -> InputPipeline:
        """Return how to prepare new inputs for a model that was trained on this data.

        Args:
            spec: What the model's parts need.
            steps: Its test pipeline, if it has one.
        """
        return InputPipeline(spec=spec)


def own_datasets(dataset: Any) -> Iterator[SplitDataset]:
    """Find this package's data sets inside any wrappers, which by custom hold `dataset(s)`."""
    if isinstance(dataset, SplitDataset):
        yield dataset
        return
    held = vars(dataset)
    for inner in held.get("datasets", [held["dataset"]] if "dataset" in held else []):
        yield from own_datasets(inner)
