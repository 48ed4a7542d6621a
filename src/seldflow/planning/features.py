"""The cache files that each experiment reads."""

from functools import cached_property
from typing import Any

from seldflow.config.features import AUDIO_FORMAT
from seldflow.config.project import Experiment
from seldflow.errors import SeldflowError, some
from seldflow.planning.graph import Graph, Step, Task
from seldflow.planning.readings import audio_arguments
from seldflow.planning.recordings import Manifest
from seldflow.planning.synthesis import plan_synthesis
from seldflow.planning.video import plan_video
from seldflow.recordings.manifest import Recording
from seldflow.synthesis.ingredients import Ingredients

Planned = dict[str, Any]
"""A `CachedRecording` whose files are still Tasks."""

_FEATURE_COST_S = {"foa-iv": 0.06, "mic-gcc": 0.1, "salsa-lite": 0.3}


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
        audio_format = AUDIO_FORMAT[kind]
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
            synthesis = plan_synthesis(
                self.graph, experiment.events, experiment.synthesis, self.classes, self.reserved
            )
            chosen, selection = chosen + synthesis.recordings, synthesis.selection
        usable = [recording for recording in chosen if getattr(recording, audio_format)]
        if not usable:
            raise SeldflowError(
                f"Experiment {name}: no recording has the {audio_format.upper()} audio that {kind} needs. "
                "Change features.kind, or add `datasets`."
            )
        if left_out := [r.name for r in chosen if r.labels and not getattr(r, audio_format)]:
            self.graph.inventory.warnings.append(
                f"{len(left_out)} labelled recording(s) have no {audio_format.upper()} audio, and are left "
                f"out of {kind} experiments: {some(left_out)}."
            )
        step = self.graph.step("audio_features", {"features": experiment.features})
        videos = self.videos(experiment) if experiment.model.video else {}
        recordings = []
        for recording, arguments in zip(
            usable, audio_arguments(self.graph, usable, audio_format), strict=True
        ):
            recordings.append(
                {
                    "name": recording.name,
                    "split": recording.split,
                    "room": recording.room,
                    "synthetic": recording.synthetic,
                    "features": step.task(recording.name, arguments, cost_s=_FEATURE_COST_S[kind]),
                    "labels": self.labels(recording),
                    "video": videos.get(recording.name),
                }
            )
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
