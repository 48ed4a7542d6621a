"""From caches to scores, for each experiment and seed. Equal stages of different experiments coincide."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from seldflow.config.arrays import ArrayGeometry, array_from, geometry_of
from seldflow.config.loading import Config
from seldflow.config.model import ModelSettings
from seldflow.config.project import Experiment
from seldflow.errors import SeldflowError, some
from seldflow.planning.features import Caches, Planned
from seldflow.planning.graph import Arguments, Graph, Task
from seldflow.planning.keys.plug_ins import plug_in_of
from seldflow.planning.keys.settings import keyed_settings
from seldflow.planning.lineage import taught_recordings

ENSEMBLE_THRESHOLD = 0.4
_TRAINING_COST = 0.004  # seconds per second of audio, for a small network


@dataclass
class System:
    """One experiment with one seed. The dicts are by split."""

    checkpoints: list[Task] = field(default_factory=list)
    recordings: dict[str, dict[str, Planned]] = field(default_factory=dict)
    outputs: dict[str, Task] = field(default_factory=dict)
    predictions: dict[str, Task] = field(default_factory=dict)
    scores: dict[str, Task] = field(default_factory=dict)


@dataclass
class _Data:
    """The recordings of the experiments that have the same data, as the arguments that their tasks take."""

    planned: list[Planned]
    """Those that training may see."""
    seen: Arguments
    recordings: dict[str, dict[str, Planned]]
    unlabelled: dict[str, Arguments]
    """Without labels, so that correcting one predicts nothing again."""


def plan_systems(graph: Graph, config: Config, caches: Caches) -> dict[tuple[str, int], System]:
    systems: dict[tuple[str, int], System] = {}
    shared: dict[tuple[Any, ...], _Data] = {}
    for name, experiment in config.experiments.items():
        for seed in config.project.seeds:
            title, parents = f"{name}, seed {seed}", [systems[parent, seed] for parent in experiment.parents]
            if experiment.ensemble:
                system = _ensemble(graph, title, parents, caches.classes)
            else:
                recordings = caches.recordings(name, experiment)
                identity = (id(recordings), experiment.training.validation)
                if identity not in shared:
                    shared[identity] = _data(graph, title, experiment, recordings)
                system = _networks(graph, title, experiment, seed, shared[identity], parents, caches.classes)
            _decode_and_score(graph, title, experiment, system, caches)
            systems[name, seed] = system
    return systems


def _data(graph: Graph, title: str, experiment: Experiment, recordings: list[Planned]) -> _Data:
    training, video = experiment.training, experiment.model.video
    # The test split reaches training only under its named option.
    splits = {"held-out": ("train", "validation"), "none": ("train",), "test": ("train", "test")}[
        training.validation
    ]
    seen = [r for r in recordings if r["split"] in splits and r["labels"] and (r["video"] or not video)]
    for split in ("train", "test") if training.validation == "test" else ("train",):
        if not any(recording["split"] == split for recording in seen):
            raise SeldflowError(
                f"Experiment {title}: no recording in the split {split!r} has labels{' and video' * video}. "
                "Add some, or build only the target `features`."
            )
    if training.validation == "test":
        # Marked as recorded, so that no training room is held out besides.
        seen = [r | {"synthetic": False} if r["split"] == "test" else r for r in seen]
    groups = {split: [r for r in recordings if r["split"] == split] for split in ("test", "eval")}
    if video:
        _require_video(graph, title, recordings)
        groups = {split: [r for r in group if r["video"]] for split, group in groups.items()}
    groups["validation"] = seen if training.validation != "none" else []
    groups = {split: group for split, group in groups.items() if group}
    return _Data(
        seen,
        Arguments.of(seen, graph),
        {split: {r["name"]: r for r in group} for split, group in groups.items()},
        {
            split: Arguments.of([r | {"labels": None} for r in group], graph)
            for split, group in groups.items()
        },
    )


def _require_video(graph: Graph, title: str, recordings: list[Planned]) -> None:
    """Blank video channels would say that nobody is there, so such recordings cannot be predicted."""
    tested = [r for r in recordings if r["split"] == "test" and r["labels"]]
    if tested and not any(r["video"] for r in tested):
        raise SeldflowError(
            f"Experiment {title}: its model uses video, and no test recording has any: "
            f"{some([r['name'] for r in tested])}. Add their videos."
        )
    if left_out := [r["name"] for r in recordings if not r["video"] and r["split"] in ("test", "eval")]:
        graph.inventory.warnings.append(
            f"{len(left_out)} test or eval recording(s) have no video, so no video model predicts "
            f"them: {some(left_out)}."
        )


def _networks(
    graph: Graph,
    title: str,
    experiment: Experiment,
    seed: int,
    data: _Data,
    parents: Sequence[System],
    classes: list[str],
) -> System:
    training, video = experiment.training, experiment.model.video
    arguments: dict[str, Any] = {
        "model": experiment.model,
        "training": training,
        "kind": experiment.features.kind,
        "classes": classes,
        "recordings": data.seen,
        "video": keyed_settings(experiment.video) if video else None,
    }
    if experiment.metrics == 2024 and training.steps and training.validation != "none":
        arguments["edition"] = "2024"
    for setting, path in (("start_from", training.start_from), ("scaler", training.scaler)):
        if path:
            arguments[setting] = graph.inventory.file(f"{setting}/{title.partition(',')[0]}", path)
    if training.start_from and (plug_in := _plug_in_of(graph, training.start_from)):
        arguments["starts_as"] = ModelSettings(**plug_in)
    if parents:
        arguments["teacher" if experiment.teacher else "start_from"] = parents[0].checkpoints[0]
        arguments |= taught_recordings(parents[0].checkpoints[0], training, data.planned)
    step = graph.step("train", arguments, root=graph.runs, suffix=".pt")
    cost_s = training.steps * training.batch_size * training.clip_s * _TRAINING_COST
    cost_s = min(cost_s, 60 * (training.minutes or cost_s))
    system = System(recordings=data.recordings)
    titles = [f"{title}, {name}" for name in classes] if experiment.adapt else [title]
    for index, name in enumerate(titles):
        task = step.task(
            name, {"seed": seed, "only_class": index if experiment.adapt else None}, cost_s=cost_s
        )
        task.parts = (task.output.with_suffix("") / "record.json",)
        system.checkpoints.append(task)
    for split, unlabelled in data.unlabelled.items():
        shared = {"prediction": experiment.prediction, "split": split, "recordings": unlabelled}
        step = graph.step("predict", shared, root=graph.runs)
        each_s = min(cost_s / 20, len(data.recordings[split]))
        outputs = [
            step.task(f"{name}, {split}", {"model": model}, cost_s=each_s)
            for name, model in zip(titles, system.checkpoints, strict=True)
        ]
        merged = _merge(graph, title, outputs, split, classes, by_class=True) if experiment.adapt else None
        system.outputs[split] = merged or outputs[0]
    return system


def _plug_in_of(graph: Graph, checkpoint: Path) -> dict[str, Any] | None:
    """The file decides the network, so a plug-in that it names belongs in the key."""
    if not checkpoint.exists() and not graph.inventory.recorded("plug-in", checkpoint):
        return None
    return graph.inventory.derived("plug-in", checkpoint, plug_in_of)


def _merge(
    graph: Graph, title: str, members: list[Task], split: str, classes: list[str], *, by_class: bool
) -> Task:
    step = graph.step("merge", {"classes": classes, "by_class": by_class, "split": split}, root=graph.runs)
    return step.task(f"{title}, {split}", {"members": members}, cost_s=0.02 * len(members))


def _ensemble(graph: Graph, title: str, members: Sequence[System], classes: list[str]) -> System:
    system = System()
    for split in ("test", "eval", "validation"):
        having = [member for member in members if split in member.outputs]
        if having and (split != "validation" or len(having) == len(members)):
            outputs = sorted((member.outputs[split] for member in having), key=lambda task: task.key)
            system.outputs[split] = _merge(graph, title, outputs, split, classes, by_class=False)
            # Where one member cannot tell two directions apart, their average cannot either.
            pairs = [pair for member in having for pair in member.recordings[split].items()]
            system.recordings[split] = dict(pairs) | {name: r for name, r in pairs if _geometry(r)}
    return system


def _geometry(recording: Planned) -> ArrayGeometry | None:
    return _geometry_in(recording["details"]) if "details" in recording else None


@cache
def _geometry_in(details: str) -> ArrayGeometry | None:
    array = json.loads(details).get("array")
    return geometry_of(array and array_from(array, "array"))


def _arrays(argument: str, recordings: dict[str, Planned]) -> dict[str, Any]:
    """The argument by which a job folds directions. FOA and STARSS's array need none."""
    arrays = {name: geometry for name, recording in recordings.items() if (geometry := _geometry(recording))}
    return {argument: arrays} if arrays else {}


def _decode_and_score(
    graph: Graph, title: str, experiment: Experiment, system: System, caches: Caches
) -> None:
    decoding = experiment.decoding
    if experiment.ensemble and decoding.threshold is None:
        decoding = decoding.model_copy(update={"threshold": ENSEMBLE_THRESHOLD})
    videos = caches.videos(experiment) if decoding.fusion else {}
    if decoding.fusion and videos.keys().isdisjoint(system.recordings.get("test") or videos):
        raise SeldflowError(
            f"Experiment {title}: decoding.fusion needs video, and no test recording has any."
        )
    labels = {
        split: {name: recording["labels"] for name, recording in group.items() if recording["labels"]}
        for split, group in system.recordings.items()
    }
    tuned = decoding.tune_thresholds
    if tuned and "validation" not in system.outputs:
        raise SeldflowError(f"Experiment {title}: decoding.tune_thresholds needs validation.")
    shared = {
        "decoding": decoding,
        "classes": caches.classes,
        "validation_outputs": system.outputs["validation"] if tuned else None,
        "validation_labels": labels["validation"] if tuned else {},
    }
    if tuned:
        shared |= _arrays("validation_arrays", system.recordings["validation"])
    if tuned and experiment.metrics == 2024:
        shared["edition"] = "2024"
    decode = graph.step("decode", shared, root=graph.runs, suffix="")
    scoring = {"classes": caches.classes, "edition": str(experiment.metrics)}
    score = graph.step("score", scoring, root=graph.runs, suffix=".json")
    for split, outputs in system.outputs.items():
        filmed = {name: videos[name] for name in system.recordings[split] if name in videos}
        name = f"{title}, {split}"
        arrays = _arrays("arrays", system.recordings[split])
        arguments = {"outputs": outputs, "videos": filmed, **arrays}
        system.predictions[split] = decode.task(name, arguments, cost_s=0.1)
        if labels[split] and split != "eval":
            arguments = {"predictions": system.predictions[split], "labels": labels[split], "split": split}
            system.scores[split] = score.task(name, arguments | arrays, cost_s=0.1)
