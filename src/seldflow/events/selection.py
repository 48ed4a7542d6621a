"""The verdict on every clip, and the report of it."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seldflow.events.filtering import ClassRule, Evidence
from seldflow.files.atomic import write_text
from seldflow.files.tables import write_table

SWEEP = (0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_FAULTS = ("unreadable", "incomplete", "silent")
_FAULTS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Verdict:
    source: str
    name: str
    class_name: str
    reason: str
    """Empty for a clip that is kept."""
    detail: str = ""
    duration_s: float = 0.0
    evidence: Evidence | None = None


def write_report(
    folder: Path,
    verdicts: Sequence[Verdict],
    missing: Mapping[str, int],
    classes: Sequence[str],
    rules: Mapping[str, ClassRule],
) -> None:
    by_class = defaultdict(list)
    for verdict in verdicts:
        by_class[verdict.class_name].append(verdict)
    rows, warnings = [], []
    for name in classes:
        kept = [verdict for verdict in by_class[name] if not verdict.reason]
        reasons = Counter(verdict.reason for verdict in by_class[name] if verdict.reason)
        causes = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        seconds = round(sum(verdict.duration_s for verdict in kept), 1)
        rows.append([name, len(kept), reasons.total(), missing.get(name, 0), seconds, causes])
        if not kept:
            why = causes or "no source has any; see `events.class_ids` and the folder names"
            warnings.append(f"The class {name!r} has NO CLIPS, and will be in no synthetic scene ({why}).")
    write_table(folder / "yield.csv", ["class", "kept", "rejected", "missing", "kept_s", "reasons"], rows)
    write_table(
        folder / "clips.csv",
        ["source", "clip", "class", "duration_s", "verdict", "detail", "own", "foreign", "foreign_tag"],
        map(_clip_row, verdicts),
    )
    write_table(
        folder / "sweep.csv", ["class", "threshold", "value", "kept", "scored"], _sweep(by_class, rules)
    )
    write_text(folder / "warnings.txt", "".join(f"{warning}\n" for warning in warnings))
    _announce(verdicts, warnings)


def _clip_row(verdict: Verdict) -> list[Any]:
    seen = verdict.evidence
    scores = [round(seen.own, 4), round(seen.foreign, 4), seen.foreign_tag] if seen else ["", "", ""]
    facts = [verdict.source, verdict.name, verdict.class_name, round(verdict.duration_s, 3)]
    return [*facts, verdict.reason or "kept", verdict.detail, *scores]


def _sweep(by_class: Mapping[str, Sequence[Verdict]], rules: Mapping[str, ClassRule]) -> Iterator[list[Any]]:
    """The yield as one threshold varies and the other stays as set."""
    for name, rule in rules.items():
        if scored := [verdict.evidence for verdict in by_class[name] if verdict.evidence]:
            for threshold in ("thd1", "thd2"):
                for value in SWEEP:
                    varied = replace(rule, thd1=value) if threshold == "thd1" else replace(rule, thd2=value)
                    yield [name, threshold, value, sum(not varied.objection(e) for e in scored), len(scored)]


def _announce(verdicts: Sequence[Verdict], warnings: Sequence[str]) -> None:
    faulty = [v for v in verdicts if v.reason in _FAULTS or (v.reason == "too short" and "@" not in v.name)]
    for verdict in faulty[:_FAULTS_SHOWN]:
        print(f"Left out {verdict.name}: {verdict.detail or verdict.reason}", file=sys.stderr)
    if len(faulty) > _FAULTS_SHOWN:
        print(f"Left out {len(faulty) - _FAULTS_SHOWN} more; clips.csv lists them.", file=sys.stderr)
    for warning in warnings:
        print(f"WARNING: {warning}", file=sys.stderr)
