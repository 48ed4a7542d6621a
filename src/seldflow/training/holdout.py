"""Choosing validation data from the training rooms."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seldflow.cache import store
from seldflow.cache.index import CachedRecording
from seldflow.cache.labels import load_labels
from seldflow.files.hashing import hash_value
from seldflow.recordings.rooms import holdout_candidates, room_of

_MAX_SHARE_OF_A_CLASS = 0.5


def split_for_validation(
    recordings: Sequence[CachedRecording],
    n_classes: int,
    share: float,
    parent: Mapping[str, Any] | None = None,
    taught: Mapping[str, str] | None = None,
) -> tuple[list[CachedRecording], list[CachedRecording]]:
    """Training and validation recordings. Recorded rooms are held out unless some are already named.

    Nothing validates that the model to start from was trained on. `parent` is that model's record, and
    `taught` has the rooms of the recordings that the plan offered to it or to a model before it.
    """
    parent = parent or {}
    heard = set(parent.get("trained_features", ()))
    training = [recording for recording in recordings if recording["split"] == "train"]
    validation = [r for r in recordings if r["split"] != "train" and r["features"].stem not in heard]
    if not (candidates := holdout_candidates([*training, *validation])):
        return training, validation
    spoiled = _trained_rooms(parent, taught) | {room_of(r) for r in training if r["features"].stem in heard}
    rooms = {room_of(recording) for recording in training}
    held = rooms & set(parent.get("validation_rooms", ())) - spoiled
    if not held or held == rooms:
        held = _choose_rooms(candidates, n_classes, share, spoiled)
    validation += [recording for recording in training if room_of(recording) in held]
    return [recording for recording in training if room_of(recording) not in held], validation


def describe_split(
    training: Sequence[CachedRecording],
    validation: Sequence[CachedRecording],
    parent: Mapping[str, Any] | None = None,
    taught: Mapping[str, str] | None = None,
) -> dict[str, list[str]]:
    """For a checkpoint's record. What the models before it were trained on counts as its own."""
    parent = parent or {}
    features = {*parent.get("trained_features", ()), *(recording["features"].stem for recording in training)}
    return {
        "validation": [recording["name"] for recording in validation],
        "validation_rooms": sorted({room_of(recording) for recording in validation}),
        "trained_rooms": sorted(_trained_rooms(parent, taught) | set(map(room_of, training))),
        "trained_features": sorted(features),
    }


def _trained_rooms(parent: Mapping[str, Any], taught: Mapping[str, str] | None) -> set[str]:
    held_out = set(parent.get("validation", ()))
    offered = {room for name, room in (taught or {}).items() if name not in held_out}
    return offered | set(parent.get("trained_rooms", ()))


def _choose_rooms(
    recordings: Sequence[CachedRecording], n_classes: int, share: float, spoiled: set[str]
) -> set[str]:
    """Classes cluster by room, so only rooms that leave at least half of every class behind may go."""
    frames: dict[str, int] = defaultdict(int)
    events: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(n_classes))
    for recording in recordings:
        assert recording["labels"]
        with store.open_file(recording["features"]) as file:
            frames[room_of(recording)] += len(file["features"])
        events[room_of(recording)] += np.bincount(
            load_labels(recording["labels"]).class_index, None, n_classes
        )
    wanted, limit = share * sum(frames.values()), _MAX_SHARE_OF_A_CLASS * sum(events.values())
    held: set[str] = set()
    # Rooms with more classes tell more, and those of a fitting size cost less. The hash is a fixed shuffle.
    for room in sorted(
        set(frames) - spoiled, key=lambda r: (frames[r] > 2 * wanted, -(events[r] > 0).sum(), hash_value(r))
    ):
        taken = sum(frames[other] for other in held)
        closer = not held or abs(taken + frames[room] - wanted) < abs(taken - wanted)
        if closer and events[room].any() and np.all(sum(events[other] for other in {*held, room}) <= limit):
            held.add(room)
    return held
