"""The report, and all that is published with it."""

from typing import Any

from seldflow.config.loading import Config
from seldflow.files.hashing import Source
from seldflow.planning.experiments import System
from seldflow.planning.features import Caches
from seldflow.planning.graph import Graph, Part, Task
from seldflow.planning.publishing import plan_final, plan_publishing, plan_summary
from seldflow.planning.video import plan_keypoints
from seldflow.runtime.packaged import packaged

_PICTURED_VIDEOS = 2


def plan_results(
    graph: Graph, config: Config, caches: Caches, systems: dict[tuple[str, int], System]
) -> Task:
    rows: list[dict[str, Any]] = []
    summaries = []
    tested: dict[str, Any] = {}
    for name in config.listed:
        experiment, own_rows, published = config.experiments[name], [], []
        for seed in config.project.seeds:
            system = systems[name, seed]
            own_rows.append(
                {
                    "experiment": name,
                    "seed": seed,
                    "metrics": str(experiment.metrics),
                    "notes": _notes(config, caches, name, system),
                    "paper": [[table, *figures] for table, figures in experiment.paper.items()],
                    "scores": system.scores,
                    "predictions": system.predictions.get("test"),
                    "records": [Part(task, task.parts[0]) for task in system.checkpoints],
                }
            )
            tested |= system.recordings.get("test", {})
            published += plan_publishing(graph, name, experiment, seed, system, caches)
        summaries.append(plan_summary(graph, name, own_rows, published))
        rows += own_rows
    networks = [name for name, experiment in config.experiments.items() if not experiment.ensemble]
    trained_on = {
        r["name"]: r for name in networks for r in caches.recordings(name, config.experiments[name])
    }
    [template] = graph.inventory.sources([packaged("workflow/report.html")])
    arguments = {
        "rows": rows,
        "classes": caches.classes,
        "compare": config.project.compare,
        "test": [{key: r[key] for key in ("name", "room", "labels")} for r in tested.values() if r["labels"]],
        "training": [
            {key: r[key] for key in ("synthetic", "labels")}
            for r in trained_on.values()
            if r["labels"] and r["split"] == "train"
        ],
        "selections": {task.name: task for task in caches.selections.values()},
        "pictures": _pictures(graph, config, caches),
        "settings": {
            n: config.experiments[n].model_dump(mode="json", exclude_defaults=True) for n in config.listed
        },
        "template": template,
    }
    report = graph.step("report", root=graph.runs, suffix="").task("report", arguments, cost_s=3)
    return plan_final(graph, report, summaries)


def _lineage(config: Config, name: str) -> list[str]:
    return [
        name,
        *(other for parent in config.experiments[name].parents for other in _lineage(config, parent)),
    ]


def _notes(config: Config, caches: Caches, name: str, system: System) -> str:
    """What a reader must know before comparing this row, also if it comes from a teacher or a member."""
    helpers: dict[str, str] = {}
    chosen_on_test = False
    for other in _lineage(config, name):
        experiment = config.experiments[other]
        chosen_on_test |= experiment.training.validation == "test" and not experiment.ensemble
        if experiment.model.video or (experiment.decoding.fusion and other == name):
            keypoints = experiment.video.keypoints
            helpers |= {"detector": keypoints.detector.name, "pose": keypoints.pose.name}
        if other in caches.selections and any(
            source.filtered for source in experiment.events.sources.values()
        ):
            helpers["tagger"] = experiment.events.tagger.name
    stand_ins = sorted(role for role, network in helpers.items() if network.startswith("seldflow.demo."))
    notes = [f"demo models: {' '.join(stand_ins)}"] * bool(stand_ins)
    tested = [recording for _, recording in caches.manifest if recording.split == "test"]
    scored = [r for r in tested if r.labels and r.name in system.recordings.get("test", {})]
    own = config.experiments[name]
    if len(scored) < len(tested):
        needed = "labels, video and" if own.model.video else "both labels and"
        notes.append(f"only {len(scored)} of {len(tested)} test recordings have {needed} this audio format")
    if scored and (own.model.video or own.decoding.fusion):
        notes.append(f"video in {sum(bool(r.video) for r in scored)} of {len(scored)} scored recordings")
    return "; ".join(notes + ["checkpoint chosen on the test split"] * chosen_on_test)


def _pictures(graph: Graph, config: Config, caches: Caches) -> list[dict[str, str | Source | Task | None]]:
    watching = next((e for e in config.experiments.values() if e.model.video or e.decoding.fusion), None)
    if not watching:
        return []
    filmed = [recording for _, recording in caches.manifest if recording.video and recording.video.path]
    shown = sorted(filmed, key=lambda recording: recording.split != "test")[:_PICTURED_VIDEOS]
    keypoints = plan_keypoints(graph, watching.video, shown)
    return [{"name": r.name, "video": r.video, "keypoints": keypoints[r.name]} for r in shown]
