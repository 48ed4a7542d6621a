"""The batch of each step. It depends on the seed and the step alone, so a resumed run sees the same data."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from seldflow.config.training import TrainingSettings
from seldflow.training.dataset import Clips

_MAX_REPEATS = 20


@lru_cache(maxsize=2)
def _epoch_order(seed: int, epoch: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(size)


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Item `step` is this process's share of that step's features and targets."""

    def __init__(
        self,
        clips: Clips,
        settings: TrainingSettings,
        seed: int,
        share: slice = slice(None),
        only_class: int | None = None,
    ) -> None:
        self.clips, self.settings, self.seed, self.share, self.only_class = (
            clips,
            settings,
            seed,
            share,
            only_class,
        )
        self.pool = np.arange(len(clips)) if only_class is None else _favouring(clips, only_class)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        size, reach = self.settings.batch_size, self.clips.n_frames * self.settings.random_crops
        draws = [divmod(step * size + n, len(self.pool)) for n in range(size)][self.share]
        shifts = np.random.default_rng([self.seed, 1, step]).integers(-(reach // 2), reach // 2 + 1, size)
        features = np.empty((len(draws), *self.clips.feature_shape), np.float32)
        targets = np.empty((len(draws), *self.clips.target_shape), np.float32)
        for n, ((epoch, place), shift) in enumerate(zip(draws, shifts[self.share], strict=True)):
            index = self.pool[_epoch_order(self.seed, epoch, len(self.pool))[place]]
            self.clips.load(int(index), features[n], targets[n], int(shift))
        if self.only_class is not None:
            targets = targets[..., [self.only_class], :]
        return torch.from_numpy(features), torch.from_numpy(targets)


def _favouring(clips: Clips, class_index: int) -> np.ndarray:
    """Clip numbers in which those with the class repeat until they are about half."""
    present = np.array(
        [
            class_index in clips.sources[number].read_labels(start, start + clips.n_frames).class_index
            for number, start in clips.slices.tolist()
        ]
    )
    repeats = np.clip((~present).sum() // max(1, present.sum()), 1, _MAX_REPEATS)
    return np.arange(len(clips)).repeat(np.where(present, repeats, 1).repeat(len(clips.swaps)))
