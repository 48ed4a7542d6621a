"""Scores taken apart: by room, by polyphony, by recording, and one system against another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seldflow.recordings.label_files import read_label_files
from seldflow.recordings.labels import Labels
from seldflow.reporting.tables import METRICS, Result
from seldflow.scoring.counts import count, scored_frames
from seldflow.scoring.metrics import highest, jackknife_interval, macro, margin_95, micro
from seldflow.spatial.timing import LABEL_RATE

POLYPHONIES = ("1", "2", "3 or more")


def counts_of(runs: Sequence[Result]) -> dict[str, np.ndarray]:
    """Each recording's counts (seed, field, class)."""
    return {
        name: np.array([run.test["counts"][name] for run in runs]) for name in runs[0].test.get("counts", {})
    }


def micro_seld(counts: Sequence[np.ndarray], edition: str) -> float | None:
    """The mean over seeds. Micro, because a part of the data seldom has every class."""
    total = np.sum(counts, axis=0)
    return float(micro(total, edition)["SELD"].mean()) if counts and total[..., 0, :].any() else None


def by_room(runs: Sequence[Result], rooms: Mapping[str, str]) -> dict[str, float | None]:
    groups = defaultdict(list)
    for name, counts in counts_of(runs).items():
        groups[rooms[name] or "no room"].append(counts)
    return {room: micro_seld(counts, runs[0].metrics) for room, counts in groups.items()}


def read_predictions(run: Result, names: Sequence[str], classes: Sequence[str]) -> list[Labels]:
    assert run.predictions
    paths = [run.predictions / f"{name}.csv" for name in names]
    return read_label_files(paths, classes, dialect="baseline2024", predictions=True)


def as_scored(run: Result, name: str, references: Labels) -> Labels:
    """Folded, if that recording's array is flat or a line. The workflow's predictions already are."""
    span = run.test.get("spans", {}).get(name)
    return references.folded(np.array(span)) if span else references


def by_polyphony(run: Result, truth: Mapping[str, Labels], classes: Sequence[str]) -> dict[str, float | None]:
    """Each second counts by the most labelled sources that sound at once in it."""
    groups: dict[str, list[np.ndarray]] = {name: [] for name in POLYPHONIES}
    names = list(run.test["counts"])
    for name, found in zip(names, read_predictions(run, names, classes), strict=True):
        wanted = as_scored(run, name, truth[name])
        length = scored_frames(found, wanted)
        levels = [np.minimum(_most_sources(wanted, side.frame), len(POLYPHONIES)) for side in (found, wanted)]
        for level, group in enumerate(groups.values(), 1):
            sides = found[levels[0] == level], wanted[levels[1] == level]
            group.append(count(*sides, len(classes), run.metrics, length))
    return {level: micro_seld(counts, run.metrics) for level, counts in groups.items()}


def _most_sources(truth: Labels, frames: np.ndarray) -> np.ndarray:
    """For each of `frames`, the most labelled sources that sound at once in its second."""
    labelled, sources = np.unique(truth.frame, return_counts=True)
    seconds, second_of = np.unique(np.concatenate([labelled, frames]) // LABEL_RATE, return_inverse=True)
    most = np.zeros(len(seconds), dtype=np.int64)
    np.maximum.at(most, second_of[: len(labelled)], sources)
    return most[second_of[len(labelled) :]]


def worst_recordings(run: Result, number: int) -> list[tuple[str, float]]:
    scored = [(name, micro_seld([counts], run.metrics)) for name, counts in counts_of([run]).items()]
    return sorted(((name, seld) for name, seld in scored if seld is not None), key=lambda pair: -pair[1])[
        :number
    ]


def paired_comparison(first: Sequence[Result], second: Sequence[Result]) -> dict[str, Any] | None:
    """The second's macro figures less the first's.

    Each interval covers the choice of recordings, leaving out the same one in both, and the seeds' spread.
    With one seed that spread is unknown, and so is `beyond_chance`.
    """
    sides, edition = [counts_of(first), counts_of(second)], first[0].metrics
    shared = [name for name in sides[0] if name in sides[1]]
    if len(shared) < 2 or second[0].metrics != edition:
        return None
    stacks = [np.array([side[name] for name in shared]) for side in sides]  # (recording, seed, field, class)
    full = [macro(stack.sum(axis=0), edition) for stack in stacks]
    partial = [macro(stack.sum(axis=0) - stack, edition) for stack in stacks]
    same_networks = all(a.records and a.records == b.records for a, b in zip(first, second, strict=True))
    rows = []
    for metric in METRICS:
        before, after = (side[metric] for side in full)
        interval = jackknife_interval(
            (after - before).mean(),
            (partial[1][metric] - partial[0][metric]).mean(axis=1),
            _seed_margin(before, after, same_networks),
        )
        low, high = interval.clip(-highest(metric), highest(metric))
        # Under the 2024 metrics, a system that matches nothing has no angle.
        if np.isfinite(interval).all():
            figures = {"first": before.mean(), "second": after.mean(), "low": low, "high": high}
            beyond_chance = bool(low > 0 or high < 0) if len(first) > 1 else None
            rows.append({"metric": metric, **figures, "beyond_chance": beyond_chance})
    each = [micro(stack, edition)["SELD"].mean(axis=1) for stack in stacks]
    wins = {"better": int((each[1] < each[0]).sum()), "worse": int((each[1] > each[0]).sum())}
    return {
        "first": first[0].experiment,
        "second": second[0].experiment,
        "rows": rows,
        "recordings": len(shared),
        "seeds": len(first),
        **wins,
    }


def _seed_margin(before: np.ndarray, after: np.ndarray, same_networks: bool) -> np.ndarray | float:
    """Of the difference of two means over seeds. Where both decode the same networks, their luck cancels."""
    if len(before) < 2:
        return 0.0
    variance = (after - before).var(ddof=1) if same_networks else before.var(ddof=1) + after.var(ddof=1)
    return margin_95(variance / len(before), len(before))
