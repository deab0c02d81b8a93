"""A dataset of random items that are reproducible from their seeds."""

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from training.concurrency import map_parallel

type Seed = tuple[int, int, int]  # stage number, epoch, item index


class SeededDataset[Item](Dataset[Item]):
    """An unbounded dataset, indexed by seed. A subclass implements `sample_item`."""

    def sample_item(self, rng: Generator) -> Item:
        raise NotImplementedError

    def __getitem__(self, seed: Seed) -> Item:
        return self.sample_item(np.random.default_rng(seed))

    def __getitems__(self, seeds: list[Seed]) -> list[Item]:
        return map_parallel(self.__getitem__, seeds)
