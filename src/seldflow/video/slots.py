"""From tracks to the six slots that a SELD model sees, and the gaussians file that holds them."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.config.gaussians import GaussianSettings
from seldflow.spatial.directions import to_angles, to_vectors
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.gaussians import N_BINS, N_SLOTS, encode
from seldflow.video.people import PARTS, People, read_people

_AXES = {
    "gaussians": "frame,person,axis,bin",
    "directions": "frame,person,part,xyz",
    "confidence": "frame,person,part",
}
_BLOCK_FRAMES = 1000


def assign_slots(people: People) -> np.ndarray:
    """Each row's slot (rows,), or -1 for a person who has to wait.

    Nobody in view loses their slot. Free slots go to the tallest boxes, which are the nearest people.
    Someone who returns gets their old slot if it is free; others get the one that has been free longest.
    """
    slots = np.full(len(people), -1)
    heights = people.boxes[:, 3] - people.boxes[:, 1]
    owners, last_used = [-1] * N_SLOTS, [-1] * N_SLOTS
    all_tracks = people.track.tolist()
    starts = np.flatnonzero(np.diff(people.frame, prepend=-1, append=-1)).tolist()
    for start, stop in pairwise(starts):
        tracks = all_tracks[start:stop]
        free = sorted((s for s in range(N_SLOTS) if owners[s] not in tracks), key=last_used.__getitem__)
        waiting = [row for row in range(start, stop) if all_tracks[row] not in owners]
        for slot, row in zip(free, sorted(waiting, key=lambda row: -heights[row]), strict=False):
            owners[slot] = all_tracks[row]
        for slot, owner in enumerate(owners):
            if owner in tracks:
                slots[start + tracks.index(owner)], last_used[slot] = slot, start
    return slots


def encode_people(
    people: People, frames: int, settings: GaussianSettings, *, yaw_offset_deg: float = 0.0
) -> dict[str, np.ndarray]:
    """`gaussians` (frames, 6, 2, 64), `directions` (frames, 6, 5, 3) and `confidence` (frames, 6, 5)."""
    people = people[people.confidence.max(axis=1) >= settings.min_confidence]
    slots = assign_slots(people)
    people, slots = people[slots >= 0], slots[slots >= 0]
    confidence = np.zeros((frames, N_SLOTS, len(PARTS)), np.float32)
    confidence[people.frame, slots] = people.confidence
    azimuth, elevation = to_angles(people.directions)
    directions = np.zeros((*confidence.shape, 3), np.float32)
    directions[people.frame, slots] = to_vectors(azimuth + yaw_offset_deg, elevation)
    directions[confidence < settings.min_confidence] = 0
    gaussians = np.empty((frames, N_SLOTS, 2, N_BINS), np.float32)
    for start in range(0, frames, _BLOCK_FRAMES):
        block = slice(start, start + _BLOCK_FRAMES)
        mouths = directions[block, :, 0]
        gaussians[block] = encode(mouths, width_deg=settings.width_deg, height_deg=settings.height_deg)
    return {"gaussians": gaussians, "directions": directions, "confidence": confidence}


def write_gaussians(path: Path, keypoints: Path, settings: GaussianSettings, yaw_offset_deg: float) -> None:
    """Turn a keypoints file into a gaussians file."""
    people, found = read_people(keypoints)
    arrays = encode_people(people, int(found["frames"]), settings, yaw_offset_deg=yaw_offset_deg)
    with store.create(
        path,
        "gaussians",
        settings=settings.model_dump(mode="json"),
        yaw_offset_deg=yaw_offset_deg,
        parts=PARTS,
        rate_hz=LABEL_RATE,
        **{name: found[name] for name in ("source_hash", "time_offset_s", "device", "precision")},
    ) as file:
        for name, array in arrays.items():
            store.add(file, name, array, _AXES[name], rate_hz=LABEL_RATE)
