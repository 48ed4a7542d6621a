"""The readable paths under `results/`."""

from pathlib import Path
from typing import Any

from seldflow.config.inference import USAGE_FILE, Usage
from seldflow.config.project import Experiment
from seldflow.planning.experiments import System
from seldflow.planning.features import Caches
from seldflow.planning.graph import Graph, Part, Task
from seldflow.reporting.published import REPORT_FILES


def plan_publishing(
    graph: Graph, name: str, experiment: Experiment, seed: int, system: System, caches: Caches
) -> list[Task]:
    folder, title = graph.results / "experiments" / name / f"seed{seed}", f"{name}, seed {seed}"
    tasks = [_plan_model(graph, folder, title, experiment, system, caches)] if system.checkpoints else []
    origins = system.predictions | {f"{split}_scores.json": task for split, task in system.scores.items()}
    step = graph.step("publish")
    for place, origin in origins.items():
        tasks.append(step.task(f"{title}, {place}", {"origins": {place: origin}}, output=folder / place))
    return tasks


def _plan_model(
    graph: Graph, folder: Path, title: str, experiment: Experiment, system: System, caches: Caches
) -> Task:
    """A model never appears without the thresholds that belong to it."""
    first, decoding = system.checkpoints[0], experiment.decoding
    origins: dict[str, Any] = {"model": system.checkpoints}
    if not experiment.adapt:
        origins = {"model.pt": first, "training.json": Part(first, first.parts[0])}
    usage = Usage(
        prediction=experiment.prediction,
        unify_deg=decoding.unify_deg,
        thresholds=(decoding.untuned_threshold,) * len(caches.classes),
        decoding=decoding,
        video=experiment.video.model_dump(mode="json") if decoding.fusion else None,
        ambisonics=caches.conventions,
    )
    arguments = {
        "origins": origins,
        "usages": {USAGE_FILE: usage.model_dump(mode="json")},
        "tuned": system.predictions["validation"] if decoding.tune_thresholds else None,
    }
    output, *parts = (folder / place for place in (*origins, USAGE_FILE))
    return graph.step("publish").task(f"{title}, {output.name}", arguments, output=output, parts=parts)


def plan_summary(graph: Graph, name: str, rows: list[dict[str, Any]], published: list[Task]) -> Task:
    output = graph.results / "experiments" / name / "summary.csv"
    return graph.step("summary").task(name, {"rows": rows, "after": published}, output=output)


def plan_final(graph: Graph, report: Task, summaries: list[Task]) -> Task:
    output, *parts = (graph.results / name for name in REPORT_FILES)
    arguments = {"report": report, "after": summaries}
    return graph.step("results").task("results", arguments, output=output, parts=parts)
