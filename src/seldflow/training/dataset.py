"""PyTorch datasets over the cache."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import Dataset

from seldflow.audio.kinds.choice import shared_swaps, stored_kind
from seldflow.audio.moments import mean_and_deviation
from seldflow.cache import store
from seldflow.cache.index import CachedRecording, read_index
from seldflow.errors import SeldflowError
from seldflow.inference.clips import ClipSource
from seldflow.spatial.output_parts import N_VALUES
from seldflow.spatial.swaps import IDENTITY, Swap
from seldflow.spatial.timing import FEATURES_PER_LABEL, LABEL_RATE
from seldflow.training.targets import encode_targets
from seldflow.video.gaussians import N_VIDEO_CHANNELS


def _shared_swaps(recordings: Sequence[CachedRecording]) -> list[Swap]:
    kinds = []
    for recording in {recording.get("details"): recording for recording in recordings}.values():
        with store.open_file(recording["features"]) as file:
            kinds.append(stored_kind(file.attrs))
    return shared_swaps(kinds)


def feature_statistics(recordings: Sequence[CachedRecording], acs: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mean and deviation (channel, bin) of the recordings, in all their variants if `acs`."""
    swaps = _shared_swaps(recordings) if acs else [IDENTITY]
    sums, count = np.zeros(()), 0
    for recording in recordings:
        with store.open_file(recording["features"]) as file:
            kind = stored_kind(file.attrs)
            variants = [kind.swaps.index(swap) for swap in swaps]
            sums = sums + file["sums"][()][variants].sum(axis=0)
            count += len(file["features"]) * len(variants)
    return mean_and_deviation(sums, count)


class Clips:
    """Recordings cut into slices, times the variants. Only their positions are held in memory."""

    def __init__(
        self,
        recordings: Sequence[CachedRecording],
        n_classes: int,
        *,
        clip_s: float,
        acs: bool,
        video: bool,
        tracks: int,
    ) -> None:
        self.sources = [ClipSource.from_cache(recording) for recording in recordings]
        self.n_frames = max(1, round(clip_s * LABEL_RATE))
        self.swaps: Sequence[Swap] = (
            shared_swaps(source.kind for source in self.sources) if acs else [IDENTITY]
        )
        channels, bins = self.sources[0].features.shape[1:]
        self.feature_shape = (self.n_frames * FEATURES_PER_LABEL, channels + N_VIDEO_CHANNELS * video, bins)
        self.target_shape = (self.n_frames, tracks, n_classes, N_VALUES)
        starts = [np.arange(0, source.n_frames, self.n_frames) for source in self.sources]
        self.slices = np.concatenate([np.column_stack([np.full(len(s), n), s]) for n, s in enumerate(starts)])
        """(slice, 2): the number of the source, and the first frame."""

    def __len__(self) -> int:
        return len(self.slices) * len(self.swaps)

    def load(self, index: int, features: np.ndarray, targets: np.ndarray, shift: int = 0) -> None:
        """Fill two arrays with a clip, moved by `shift` frames as far as its recording allows.

        Nothing is padded: the last slice ends with its recording, and a short recording is repeated.
        """
        place, variant = divmod(index, len(self.swaps))
        number, start = self.slices[place].tolist()
        source, swap = self.sources[number], self.swaps[variant]
        length = min(self.n_frames, source.n_frames)
        start = max(0, min(start + shift, source.n_frames - length))
        source.read_features(features[: length * FEATURES_PER_LABEL], start, swap)
        labels = source.read_labels(start, start + length).swapped(swap)
        encode_targets(labels.folded(source.kind.span), targets[:length])
        if length < self.n_frames:
            features[:] = np.resize(features[: length * FEATURES_PER_LABEL], features.shape)
            targets[:] = np.resize(targets[:length], targets.shape)


class SeldDataset(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """The labelled clips of one split of a cache folder. Needs neither Snakemake nor the raw data.

    An item is the features (time, channel, bin) and the targets (frame, track, class, 5), whose last axis
    is activity, x, y, z and distance in metres; a direction or distance that is unknown is 0.
    `experiment` picks among the data that the cache indexes.
    By default the training split comes in all the ACS/VPS variants of its array. The directions of a flat
    array or a line are folded. `normalize` standardises the audio channels by the training split, whichever
    split is loaded.
    """

    def __init__(
        self,
        cache: str | Path,
        split: str = "train",
        *,
        experiment: str | None = None,
        clip_s: float = 10.0,
        acs: bool | None = None,
        video: bool = False,
        tracks: int = 1,
        normalize: bool = True,
    ) -> None:
        view = read_index(Path(cache), experiment, video=video)
        self.kind, self.classes = view["kind"], view["classes"]
        usable = [r for r in view["recordings"] if r["labels"] and (r["video"] or not video)]
        self.recordings = [recording for recording in usable if recording["split"] == split]
        training = [recording for recording in usable if recording["split"] == "train"]
        for name, chosen in {split: self.recordings, **({"train": training} if normalize else {})}.items():
            if not chosen:
                raise SeldflowError(f"{cache}: has no labelled {name!r} recordings{' with video' * video}.")
        self.statistics = feature_statistics(training, acs is not False) if normalize else None
        acs = split == "train" if acs is None else acs
        self._clips = Clips(
            self.recordings, len(self.classes), clip_s=clip_s, acs=acs, video=video, tracks=tracks
        )

    def __len__(self) -> int:
        return len(self._clips)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        features = np.empty(self._clips.feature_shape, np.float32)
        targets = np.empty(self._clips.target_shape, np.float32)
        self._clips.load(range(len(self))[index], features, targets)
        if self.statistics:
            mean, deviation = self.statistics
            audio = features[:, : len(mean)]
            audio -= mean
            audio /= deviation
        return torch.from_numpy(features), torch.from_numpy(targets)
