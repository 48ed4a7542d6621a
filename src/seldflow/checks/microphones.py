"""The directions that a microphone array's audio shows, and the order of channels that fits the labels."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np
from scipy import fft

from seldflow.recordings.labels import Labels
from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.directions import normalize
from seldflow.spatial.quadrature import sphere_quadrature
from seldflow.spatial.timing import LABEL_HOP, SAMPLE_RATE

_WINDOW = np.hanning(256).astype(np.float32)
_BINS = slice(5, 42)  # about 500 Hz to 4 kHz, which speech fills at any sample rate
_FREQUENCIES_HZ = fft.rfftfreq(len(_WINDOW), 1 / SAMPLE_RATE)[_BINS]
_MOST_IN_ALL_ORDERS = 5
_UNSHARED_POWER = 0.05
_GRID_LOSS = 0.005
"""What the fit of a plane wave may lose because its direction lies between those that are tried."""


def wavefronts(blocks: Iterable[np.ndarray], labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """For the louder of these labels, the first wave (frame, frequency, channel) and its label."""
    waves, powers, labelled, first = [], [], [], 0
    vectors = labels.vectors()
    for frames in _label_frames(blocks):
        for row in np.flatnonzero((labels.frame >= first) & (labels.frame < first + len(frames))):
            wave, power = _first_wave(frames[labels.frame[row] - first])
            waves.append(wave)
            powers.append(power)
            labelled.append(vectors[row])
        first += len(frames)
    if not waves:
        return np.empty((0, len(_FREQUENCIES_HZ), 0), np.complex64), np.empty((0, 3))
    loud = (powers >= np.median(powers)) & np.greater(powers, 0)
    return np.array(waves)[loud], np.array(labelled)[loud]


def _label_frames(blocks: Iterable[np.ndarray]) -> Iterable[np.ndarray]:
    """Blocks of any length as (frame, sample, channel)."""
    rest = None
    for block in blocks:
        samples = block if rest is None else np.concatenate([rest, block])
        whole = len(samples) // LABEL_HOP * LABEL_HOP
        yield samples[:whole].reshape(-1, LABEL_HOP, samples.shape[1])
        rest = samples[whole:]


def _first_wave(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """Unit vectors (frequency, channel), each at its steepest rise, before the reflections arrive."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, len(_WINDOW), axis=0)[:: len(_WINDOW) // 2]
    spectra = fft.rfft(windows * _WINDOW)[..., _BINS].transpose(2, 0, 1)
    powers = (np.abs(spectra) ** 2).sum(axis=2)
    before = np.cumsum(powers, axis=1)[:, :-1] / np.arange(1, powers.shape[1])
    rises = powers[:, 2:] / np.maximum(before[:, 1:], 1e-20)
    return _unit(spectra[np.arange(len(spectra)), 2 + rises.argmax(axis=1)]), float(powers.sum())


def _unit(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors.astype(np.complex128) * 1e12).astype(np.complex64)  # also for the faintest bins


def _expected(array: MicrophoneArray, directions: np.ndarray) -> np.ndarray:
    """Conjugate unit vectors (direction, frequency, channel)."""
    return _unit(array.response(directions, _FREQUENCIES_HZ).mT).conj()


@lru_cache(maxsize=2)
def _steering(array: MicrophoneArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Directions, matrices (frequency, channel, channel) that whiten diffuse sound, and the conjugate unit
    vectors (frequency, channel, direction) of whitened plane waves."""
    directions, weights = sphere_quadrature(30)
    heard = array.response(directions, _FREQUENCIES_HZ).transpose(2, 0, 1)
    values, vectors = np.linalg.eigh((heard.conj().mT * weights) @ heard)
    whitening = vectors / np.sqrt(values + _UNSHARED_POWER)[:, None]
    return directions, whitening.astype(np.complex64), _unit(heard @ whitening).conj().mT.copy()


def locate(waves: np.ndarray, array: MicrophoneArray) -> np.ndarray:
    """The directions (frame, 3) of the greatest steered power.

    Reverberation is much the same at all microphones. Unwhitened, it would seem to come from straight above
    a flat array.
    """
    directions, whitening, steering = _steering(array)
    power = np.zeros((len(waves), len(directions)), np.float32)
    for frequency, gains in enumerate(steering if len(waves) else ()):
        power += np.abs(_unit(waves[:, frequency] @ whitening[frequency]) @ gains) ** 2
    return directions[power.argmax(axis=1)]


def fits_better(order: list[int], waves: np.ndarray, labelled: np.ndarray, array: MicrophoneArray) -> bool:
    """Whether in that order the waves are more like plane waves from the labelled directions than they now
    are like those from any direction."""
    anywhere = _expected(array, _steering(array)[0]).transpose(1, 2, 0)
    fits = sum(np.abs(waves[:, frequency] @ gains) ** 2 for frequency, gains in enumerate(anywhere))
    as_it_is = np.max(fits, axis=1).mean() / len(anywhere)
    return _fit(waves[..., order], _expected(array, labelled)) > as_it_is + _GRID_LOSS


def _fit(waves: np.ndarray, expected: np.ndarray) -> float:
    return float(np.mean(np.abs(np.einsum("nfc,nfc->nf", waves, expected)) ** 2))


def best_order(waves: np.ndarray, labelled: np.ndarray, array: MicrophoneArray) -> list[int]:
    """For each microphone, the channel that fits it best if the labels are right."""
    expected, channels = _expected(array, labelled), list(range(array.n_channels))
    if len(channels) <= _MOST_IN_ALL_ORDERS:
        starts = [list(order) for order in permutations(channels)]
    else:  # numbered from another microphone, or the other way round
        starts = [order[turn:] + order[:turn] for order in (channels, channels[::-1]) for turn in channels]
    start = max(starts, key=lambda order: _fit(waves[..., order], expected))
    found = [_improved(order, waves, expected) for order in (channels, start)]
    return max(found, key=lambda order: _fit(waves[..., order], expected))


def _improved(start: list[int], waves: np.ndarray, expected: np.ndarray) -> list[int]:
    """Exchange two channels at a time, for as long as that fits better."""
    heard, wanted = (np.ascontiguousarray(part.reshape(-1, len(start)).T) for part in (waves, expected))
    order, has_changed = list(start), True
    total = (heard[order] * wanted).sum(axis=0)
    while has_changed:
        has_changed = False
        for a, b in combinations(range(len(order)), 2):
            tried = total + (heard[order[b]] - heard[order[a]]) * (wanted[a] - wanted[b])
            if np.vdot(tried, tried).real > 1.0001 * np.vdot(total, total).real:
                order[a], order[b], total, has_changed = order[b], order[a], tried, True
    return order


def describe_order(order: list[int]) -> str:
    """Channels count from 1, as in an audio editor."""
    moved = [place + 1 for place, channel in enumerate(order) if place != channel]
    numbers = [str(channel + 1) for channel in order]
    if len(moved) == 2:
        fault = f"channels {moved[0]} and {moved[1]} are swapped"
    else:
        fault = "the channels are in another order than the array's microphones"
    command = f"sox in.wav out.wav remix {' '.join(numbers)}"
    return f"{fault}. Put them in the order {', '.join(numbers)} (`{command}`), or correct `array`"
