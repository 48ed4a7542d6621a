"""Shoebox rooms: early reflections from pyroomacoustics' image sources, then a diffuse tail.

The tail has the energy and decay that the image model would give, at a fraction of its cost. Each
response starts at its direct sound, so labels need no correction for the time of flight.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from seldflow.config.synthesis import Shoebox
from seldflow.errors import SeldflowError
from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.channels import N_CHANNELS, SPEED_OF_SOUND_M_S
from seldflow.spatial.directions import normalize, to_vectors
from seldflow.spatial.timing import SAMPLE_RATE
from seldflow.synthesis.arrays import (
    DELAY_STEPS,
    ambient_noise,
    array_pulses,
    diffuse_noise,
    pulse_span,
    pulses,
)
from seldflow.synthesis.naming import FORMATS
from seldflow.synthesis.rooms import Room

_EARLY_TAPS = 1200
_IMAGE_ORDER = 3
_TAIL_VARIANTS = 4
_TRACKS, _TRACK_POSITIONS = 4, 120
_WALL_GAP_M = 0.2


def draw_room(ranges: Shoebox, rng: np.random.Generator, array: MicrophoneArray | None = None) -> Room:
    """A random room, with closed tracks around the microphone that rise, fall and vary in distance."""
    size_m = np.array([*rng.uniform(*ranges.side_m, 2), rng.uniform(*ranges.height_m)])
    microphone_m = size_m * [*rng.uniform(0.35, 0.65, 2), 0] + [
        0,
        0,
        min(rng.uniform(1.2, 1.6), size_m[2] / 2),
    ]
    edges_deg = np.linspace(*ranges.elevation_deg, _TRACKS + 1)
    tracks = []
    for low_deg, high_deg in pairwise(edges_deg):
        turn = (np.arange(_TRACK_POSITIONS) + rng.random()) * 2 * np.pi / _TRACK_POSITIONS
        rise, reach = (
            0.5 + 0.5 * np.sin(rng.integers(1, 4) * turn + rng.uniform(0, 2 * np.pi)) for _ in "rr"
        )
        directions = to_vectors(np.rad2deg(turn), low_deg + (high_deg - low_deg) * rise)
        nearest_m, farthest_m = np.sort(rng.uniform(*ranges.distance_m, 2))
        space_m = np.where(directions > 0, size_m - microphone_m, microphone_m) - _WALL_GAP_M
        to_wall_m = (space_m / np.maximum(np.abs(directions), 1e-9)).min(axis=1)
        tracks.append(
            directions * np.minimum(nearest_m + (farthest_m - nearest_m) * reach, to_wall_m)[:, None]
        )
    breaks = range(0, _TRACKS * _TRACK_POSITIONS, _TRACK_POSITIONS)
    return simulate_room(
        size_m,
        microphone_m,
        np.concatenate(tracks),
        rng.uniform(*ranges.rt60_s),
        rng,
        breaks=breaks,
        array=array,
    )


def simulate_room(
    size_m: ArrayLike,
    microphone_m: ArrayLike,
    sources_m: ArrayLike,
    rt60_s: float,
    rng: np.random.Generator,
    *,
    breaks: Sequence[int] = (),
    array: MicrophoneArray | None = None,
) -> Room:
    """Responses for sources (positions, 3) that are given relative to the microphone.

    They are those of `array` as the format MIC, or else those of FOA and STARSS's array.
    """
    size, microphone, sources = (np.asarray(value, float) for value in (size_m, microphone_m, sources_m))
    inside = np.vstack([sources + microphone, microphone])
    if (inside <= 0).any() or (inside >= size).any():
        raise SeldflowError(f"A source or the microphone lies outside the room of {size.tolist()} m.")
    distances_m = np.linalg.norm(sources, axis=1)
    free_time_s = 2 * size.prod() / (size @ np.roll(size, 1)) / SPEED_OF_SOUND_M_S  # between reflections
    tails = {}
    if rt60_s > 0:
        absorption = 1 - 10 ** (-6 * free_time_s / rt60_s)  # Eyring
        images, gains = _image_sources(size, microphone, sources, absorption)
        tails = _tails(size.prod(), free_time_s, rt60_s, float(distances_m.mean()), rng, array)
    else:
        images, gains = sources[:, None], np.ones((len(sources), 1))
    return Room(
        normalize(sources),
        distances_m,
        _early_responses(images, gains, distances_m, array),
        tails,
        ambient_noise(rng, array),
        breaks,
        {"size_m": size.tolist(), "microphone_m": microphone.tolist(), "rt60_s": rt60_s},
    )


def _image_sources(
    size_m: np.ndarray, microphone_m: np.ndarray, sources_m: np.ndarray, absorption: float
) -> tuple[np.ndarray, np.ndarray]:
    """Images (positions, images, 3) relative to the microphone, and what the walls leave of each."""
    import pyroomacoustics

    walls = pyroomacoustics.Material(float(absorption))
    room = pyroomacoustics.ShoeBox(size_m, fs=SAMPLE_RATE, materials=walls, max_order=_IMAGE_ORDER)
    room.add_microphone(microphone_m)
    for source in sources_m:
        room.add_source(source + microphone_m)
    room.image_source_model()
    images = np.stack([source.images.T for source in room.sources]) - microphone_m
    return images, np.stack([source.damping[0] for source in room.sources])


def _early_responses(
    images_m: np.ndarray, gains: np.ndarray, distances_m: np.ndarray, array: MicrophoneArray | None
) -> dict[str, np.ndarray]:
    paths_m = np.linalg.norm(images_m, axis=-1)
    late_s = np.maximum(paths_m - distances_m[:, None], 0) / SPEED_OF_SOUND_M_S
    starts, fractions = np.divmod(np.rint(late_s * SAMPLE_RATE * DELAY_STEPS).astype(int), DELAY_STEPS)
    _, pulse_taps = pulse_span(array)
    heard = starts <= _EARLY_TAPS - pulse_taps
    taps = starts[heard].max() + pulse_taps
    channels = {"mic": array.n_channels} if array else dict.fromkeys(FORMATS, N_CHANNELS)
    responses = {name: np.zeros((len(images_m), count, taps), np.float32) for name, count in channels.items()}
    for image in range(images_m.shape[1]):
        rows = np.flatnonzero(heard[:, image])
        amplitudes = (gains[rows, image] / paths_m[rows, image]).astype(np.float32)[:, None, None]
        for name, response in responses.items():
            windows = np.lib.stride_tricks.sliding_window_view(response, pulse_taps, axis=2, writeable=True)
            waves = normalize(images_m[rows, image]), fractions[rows, image]
            arrivals = array_pulses(*waves, array) if array else pulses(*waves, name)
            windows[rows, :, starts[rows, image]] += amplitudes * arrivals
    return responses


def _tails(
    volume_m3: float,
    free_time_s: float,
    rt60_s: float,
    distance_m: float,
    rng: np.random.Generator,
    array: MicrophoneArray | None,
) -> dict[str, np.ndarray]:
    taps = max(round(rt60_s * SAMPLE_RATE), _EARLY_TAPS)
    centre, pulse_taps = pulse_span(array)
    after_s = (np.arange(taps) - centre) / SAMPLE_RATE
    flight_s = after_s + distance_m / SPEED_OF_SOUND_M_S
    # Within the early part the tail stands only for images of higher order; after it, for all.
    early = np.arange(taps) < _EARLY_TAPS - pulse_taps + centre
    reflections = flight_s / free_time_s
    share = np.where(early, np.clip((reflections - _IMAGE_ORDER + 0.5) / 2, 0, 1) * (after_s > 0.002), 1)
    reflections = np.where(early, np.maximum(reflections, _IMAGE_ORDER + 1), reflections)
    # One image per room volume, each falling as 1/r², brings 4 pi c / V of energy per second.
    power = 4 * np.pi * SPEED_OF_SOUND_M_S / volume_m3 / SAMPLE_RATE
    envelope = np.sqrt(power * share * 10 ** (-6 * reflections * free_time_s / rt60_s)).astype(np.float32)
    variants = [diffuse_noise(taps, rng, array) for _ in range(_TAIL_VARIANTS)]
    return {name: np.stack([noise[name] for noise in variants]) * envelope for name in variants[0]}
