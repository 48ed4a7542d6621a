"""Scores as a few lines of text."""

import csv
import sys
from pathlib import Path

_FIGURES = ("ER", "F", "LE", "LR", "SELD", "validation_SELD")


def print_summary(summary: Path, ending: str) -> None:
    with summary.open(encoding="utf-8", newline="") as stream:
        records = list(csv.DictReader(stream))
    rows: list[tuple[str, ...]] = [("experiment", "seed", *_FIGURES, "")]
    for record in records:
        figures = (f"{float(record[name]):.3f}" if record[name] else "-" for name in _FIGURES)
        rows.append((record["experiment"], record["seed"], *figures, record["notes"]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    print("\n".join([*lines, ending]), file=sys.stderr, flush=True)
