"""Drawing what happens in a scene: which clip sounds when, where and how loud."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from seldflow.config.synthesis import SceneRecipe
from seldflow.spatial.directions import to_angles
from seldflow.spatial.timing import LABEL_HOP, LABEL_RATE
from seldflow.synthesis.pool import INTERFERENCE, ClipPool
from seldflow.synthesis.rendering import Event
from seldflow.synthesis.rooms import Room, Track

_SHORTEST_SLOT_FRAMES = 5


class Scene(NamedTuple):
    events: list[Event]
    samples: int
    snr_db: float | None
    ambience_start: float
    notes: list[dict[str, Any]]
    """For the record: one entry per event."""


def compose(
    pool: ClipPool, room: Room, recipe: SceneRecipe, classes: Sequence[str], rng: np.random.Generator
) -> Scene:
    """Each layer is a row of events with pauses between; interfering sounds form one more."""
    frames = round(recipe.duration_s * LABEL_RATE)
    snr_db = None if recipe.snr_db is None else rng.uniform(*recipe.snr_db)
    scene = Scene([], frames * LABEL_HOP, snr_db, rng.random(), [])
    counts = np.array([len(pool.by_class.get(name, ())) for name in classes])
    weights = (
        (counts > 0) * counts ** (1.0 - recipe.balance) * [recipe.class_weights.get(n, 1) for n in classes]
    )
    busy = np.zeros((len(classes), frames), bool)
    longest = round(recipe.longest_event_s * LABEL_RATE)
    for layer in range(recipe.polyphony + (INTERFERENCE in pool.by_class)):
        onset = int(rng.random() * min(recipe.gap_s[1] * LABEL_RATE, frames / 2))
        while onset <= frames - _SHORTEST_SLOT_FRAMES:
            slot, index = min(longest, frames - onset), None
            if layer < recipe.polyphony:
                chances = weights * ~busy[:, onset : onset + _SHORTEST_SLOT_FRAMES].any(axis=1)
                if not chances.any():
                    onset += _SHORTEST_SLOT_FRAMES
                    continue
                index = int(rng.choice(len(classes), p=chances / chances.sum()))
                slot = int(np.append(busy[index, onset : onset + slot], True).argmax())
            name = INTERFERENCE if index is None else classes[index]
            sound = pool.draw(name, slot, rng)
            length = len(sound.active)
            position = _place(room, length, recipe, name not in (recipe.static_classes or ()), rng)
            level_db = rng.uniform(*(recipe.interference_db if index is None else recipe.level_db))
            scene.events.append(Event(sound.signal, onset, position, index, level_db, sound.active, layer))
            scene.notes.append({"class": name or None, **sound.credit, **_describe(scene.events[-1], room)})
            if index is not None and not recipe.same_class_overlap:
                busy[index, onset : onset + length] = True
            onset += length + round(rng.uniform(*recipe.gap_s) * LABEL_RATE)
    return scene


def _place(
    room: Room, frames: int, recipe: SceneRecipe, mobile: bool, rng: np.random.Generator
) -> int | np.ndarray:
    may_move = mobile and room.tracks and frames >= recipe.shortest_move_s * LABEL_RATE
    if may_move and rng.random() < recipe.moving_share:
        speed_deg_s = rng.uniform(*recipe.speed_deg_s) * rng.choice([-1, 1])
        return follow(room.tracks[rng.integers(len(room.tracks))], rng.random(), speed_deg_s, frames)
    return int(rng.integers(len(room.directions)))


def follow(track: Track, start: float, speed_deg_s: float, frames: int) -> np.ndarray:
    """The position (frames,) of a source that sets out at `start` (0 to 1), and turns back at an end."""
    length_deg = track.travelled_deg[-1]
    along = start * length_deg + speed_deg_s * np.arange(frames) / LABEL_RATE
    along = along % length_deg if track.closed else length_deg - np.abs(along % (2 * length_deg) - length_deg)
    steps = np.interp(along, track.travelled_deg, np.arange(len(track.positions)))
    return track.positions[np.rint(steps).astype(int)]


def _describe(event: Event, room: Room) -> dict[str, Any]:
    azimuth_deg, elevation_deg = to_angles(room.directions[event.positions[[0, -1]]])
    return {
        "onset_s": event.onset_frame / LABEL_RATE,
        "offset_s": (event.onset_frame + event.frames) / LABEL_RATE,
        "layer": event.source,
        "level_db": round(event.level_db, 2),
        "moving": bool(np.ptp(event.positions)),
        "azimuth_deg": azimuth_deg.round(1).tolist(),
        "elevation_deg": elevation_deg.round(1).tolist(),
    }
