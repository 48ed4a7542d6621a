"""The summary, and our figures beside the papers' as CSV, Markdown and LaTeX."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from seldflow.files.atomic import write_text
from seldflow.files.tables import write_table
from seldflow.scoring.notes import caveats

METRICS = ("ER", "F", "LE", "LR", "SELD")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


@dataclass
class Result:
    """One experiment with one seed, as the planner describes it."""

    experiment: str
    seed: int
    metrics: str
    notes: str
    paper: list[list[Any]]
    scores: dict[str, Path]
    predictions: Path | None
    records: list[Path]

    @cached_property
    def test(self) -> dict[str, Any]:
        return self._read("test")

    @cached_property
    def validation_seld(self) -> float | None:
        return self._read("validation").get("SELD_of_present_classes")

    @cached_property
    def remarks(self) -> str:
        """The planner's notes, and what only the labels show."""
        missed = ""
        if absent := self.test.get("absent_classes"):
            missed = f"{len(absent)} class(es) absent from the test labels count as missed"
            if (seld := self.test["present_classes"]["SELD"]) is not None:
                missed += f", and SELD over the others is {show(seld)}"
        return "; ".join(filter(None, [self.notes, *caveats(self.test), missed]))

    def _read(self, split: str) -> dict[str, Any]:
        return json.loads(self.scores[split].read_bytes()) if split in self.scores else {}


def by_experiment(results: Sequence[Result]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.experiment].append(result)
    return groups


def over_seeds(values: Sequence[float | None]) -> tuple[float | None, float | None]:
    """The mean and the sample deviation, where there are enough values for them."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None, stdev(known) if known[1:] else None


def show(value: float | None, metric: str = "") -> str:
    return "" if value is None else f"{value:.1f}" if metric == "LE" else f"{value:.3f}"


def write_summary(path: Path, results: Sequence[Result]) -> None:
    header = ["experiment", "seed", *METRICS, "RDE", "validation_SELD", "metrics", "recordings", "notes"]
    rows = []
    for result in results:
        figures = [*(result.test.get(name) for name in (*METRICS, "RDE")), result.validation_seld]
        rounded = [None if value is None else round(value, 6) for value in figures]
        rows.append(
            [
                result.experiment,
                result.seed,
                *rounded,
                result.metrics,
                result.test.get("recordings", 0),
                result.remarks,
            ]
        )
    write_table(path, header, rows)


def write_comparison(folder: Path, results: Sequence[Result]) -> None:
    """Means over seeds, with a row for each table of a paper in which the experiment stands."""
    header = ["table", "experiment", *METRICS, *(f"paper {name}" for name in METRICS), "metrics", "notes"]
    rows = []
    for name, runs in by_experiment(results).items():
        ours = [show(over_seeds([run.test.get(metric) for run in runs])[0], metric) for metric in METRICS]
        for table, *published in runs[0].paper or [["", *[None] * len(METRICS)]]:
            theirs = ["" if value is None else f"{value:g}" for value in published]
            rows.append([table, name, *ours, *theirs, runs[0].metrics, runs[0].remarks])
    rows.sort(key=lambda row: row[0])
    write_table(folder / "comparison.csv", header, rows)
    plain = [[re.sub(r"\s+", " ", cell) for cell in row] for row in (header, *rows)]
    markdown = [[re.sub(r"([\\`*_\[\]<>|&~$!])", r"\\\1", cell) for cell in row] for row in plain]
    markdown.insert(1, ["---"] * len(header))
    write_text(folder / "comparison.md", "".join(f"| {' | '.join(row)} |\n" for row in markdown))
    # The braces keep a row that starts with * from being read as part of the line break before it.
    latex = [
        "{}" + " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in plain
    ]
    lines = [
        r"\begin{tabular}{ll" + "r" * 2 * len(METRICS) + "ll}",
        latex[0],
        r"\hline",
        *latex[1:],
        r"\end{tabular}",
    ]
    write_text(folder / "comparison.tex", "\n".join(lines) + "\n")
