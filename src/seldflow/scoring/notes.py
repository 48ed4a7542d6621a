"""What a reader of scores must know, in words."""

from collections.abc import Mapping
from typing import Any

from seldflow.errors import some

_FOLDS = {
    "flat": "a flat array, so directions are folded onto one side of its plane",
    "line": "a line of microphones, so only the angle to that line is scored",
}


def caveats(scores: Mapping[str, Any]) -> list[str]:
    """From the scores' JSON."""
    folded = scores.get("folded", {})
    notes = [f"{number} recording(s) are from {_FOLDS[shape]}" for shape, number in folded.items() if number]
    if undirected := scores.get("undirected"):
        notes.append(_without_directions(undirected["share"], undirected["classes"]))
    return notes


def _without_directions(share: float, classes: list[str]) -> str:
    if share == 1:
        return "no label has a direction, so there is no angle error and all figures measure detection alone"
    note = (
        f"{100 * share:.3g}% of the labels have no direction: they match by class and time, and add no angle"
    )
    return note + (f" ({some(classes)}: detection alone)" if classes else "")
