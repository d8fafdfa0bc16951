"""Data loading that depends on the seed, the epoch and the sample, and on nothing else.

Not on the number of ranks or workers, nor on where a run was resumed.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dataset import pseudo_collate
from mmengine.dist import get_dist_info
from torch.utils.data import DataLoader, Dataset, Sampler

from mv3dmae.datasets.seeding import mix_seed, seeded
from mv3dmae.registry import DATASETS

Draw = tuple[int, int]  # A sample's index and its seed.


class SeededDataset(Dataset[dict[str, Any]]):
    """Seeds the global generators before each sample, so that any transform is repeatable."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.metainfo = dataset, dataset.metainfo

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, draw: Draw) -> dict[str, Any]:
        index, seed = draw
        with seeded(seed):
            item = self.dataset[index]
        item["data_samples"].set_metainfo({"sample_idx": index, "seed": seed})
        return item


class TrainBatches(Sampler[list[Draw]]):
    """This rank's share of each global batch.

    An epoch holds only whole optimiser steps: the shuffled remainder is left out, and a data set
    smaller than one step is repeated.

    Attributes:
        epoch: Selects the order and the samples' seeds.
        skip: Batches to pass over at the start of the epoch, after a resume.
    """

    def __init__(
        self, size: int, batch_size: int, *, seed: int, accumulate: int = 1, shuffle: bool = True
    ) -> None:
        self.size, self.batch_size, self.seed, self.shuffle = size, batch_size, seed, shuffle
        self.rank, self.world_size = get_dist_info()
        self.length = accumulate * max(1, size // (batch_size * self.world_size * accumulate))
        self.epoch = self.skip = 0

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[list[Draw]]:
        rng = np.random.default_rng((self.seed, self.epoch))
        order = rng.permutation(self.size) if self.shuffle else np.arange(self.size)
        shape = (self.length, self.world_size, self.batch_size)
        draws = np.stack([np.resize(order, shape), rng.integers(2**32, size=shape)], axis=-1)
        for batch in draws[self.skip :, self.rank].tolist():
            yield [(index, seed) for index, seed in batch]


def eval_batches(size: int, batch_size: int, repeat: int = 0) -> list[list[Draw]]:
    """Deal the samples out to the ranks with none repeated; a rank may get nothing.

    Each `repeat` gives the samples other seeds.
    """
    rank, world_size = get_dist_info()
    draws = [(index, mix_seed(index, repeat)) for index in range(rank, size, world_size)]
    return [draws[start : start + batch_size] for start in range(0, len(draws), batch_size)]


class ShapeLoader(DataLoader[Any]):
    """What `build_loader` returns."""

    dataset: SeededDataset


def build_loader(
    config: dict[str, Any],
    *,
    train_seed: int | None = None,
    accumulate: int = 1,
    draw: Callable[[int], Iterable[list[Draw]]] | None = None,
) -> ShapeLoader:
    """Build a `*_dataloader` config.

    Its batches are for training if `train_seed` is given, else whatever `draw` gives for the
    data set's size, else for evaluation.
    """
    options = dict(config)
    dataset = SeededDataset(DATASETS.build(options.pop("dataset")))
    batch_size = options.pop("batch_size", 1)
    shuffle = (options.pop("sampler", None) or {}).get("shuffle", True)
    for fixed in ("collate_fn", "drop_last"):
        options.pop(fixed, None)
    batches: Any
    if train_seed is None:
        batches = draw(len(dataset)) if draw else eval_batches(len(dataset), batch_size)
    else:
        batches = TrainBatches(
            len(dataset), batch_size, seed=train_seed, accumulate=accumulate, shuffle=shuffle
        )
    if not options.get("num_workers"):
        options.update(persistent_workers=False, prefetch_factor=None)
    return ShapeLoader(
        dataset,
        batch_sampler=batches,
        collate_fn=_collate_stacked if options.get("num_workers") else pseudo_collate,
        worker_init_fn=_outlive_preemption,
        **options,
    )


def _collate_stacked(items: list[dict[str, Any]]) -> Any:
    """Stack inputs of one size, since handing a tensor over from a worker has a fixed cost."""
    batch = pseudo_collate(items)
    for key, values in batch["inputs"].items():
        if isinstance(values[0], torch.Tensor) and len({value.shape for value in values}) == 1:
            batch["inputs"][key] = torch.stack(values)
    return batch


def _outlive_preemption(worker_id: int) -> None:
    """Make a worker obey SIGTERM only from its parent.

    Slurm and torchrun signal every process. A worker that died of it would crash its parent
    before that could save.
    """
    if not hasattr(signal, "sigwaitinfo"):
        return
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})

    def wait_for_parent() -> None:
        while signal.sigwaitinfo({signal.SIGTERM}).si_pid != os.getppid():
            pass
        os._exit(0)

    threading.Thread(target=wait_for_parent, daemon=True).start()
