"""From mono events at positions in a room to a recording and its labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.spatial.timing import LABEL_HOP
from seldflow.synthesis.convolution import convolve_moving, convolve_static
from seldflow.synthesis.rooms import Room

_HIGHEST_PEAK = 0.99
_QUIET_SCENE_DB = -30


@dataclass(frozen=True)
class Event:
    signal: np.ndarray
    """Mono float32 (samples,) at 24 kHz."""
    onset_frame: int
    position: int | np.ndarray
    """An index into the room's positions; for a moving event, one for each 100 ms frame."""
    class_index: int | None
    """None for a sound that gets no label."""
    level_db: float = -30.0
    """The RMS level at the microphone while it is active, in dBFS."""
    active: np.ndarray | None = None
    """Which frames sound; by default all."""
    source: int = 0

    @property
    def frames(self) -> int:
        return -(-len(self.signal) // LABEL_HOP)

    @property
    def positions(self) -> np.ndarray:
        return np.broadcast_to(self.position, self.frames)

    @property
    def active_frames(self) -> np.ndarray:
        return np.arange(self.frames) if self.active is None else np.flatnonzero(self.active)


def spatialize(event: Event, room: Room, audio_format: str) -> np.ndarray:
    """The event as the array hears it (channels, samples), before its level is set."""
    responses, tails = room.responses[audio_format], room.tails.get(audio_format)
    signal = np.asarray(event.signal, np.float32)
    tail = None if tails is None else tails[event.positions[0] % len(tails)]
    visited, order = np.unique(event.positions, return_inverse=True)
    if len(visited) == 1:
        response = responses[visited[0]]
        return convolve_static(signal, response if tail is None else _add(tail.copy(), response))
    early = convolve_moving(signal, np.stack([responses[position] for position in visited])[order])
    return early if tail is None else _add(convolve_static(signal, tail), early)


def _add(longer: np.ndarray, shorter: np.ndarray) -> np.ndarray:
    longer[:, : shorter.shape[1]] += shorter
    return longer


def _energy(audio: np.ndarray, audio_format: str) -> float:
    """Of the sound pressure: W, or the mean over the capsules."""
    pressure = audio[:1] if audio_format == "foa" else audio
    return float(np.mean([channel @ channel for channel in pressure]))


def render(
    events: Sequence[Event],
    room: Room,
    audio_format: str,
    samples: int,
    *,
    snr_db: float | None = None,
    ambience_start: float = 0.0,
) -> np.ndarray:
    """A recording (samples, channels), turned down as a whole where it would clip.

    `snr_db` sets the room's ambience against the labelled events' power over the frames in which any is
    active. `ambience_start` is where in the ambience to begin, from 0 to 1.
    """
    mix = np.zeros((room.responses[audio_format].shape[1], samples), np.float32)
    energy, active = 0.0, set()
    for event in events:
        heard = spatialize(event, room, audio_format)
        wanted = 10 ** (event.level_db / 10) * len(event.active_frames) * LABEL_HOP
        heard *= (wanted / max(_energy(heard, audio_format), 1e-30)) ** 0.5
        rest = mix[:, event.onset_frame * LABEL_HOP :]
        _add(rest, heard[:, : rest.shape[1]])
        if event.class_index is not None:
            energy += wanted
            active.update((event.onset_frame + event.active_frames).tolist())
    if snr_db is not None:
        power = energy / (len(active) * LABEL_HOP) if active else 10 ** (_QUIET_SCENE_DB / 10)
        _add_ambience(mix, room, audio_format, power * 10 ** (-snr_db / 10), ambience_start)
    if (peak := max(mix.max(), -mix.min())) > _HIGHEST_PEAK:
        mix *= _HIGHEST_PEAK / peak
    return np.stack(list(mix), axis=1)


def _add_ambience(mix: np.ndarray, room: Room, audio_format: str, power: float, start: float) -> None:
    ambience, samples = room.ambience[audio_format], mix.shape[1]
    length = ambience.shape[1]
    if length > samples:
        first = int(start * (length - samples))
        noise = np.array(ambience[:, first : first + samples])
    else:
        noise = np.roll(ambience[()], -int(start * length), axis=1)
    noise *= (power * noise.shape[1] / max(_energy(noise, audio_format), 1e-30)) ** 0.5
    for first in range(0, samples, noise.shape[1]):
        _add(mix[:, first:], noise[:, : samples - first])


def label(events: Sequence[Event], room: Room, samples: int) -> Labels:
    """One row for each active frame of each event that has a class, in the order of time."""
    rows = np.array(
        sorted(
            (event.onset_frame + frame, event.class_index, event.source, position)
            for event in events
            if event.class_index is not None
            for frame, position in zip(event.active_frames, event.positions[event.active_frames], strict=True)
            if (event.onset_frame + frame) * LABEL_HOP < samples
        ),
        dtype=np.int64,
    )
    frames, classes, sources, positions = rows.reshape(-1, 4).T
    distances_m = room.distances_m[positions]
    return Labels.from_vectors(
        frames, classes, room.directions[positions], source=sources, distance_m=distances_m
    )
