"""The self-contained HTML report."""

import json
import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
import yaml

from seldflow.cache.labels import load_labels
from seldflow.files.tables import read_rows
from seldflow.reporting import breakdowns, figures
from seldflow.reporting.tables import METRICS, Result, by_experiment, over_seeds, show
from seldflow.runtime.times import read_times
from seldflow.spatial.timing import LABEL_RATE

_PACKAGES = ("seldflow", "snakemake", "torch", "numpy", "scipy", "numba", "h5py")
_WORST_SHOWN = 3


def render(
    template: Path,
    results: Sequence[Result],
    *,
    classes: list[str],
    compare: Sequence[str] | None,
    test: Sequence[Mapping[str, Any]],
    training: Sequence[Mapping[str, Any]],
    selections: Mapping[str, Path],
    pictures: Sequence[Mapping[str, Any]],
    settings: Mapping[str, Any],
) -> str:
    groups = by_experiment(results)
    scored = {name: runs for name, runs in groups.items() if runs[0].test.get("counts")}
    rows = {name: _overview(runs) for name, runs in groups.items()}
    # The featured system is chosen on validation, like everything else.
    validated = [name for name in scored if rows[name]["validation"] is not None]
    featured = min(validated, key=lambda name: rows[name]["validation"], default=next(iter(scored), None))
    pair = compare or [*scored][:1] + [*scored][1:][-1:]
    truth = {recording["name"]: load_labels(recording["labels"]) for recording in test}
    rooms = {recording["name"]: recording["room"] for recording in test}
    records = {}
    for name, runs in groups.items():
        paths = tuple(path for run in runs for path in run.records)
        if paths and paths not in records:
            records[paths] = name
    curves = {name: [json.loads(path.read_bytes()) for path in paths] for paths, name in records.items()}
    with matplotlib.rc_context(figures.STYLE):
        content = {
            "rows": rows,
            "featured": featured,
            "comparison": breakdowns.paired_comparison(groups[pair[0]], groups[pair[1]])
            if pair[1:]
            else None,
            "by_class": {name: _by_class(runs, classes) for name, runs in scored.items()},
            "by_room": {name: breakdowns.by_room(runs, rooms) for name, runs in scored.items()},
            "by_polyphony": {
                name: breakdowns.by_polyphony(runs[0], truth, classes) for name, runs in scored.items()
            },
            "class_details": scored[featured][0].test if featured else None,
            "curves": figures.training_curves(curves),
            "devices": sorted(
                {f"{run['device']} in {run['precision']}" for runs in curves.values() for run in runs}
            ),
            "timelines": _timelines(scored[featured][0], truth, classes) if featured else [],
            "pictures": [_picture(picture) for picture in pictures],
            "balance": figures.class_balance(_labelled_minutes(training, len(classes)), classes),
            "yields": {name: _yield(folder) for name, folder in selections.items()},
            "times": read_times(),
            "settings": {
                name: yaml.safe_dump(values, allow_unicode=True) for name, values in settings.items()
            },
            "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        }
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(template.read_text("utf-8")).render(content, metrics=METRICS, show=show)


def _overview(runs: Sequence[Result]) -> dict[str, Any]:
    cells = {}
    for metric in METRICS:
        mean, spread = over_seeds([run.test.get(metric) for run in runs])
        intervals = [run.test.get("jackknife_95", {}).get(metric, (None, None)) for run in runs]
        low, high = (over_seeds(ends)[0] for ends in zip(*intervals, strict=True))
        cells[metric] = {"mean": mean, "spread": spread, "low": low, "high": high}
    validation = over_seeds([run.validation_seld for run in runs])[0]
    return {"cells": cells, "validation": validation, "seeds": len(runs), "run": runs[0]}


def _by_class(runs: Sequence[Result], classes: Sequence[str]) -> dict[str, float | None]:
    return {
        name: over_seeds([run.test["per_class"]["F"][n] for run in runs])[0] for n, name in enumerate(classes)
    }


def _timelines(run: Result, truth: Mapping[str, Any], classes: Sequence[str]) -> list[tuple[str, float, str]]:
    worst = breakdowns.worst_recordings(run, _WORST_SHOWN)
    found = breakdowns.read_predictions(run, [name for name, _ in worst], classes)
    return [
        (name, seld, figures.timeline(breakdowns.as_scored(run, name, truth[name]), events, classes))
        for (name, seld), events in zip(worst, found, strict=True)
    ]


def _picture(picture: Mapping[str, Any]) -> tuple[str, str]:
    from seldflow.video.drawing import draw_frame

    return picture["name"], figures.photograph(draw_frame(picture["video"].file, picture["keypoints"]))


def _labelled_minutes(training: Sequence[Mapping[str, Any]], n_classes: int) -> dict[str, np.ndarray]:
    minutes: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(n_classes))
    for recording in training:
        frames = np.bincount(load_labels(recording["labels"]).class_index, minlength=n_classes)
        minutes["synthetic" if recording["synthetic"] else "real"] += frames / LABEL_RATE / 60
    return minutes


def _yield(folder: Path) -> dict[str, Any]:
    header, *rows = (row.cells for row in read_rows(folder / "yield.csv"))
    return {
        "header": header,
        "rows": rows,
        "warnings": (folder / "warnings.txt").read_text("utf-8").splitlines(),
    }
