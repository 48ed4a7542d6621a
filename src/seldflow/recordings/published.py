"""The public datasets whose file names carry their splits and rooms, and whose classes are not STARSS's."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Published(NamedTuple):
    title: str
    stem: re.Pattern[str]
    """Its first group is the room, which each fold numbers anew, and its second the fold."""
    splits: dict[int, str]
    """By fold, as in the publishers' baseline. The other folds train."""
    classes: tuple[str, ...]


TAU_2019 = Published(
    "TAU Spatial Sound Events 2019",
    re.compile(r"(split([1-4])_ir\d)_ov\d_\d+"),
    {1: "test", 2: "validation"},
    (
        "knock", "drawer", "clearthroat", "phone", "keysDrop", "speech", "keyboard", "pageturn", "cough",
        "doorslam", "laughter",
    ),
)  # fmt: skip
TAU_2020 = Published(
    "TAU-NIGENS Spatial Sound Events 2020",
    re.compile(r"(fold([1-6])_room\d+)_mix\d+_ov\d"),
    {1: "test", 2: "validation"},
    (
        "alarm", "baby", "crash", "dog", "engine", "female_scream", "female_speech", "fire", "footsteps",
        "knock", "male_scream", "male_speech", "phone", "piano",
    ),
)  # fmt: skip
TAU_2021 = Published(
    "TAU-NIGENS Spatial Sound Events 2021",
    re.compile(r"(fold([1-6])_room\d+)_mix\d+"),
    {5: "validation", 6: "test"},
    tuple(name for name in TAU_2020.classes if name not in ("engine", "fire")),
)
_FOLDERS_2021 = {"dev-train": {1, 2, 3, 4}, "dev-val": {5}, "dev-test": {6}}
_MOST_ROOMS_PER_FOLD = 2
_DCASE_FOLD = re.compile(r"fold\d+_")


def fold_of(stem: str) -> str:
    """The fold that a name in a published form starts with, as `fold4`, or TAU 2019's `split1`."""
    return stem.partition("_")[0] if _DCASE_FOLD.match(stem) or TAU_2019.stem.match(stem) else ""


def recognise(places: Iterable[tuple[str, str]]) -> Published | None:
    """By the subfolder and stem of the recordings of a development set."""
    seen = list(places)
    for published in (TAU_2019, TAU_2020):
        if any(published.stem.match(stem) for _, stem in seen):
            return published
    # STARSS and the generators name their files as 2021 does. Its arrangement of the folds is its own.
    named = [(subfolder, found) for subfolder, stem in seen if (found := TAU_2021.stem.match(stem))]
    folds = {(subfolder, int(found[2])) for subfolder, found in named}
    as_published = all(fold in _FOLDERS_2021.get(subfolder, ()) for subfolder, fold in folds)
    if as_published and any(subfolder != "dev-train" for subfolder, _ in folds):
        return TAU_2021
    if folds == {("", fold) for fold in range(1, 7)}:
        rooms = (int(found[1].rpartition("room")[2]) for _, found in named)
        return TAU_2021 if max(rooms) <= _MOST_ROOMS_PER_FOLD else None
    return None
