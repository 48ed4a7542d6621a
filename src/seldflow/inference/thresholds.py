"""A threshold for each class, tuned on validation data."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from seldflow.inference.decoding import decode
from seldflow.recordings.labels import Labels
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import per_class

_CANDIDATES = np.arange(2, 19) / 20


def tune_thresholds(
    pairs: Sequence[tuple[np.ndarray, Labels]],
    default: float,
    unify_deg: float,
    edition: str = "2023",
    spans: Sequence[np.ndarray | None] = (),
) -> np.ndarray:
    """From raw outputs and their labels. In a tie, and for an absent class, the nearest to `default` wins.

    `spans` has, for each pair, the span of a flat array or a line, or None.
    """
    cases = [(out, truth.folded(span), span) for (out, truth), span in zip_longest(pairs, spans)]
    n_classes = pairs[0][0].shape[2]
    candidates = np.array(sorted({default, *_CANDIDATES}, key=lambda value: abs(value - default)))
    costs = []
    for threshold in candidates:
        counts = [
            count(decode(out, threshold, unify_deg, span), truth, n_classes, edition)
            for out, truth, span in cases
        ]
        costs.append(_costs(np.sum(counts, axis=0), edition))
    return candidates[np.argmin(costs, axis=0)]


def _costs(counts: np.ndarray, edition: str) -> np.ndarray:
    """For each class, its part in what that edition's baseline chooses a checkpoint by."""
    references, _, misplaced, false_alarms, misses = counts[:5]
    scores = per_class(counts, edition)
    if edition == "2024":
        return -scores["F"]
    # The official error rate is shared by all classes. Here each class is charged its own.
    errors = np.maximum(misplaced + false_alarms, misses) / np.maximum(references, 1)
    angle_deg = np.nan_to_num(scores["LE"])  # a class whose labels have no direction has none
    return (errors - scores["F"] + angle_deg / 180 - scores["LR"]) * (references > 0)
