"""Running a network over a recording of any length.

Raw outputs are float32 (frame, track, class, 5): activity, x, y, z, and the distance in metres or NaN.
"""

from collections.abc import Iterator
from itertools import pairwise, permutations

import numpy as np
import torch

from seldflow.config.inference import PredictionSettings
from seldflow.inference.clips import ClipSource
from seldflow.models.network import SeldNetwork
from seldflow.runtime.devices import pick_dtype
from seldflow.spatial.output_parts import N_VALUES, unpack
from seldflow.spatial.swaps import IDENTITY, Swap
from seldflow.spatial.timing import FEATURES_PER_LABEL, LABEL_RATE

_BATCH_FRAMES = {"cpu": 200, "cuda": 3200}


def predict_recording(
    network: SeldNetwork, source: ClipSource, clip_s: float, settings: PredictionSettings
) -> np.ndarray:
    """The raw outputs of a network in evaluation mode, on the device where it is."""
    first = np.empty((source.n_frames, network.n_tracks, network.n_classes, N_VALUES), np.float32)
    for place, values in _predict_stretches(network, source, clip_s, settings, IDENTITY):
        first[place] = values
    if not settings.average_swaps:
        return first
    mean = first.copy()
    for swap in source.kind.swaps:
        if swap != IDENTITY:
            for place, values in _predict_stretches(network, source, clip_s, settings, swap):
                mean[place] += _align_tracks(values, first[place])
    del first
    mean /= len(source.kind.swaps)
    if network.detection is None:
        # A class without a direction keeps its mean activity.
        parts = unpack(mean)
        lengths = np.linalg.norm(parts.direction, axis=-1)
        np.copyto(parts.activity, lengths, where=~np.isnan(lengths))
    return mean


@torch.inference_mode()
def _predict_stretches(
    network: SeldNetwork, source: ClipSource, clip_s: float, settings: PredictionSettings, swap: Swap
) -> Iterator[tuple[slice, np.ndarray]]:
    """The raw outputs for one variant, turned back, a batch of windows at a time."""
    device, total = network.mean.device, source.n_frames
    dtype = pick_dtype(settings.precision, device)
    length = min(round(clip_s * LABEL_RATE), total)
    starts = [*range(0, total - length, max(1, round(length * (1 - settings.overlap)))), total - length]
    # Each frame comes from the window in which it is most central. Averaging windows would blend tracks,
    # whose order is arbitrary.
    edges = [
        0,
        *((before + after + length) // 2 for before, after in pairwise(starts)),
        total,
    ]
    size = min(len(starts), max(1, _BATCH_FRAMES.get(device.type, 1) // length))
    batch = np.empty((size, length * FEATURES_PER_LABEL, *network.mean.shape), np.float32)
    for at in range(0, len(starts), size):
        chosen = starts[at : at + size]
        for window, start in zip(batch, chosen, strict=False):
            source.read_features(window, start, swap)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            packed = network(torch.from_numpy(batch[: len(chosen)]).to(device)).packed().cpu().numpy()
        kept = [
            values[edges[n] - start : edges[n + 1] - start]
            for n, (start, values) in enumerate(zip(chosen, packed, strict=True), at)
        ]
        outputs = np.concatenate(kept, dtype=np.float32)
        # Turned back, a flat array's directions may lie on its other side, and would cancel in a mean.
        directions = unpack(outputs).direction
        directions[:] = source.kind.fold(directions @ swap.matrix)
        yield slice(edges[at], edges[at + len(chosen)]), outputs


def _align_tracks(outputs: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Reorder the tracks of each frame and class to lie nearest to the reference's."""
    orders = np.array(list(permutations(range(outputs.shape[1]))))
    own, wanted = unpack(outputs).direction, unpack(reference).direction
    costs = [np.square(own[:, order] - wanted).sum(axis=(1, 3)) for order in orders]
    return np.take_along_axis(outputs, orders[np.argmin(costs, axis=0)].swapaxes(1, 2)[..., None], axis=1)
