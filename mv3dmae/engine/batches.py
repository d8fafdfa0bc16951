"""Which samples make each batch, and each sample's seed.

By default they depend on the run's seed and the epoch, and on nothing else: not on the number of
ranks or workers, nor on where a run was resumed.
"""

from collections.abc import Iterator
from itertools import chain, count, islice
from typing import Any

import mmengine.runner
import numpy as np
from mmengine.dist import get_dist_info
from torch.utils.data import Sampler

from mv3dmae.datasets.seeding import mix_seed, seeded
from mv3dmae.errors import InputError

Draw = tuple[int, int]  # A sample's index and its seed.


class TrainBatches(Sampler[list[Draw]]):
    """This rank's share of each global batch.

    An epoch holds only whole optimiser steps: the shuffled remainder is left out, and a data set
    smaller than one step is repeated.

    Attributes:
        epoch: Selects the order and the samples' seeds; None runs through all epochs.
        skip: Batches to pass over at the start, after a resume.
    """

    epoch: int | None = 0
    skip = 0
    sampler = None  # DistSamplerSeedHook looks for one to tell the epoch; the loops do that here.

    def __init__(
        self, size: int, batch_size: int, *, seed: int, accumulate: int = 1, shuffle: bool = True
    ) -> None:
        self.size, self.batch_size, self.seed, self.shuffle = size, batch_size, seed, shuffle
        self.rank, self.world_size = get_dist_info()
        self.length = accumulate * max(1, size // (batch_size * self.world_size * accumulate))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[list[Draw]]:
        if self.epoch is None:
            return islice(chain.from_iterable(map(self.of_epoch, count())), self.skip, None)
        return islice(self.of_epoch(self.epoch), self.skip, self.length)

    def of_epoch(self, epoch: int) -> Iterator[list[Draw]]:
        rng = np.random.default_rng((self.seed, epoch))
        order = rng.permutation(self.size) if self.shuffle else np.arange(self.size)
        shape = (self.length, self.world_size, self.batch_size)
        draws = np.stack([np.resize(order, shape), rng.integers(2**32, size=shape)], axis=-1)
        for batch in draws[:, self.rank].tolist():
            yield [(index, seed) for index, seed in batch]


class SamplerBatches(TrainBatches):
    """The batches of any sampler or batch sampler, seeded so that a resume repeats them.

    Args:
        config: A data loader's `batch_size`, `sampler`, `batch_sampler` and `drop_last`, and its
            built `dataset`.
        seed, accumulate: The run's.
    """

    def __init__(self, config: dict[str, Any], *, seed: int, accumulate: int = 1) -> None:
        super().__init__(len(config["dataset"]), config.get("batch_size", 1), seed=seed)
        self.config = config
        batches = len(self._build())
        if batches < accumulate:
            raise InputError(f"An epoch has {batches} batches, and one step takes {accumulate}.")
        self.length = batches - batches % accumulate

    def _build(self) -> Any:
        # mmengine deep-copies a config, which the data set can do without.
        config = self.config | {"dataset": _Shared(self.config["dataset"])}
        return mmengine.runner.Runner.build_dataloader(config, self.seed).batch_sampler

    def of_epoch(self, epoch: int) -> Iterator[list[Draw]]:
        sampler = self._build()
        for level in (sampler, getattr(sampler, "sampler", None)):
            if hasattr(level, "set_epoch"):  # Optional, as for mmengine's DistSamplerSeedHook.
                level.set_epoch(epoch)  # type: ignore[union-attr]
        batches = None
        for number in count():
            seed = mix_seed(self.seed, epoch, self.rank, number)
            with seeded(seed):  # Some samplers draw from the global generators.
                batches = batches or iter(sampler)
                batch = next(batches, None)
            if batch is None:
                return
            yield [(int(index), mix_seed(seed, place)) for place, index in enumerate(batch)]


class _Shared:
    """Deep-copies as the object that it holds."""

    def __init__(self, held: object) -> None:
        self.held = held

    def __deepcopy__(self, memo: dict[int, object]) -> object:
        return self.held


def eval_batches(size: int, batch_size: int, repeat: int = 0) -> list[list[Draw]]:
    """Deal the samples out to the ranks with none repeated; a rank may get nothing.

    Each `repeat` gives the samples other seeds.
    """
    rank, world_size = get_dist_info()
    draws = [(index, mix_seed(index, repeat)) for index in range(rank, size, world_size)]
    return [draws[start : start + batch_size] for start in range(0, len(draws), batch_size)]
