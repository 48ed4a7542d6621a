"""The cache files that each experiment reads."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from seldflow.config.project import Experiment
from seldflow.errors import SeldflowError, some
from seldflow.planning.audio import can_give, plan_features, traits_of
from seldflow.planning.graph import Graph, Step, Task
from seldflow.planning.inputs.recordings import Manifest
from seldflow.planning.synthesis import for_the_datasets, plan_synthesis
from seldflow.planning.video import plan_video
from seldflow.recordings.manifest import Recording
from seldflow.synthesis.ingredients import Ingredients

Planned = dict[str, Any]
"""A `CachedRecording` whose files are still Tasks."""


class Caches:
    """Plans each distinct set of data once, however many experiments use it."""

    def __init__(
        self, graph: Graph, manifest: Manifest, classes: list[str], reserved: Ingredients | None = None
    ) -> None:
        self.graph, self.manifest, self.classes, self.reserved = graph, manifest, classes, reserved
        self.selections: dict[str, Task] = {}
        """For the experiments that have scenes, the report on their clips."""
        self._views: dict[tuple[Any, ...], dict[str, Any]] = {}

    def labels(self, recording: Recording[Any]) -> Task | None:
        if not recording.labels:
            return None
        arguments = {"labels": recording.labels, "dialect": recording.dialect}
        if recording.strict_labels:
            arguments["strict"] = True
        if recording.label_entry:
            arguments["entry"] = recording.label_entry
        return self._labels.task(recording.name, arguments, cost_s=0.004)

    def videos(self, experiment: Experiment) -> dict[str, Task]:
        return plan_video(self.graph, experiment.video, [recording for _, recording in self.manifest])

    def recordings(self, name: str, experiment: Experiment) -> list[Planned]:
        """All that the experiment may train on, and all that it predicts."""
        scenes = (experiment.events, experiment.synthesis) if _uses_scenes(experiment) else None
        video = experiment.video if experiment.model.video else None
        identity = (experiment.features, experiment.data, scenes, video)
        if identity not in self._views:
            self._views[identity] = self._plan(name, experiment)
        view = self._views[identity]
        if name not in view["experiments"]:
            view["experiments"].append(name)
        if view["selection"]:
            self.selections[name] = view["selection"]
        return view["recordings"]

    def plan_index(self) -> None:
        if self.graph.inventory.shareable:
            views = [{key: view[key] for key in view if key != "selection"} for view in self._views.values()]
            path = self.graph.cache / "index" / f"{self.graph.inventory.project}.json"
            self.graph.step("index").task("index", {"views": views}, output=path, stamped=True)

    @cached_property
    def conventions(self) -> Any:
        """Of the project's own FOA recordings."""
        return tuple(sorted({r.ambisonics for _, r in self.manifest if r.foa and not r.synthetic}))

    @cached_property
    def _labels(self) -> Step:
        return self.graph.step("labels", {"classes": self.classes})

    def _plan(self, name: str, experiment: Experiment) -> dict[str, Any]:
        kind, data = experiment.features.kind, experiment.data
        audio_format = traits_of(self.graph, kind).audio_format
        chosen: list[Recording[Any]] = [
            recording
            for dataset, recording in self.manifest
            if recording.split in ("test", "eval")
            or (
                (data.datasets is None or {dataset, *recording.also_in} & set(data.datasets))
                and (data.synthetic or not recording.synthetic)
            )
        ]
        selection = None
        if _uses_scenes(experiment):
            settings = for_the_datasets(experiment.synthesis, self.manifest)
            synthesis = plan_synthesis(self.graph, experiment.events, settings, self.classes, self.reserved)
            scenes, selection = synthesis.recordings, synthesis.selection
            if settings.own_array:
                # Ideal FOA would teach the model cues that this array's encoded recordings lack.
                chosen += [replace(scene, foa=None) if scene.mic else scene for scene in scenes]
            else:
                implied = not experiment.synthesis.array
                chosen += [scene if scene.foa else replace(scene, array_implied=implied) for scene in scenes]
        usable = [recording for recording in chosen if can_give(recording, audio_format)]
        left_out = [recording for recording in chosen if not can_give(recording, audio_format)]
        advice = " MIC audio is encoded to FOA once its dataset's `array` gives a geometry."
        advice *= any(recording.mic for recording in left_out)
        if not usable:
            raise SeldflowError(
                f"Experiment {name}: no recording has the {audio_format.upper()} audio that {kind} needs. "
                f"Change features.kind, or add `datasets`.{advice}"
            )
        if labelled := [recording.name for recording in left_out if recording.labels]:
            self.graph.inventory.warnings.append(
                f"{len(labelled)} labelled recording(s) have no {audio_format.upper()} audio, and are left "
                f"out of {kind} experiments: {some(labelled)}.{advice}"
            )
        features = plan_features(self.graph, name, experiment.features, usable)
        videos = self.videos(experiment) if experiment.model.video else {}
        recordings = [
            {
                "name": recording.name,
                "split": recording.split,
                "room": recording.room,
                "synthetic": recording.synthetic,
                **audio,
                "labels": self.labels(recording),
                "video": videos.get(recording.name),
            }
            for recording, audio in zip(usable, features, strict=True)
        ]
        return {
            "experiments": [],
            "kind": kind,
            "classes": self.classes,
            "recordings": recordings,
            "selection": selection,
        }


def _uses_scenes(experiment: Experiment) -> bool:
    """Scenes have no video, so they feed audio-only models alone."""
    return experiment.data.scenes and not experiment.model.video
