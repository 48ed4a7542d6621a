"""Which recordings validation may be taken from. Planning and training must agree on it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

Entry = TypeVar("Entry", bound=Mapping[str, Any])


def room_of(recording: Mapping[str, Any]) -> str:
    """Where no room is given, a recording counts as its own."""
    return recording["room"] or recording["name"]


def holdout_candidates(recordings: Sequence[Entry]) -> list[Entry]:
    """The recorded training data, else the synthetic. None where the validation split is as real."""
    training = [recording for recording in recordings if recording["split"] == "train"]
    validation = [recording for recording in recordings if recording["split"] != "train"]
    real = [recording for recording in training if not recording["synthetic"]]
    if any(not recording["synthetic"] for recording in validation) or (validation and not real):
        return []
    return real or training
