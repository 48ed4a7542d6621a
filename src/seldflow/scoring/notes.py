"""What a reader of scores must know, in words."""

from collections.abc import Mapping
from typing import Any

_FOLDS = {
    "flat": "a flat array, so directions are folded onto one side of its plane",
    "line": "a line of microphones, so only the angle to that line is scored",
}


def caveats(scores: Mapping[str, Any]) -> list[str]:
    """From the scores' JSON."""
    folded = scores.get("folded", {})
    return [f"{number} recording(s) are from {_FOLDS[shape]}" for shape, number in folded.items() if number]
