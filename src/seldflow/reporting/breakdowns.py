"""Scores taken apart: by room, by polyphony, by recording, and one system against another."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seldflow.recordings.label_files import read_label_files
from seldflow.recordings.labels import Labels
from seldflow.reporting.tables import METRICS, Result
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import jackknife_interval, macro, micro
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


def by_polyphony(run: Result, truth: Mapping[str, Labels], classes: Sequence[str]) -> dict[str, float | None]:
    """Each second counts by the most labelled sources that sound at once in it."""
    groups: dict[str, list[np.ndarray]] = {name: [] for name in POLYPHONIES}
    names = list(run.test["counts"])
    for name, found in zip(names, read_predictions(run, names, classes), strict=True):
        wanted = truth[name]
        seconds = max(wanted.frame.max(initial=0), found.frame.max(initial=0)) // LABEL_RATE + 1
        most = np.bincount(wanted.frame, minlength=seconds * LABEL_RATE).reshape(seconds, -1).max(axis=1)
        for level, group in enumerate(groups.values(), 1):
            inside = np.minimum(most, len(POLYPHONIES)) == level
            sides = found[inside[found.frame // LABEL_RATE]], wanted[inside[wanted.frame // LABEL_RATE]]
            group.append(count(*sides, len(classes), run.metrics))
    return {level: micro_seld(counts, run.metrics) for level, counts in groups.items()}


def worst_recordings(run: Result, number: int) -> list[tuple[str, float]]:
    scored = [(name, micro_seld([counts], run.metrics)) for name, counts in counts_of([run]).items()]
    return sorted(((name, seld) for name, seld in scored if seld is not None), key=lambda pair: -pair[1])[
        :number
    ]


def paired_comparison(first: Sequence[Result], second: Sequence[Result]) -> dict[str, Any] | None:
    """The second's macro figures less the first's. Intervals leave out the same recording in both."""
    sides, edition = [counts_of(first), counts_of(second)], first[0].metrics
    shared = [name for name in sides[0] if name in sides[1]]
    if len(shared) < 2 or second[0].metrics != edition:
        return None
    stacks = [np.array([side[name] for name in shared]) for side in sides]  # (recording, seed, field, class)
    full = [macro(stack.sum(axis=0), edition) for stack in stacks]
    partial = [macro(stack.sum(axis=0) - stack, edition) for stack in stacks]
    rows = []
    for metric in METRICS:
        before, after = (side[metric].mean() for side in full)
        low, high = jackknife_interval(after - before, (partial[1][metric] - partial[0][metric]).mean(axis=1))
        rows.append({"metric": metric, "first": before, "second": after, "low": low, "high": high})
    each = [micro(stack, edition)["SELD"].mean(axis=1) for stack in stacks]
    wins = {"better": int((each[1] < each[0]).sum()), "worse": int((each[1] > each[0]).sum())}
    return {
        "first": first[0].experiment,
        "second": second[0].experiment,
        "rows": rows,
        "recordings": len(shared),
        **wins,
    }
