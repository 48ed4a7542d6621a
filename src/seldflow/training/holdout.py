"""Choosing validation data from the training rooms."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from seldflow.cache import store
from seldflow.cache.index import CachedRecording
from seldflow.cache.labels import load_labels
from seldflow.files.hashing import hash_value

_MAX_SHARE_OF_A_CLASS = 0.5


def room_of(recording: CachedRecording) -> str:
    """Where no room is given, a recording counts as its own."""
    return recording["room"] or recording["name"]


def split_for_validation(
    recordings: Sequence[CachedRecording], n_classes: int, share: float, inherited: Collection[str] = ()
) -> tuple[list[CachedRecording], list[CachedRecording]]:
    """Training and validation recordings. Recorded rooms are held out unless some are already named.

    `inherited` are the rooms that a teacher or generic model held out. Any other it has been trained on.
    """
    training = [recording for recording in recordings if recording["split"] == "train"]
    validation = [recording for recording in recordings if recording["split"] != "train"]
    real = [recording for recording in training if not recording["synthetic"]]
    if any(not recording["synthetic"] for recording in validation) or (validation and not real):
        return training, validation
    rooms = {room_of(recording) for recording in training}
    held = rooms & set(inherited)
    if not held or held == rooms:
        held = _choose_rooms(real or training, n_classes, share)
    validation += [recording for recording in training if room_of(recording) in held]
    return [recording for recording in training if room_of(recording) not in held], validation


def _choose_rooms(recordings: Sequence[CachedRecording], n_classes: int, share: float) -> set[str]:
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
    for room in sorted(frames, key=lambda r: (frames[r] > 2 * wanted, -(events[r] > 0).sum(), hash_value(r))):
        taken = sum(frames[other] for other in held)
        closer = not held or abs(taken + frames[room] - wanted) < abs(taken - wanted)
        if closer and events[room].any() and np.all(sum(events[other] for other in {*held, room}) <= limit):
            held.add(room)
    return held
