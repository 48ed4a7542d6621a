"""Metrics and their intervals from counts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from seldflow.scoring.counts import EPSILON, FIELDS
from seldflow.scoring.matching import NO_MATCH_DEG

Metrics = dict[str, np.ndarray]
_HIGHEST = {"F": 1.0, "LR": 1.0, "LE": 180.0, "DOAE": 180.0}
"""All metrics start at 0. The others have no upper limit."""


def highest(metric: str) -> float:
    return _HIGHEST.get(metric, math.inf)


def _mean_of_known(values: np.ndarray, axis: int) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis)


def per_class(counts: np.ndarray, edition: str = "2023") -> Metrics:
    """Each metric (..., class) from counts (..., field, class)."""
    *official, located, directed, undirected = np.moveaxis(counts, -2, 0)
    references, hits, misplaced, false_alarms, misses, angle, distance, relative, errors = official
    matched = hits + misplaced
    error_rate = errors.sum(-1, keepdims=True) / (references.sum(-1, keepdims=True) + EPSILON)
    f_score = hits / np.maximum(matched + (false_alarms + misses) / 2, EPSILON)
    recall = matched / np.maximum(matched + misses, EPSILON)
    empty = NO_MATCH_DEG if edition == "2023" else np.nan
    angle, distance, relative = (
        np.where(number > 0, total / (number + EPSILON), empty)
        for total, number in ((angle, located), (distance, matched), (relative, matched))
    )
    # Where no reference at all has a direction, absent classes get no angle either.
    none_directed = undirected.any(-1, keepdims=True) & ~directed.any(-1, keepdims=True)
    lacks_angle = ((undirected > 0) & (directed == 0)) | none_directed
    angle = np.where(lacks_angle, np.nan, angle)
    metrics = {"ER": np.broadcast_to(error_rate, f_score.shape), "F": f_score, "LE": angle, "LR": recall}
    if edition == "2023":
        of_four = (error_rate + 1 - f_score + angle / 180 + 1 - recall) / 4
        of_three = (error_rate + 1 - f_score + 1 - recall) / 3
        return metrics | {"SELD": np.where(lacks_angle, of_three, of_four)}
    score = _mean_of_known(np.stack([1 - f_score, angle / 180, relative]), 0)
    return metrics | {"SELD": score, "DOAE": angle, "distance_error_m": distance, "RDE": relative}


def macro(counts: np.ndarray, edition: str = "2023", among: Any = slice(None)) -> Metrics:
    """The mean over all classes, present or not, or over those that `among` picks."""
    return {
        name: _mean_of_known(values[..., among], -1) for name, values in per_class(counts, edition).items()
    }


def micro(counts: np.ndarray, edition: str = "2023") -> Metrics:
    return macro(counts.sum(axis=-1, keepdims=True), edition)


def margin_95(variance: np.ndarray, n: int) -> np.ndarray:
    """Half the width of a 95% interval, for an estimate whose variance comes from `n` values."""
    from scipy.special import stdtrit

    return stdtrit(n - 1, 0.975) * np.sqrt(variance)


def jackknife_interval(full: np.ndarray, partials: np.ndarray, further_margin: Any = 0.0) -> np.ndarray:
    """The 95% interval (..., 2) around the bias-corrected value, from leave-one-out values (n, ...).

    `further_margin` is that of another, independent cause of error.
    """
    n = len(partials)
    centre = full - (n - 1) * (partials.mean(axis=0) - full)
    margin = np.hypot(margin_95((n - 1) * partials.var(axis=0), n), further_margin)
    return np.stack([centre - margin, centre + margin], axis=-1)


def summarize(
    counts: np.ndarray, classes: Sequence[str], edition: str = "2023", *, jackknife: bool = False
) -> dict[str, Any]:
    """JSON data for counts (recording, field, class). The macro figures stand at the top level.

    Those count a class without references as missed, as is official. `present_classes` leaves it out.
    """
    total = counts.sum(axis=0)
    present = total[0] > 0
    result = _plain(macro(total, edition)) | {
        "metrics": edition,
        "recordings": len(counts),
        "classes": list(classes),
        "absent_classes": [name for name, is_present in zip(classes, present, strict=True) if not is_present],
        "present_classes": _plain(macro(total, edition, present)),
        "micro": _plain(micro(total, edition)),
        "per_class": _plain(per_class(total, edition)),
    }
    directed, undirected = (total[FIELDS.index(name)] for name in ("directed_rows", "undirected_rows"))
    if undirected.any():
        result["undirected"] = {
            "share": float(undirected.sum() / (directed + undirected).sum()),
            "classes": [
                classes[index] for index in np.flatnonzero((undirected > 0) & (directed == 0)).tolist()
            ],
        }
    if jackknife and len(counts) > 1:
        for key, measure in (("jackknife_95", macro), ("per_class_jackknife_95", per_class)):
            full, partials = measure(total, edition), measure(total - counts, edition)
            intervals = {name: jackknife_interval(full[name], partials[name]) for name in full}
            result[key] = _plain({name: ends.clip(0, highest(name)) for name, ends in intervals.items()})
    return result


def _plain(value: Any) -> Any:
    """Lists for arrays, and None for the NaN that JSON lacks."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if math.isfinite(value) else None
