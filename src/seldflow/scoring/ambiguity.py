"""Recordings whose array cannot tell all directions apart, and what the scores say about them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from seldflow.spatial.arrays import MicrophoneArray

if TYPE_CHECKING:
    from seldflow.config.arrays import ArrayGeometry

K = TypeVar("K")


def spans_of(arrays: "Mapping[K, ArrayGeometry | None] | None") -> dict[K, np.ndarray]:
    """The span of each array that is flat or a line. The others need no folding, and are left out."""
    known = {key: geometry for key, geometry in (arrays or {}).items() if geometry}
    spans = {geometry: MicrophoneArray(**geometry.model_dump()).span for geometry in set(known.values())}
    return {key: spans[geometry] for key, geometry in known.items() if len(spans[geometry]) < 3}


def count_folded(spans: Iterable[np.ndarray]) -> dict[str, dict[str, int]]:
    """The part of the scores' JSON that says how many recordings were folded. Empty if none was."""
    ranks = [len(span) for span in spans]
    return {"folded": {"flat": ranks.count(2), "line": ranks.count(1)}} if ranks else {}
