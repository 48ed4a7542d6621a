"""What a teacher or generic model was trained on, where its student could otherwise validate on it."""

from collections.abc import Iterator, Sequence
from typing import Any

from seldflow.config.training import TrainingSettings
from seldflow.errors import SeldflowError
from seldflow.planning.graph import Step, Task
from seldflow.recordings.rooms import holdout_candidates, room_of

_Planned = dict[str, Any]


def taught_recordings(parent: Task, training: TrainingSettings, seen: Sequence[_Planned]) -> dict[str, Any]:
    """Further arguments for a training that starts from `parent`, and may see the recordings `seen`.

    There are none in the usual cases: it holds out no rooms, it has all those that the parent could hold
    out and so takes the same, or it shares no room with the models before it.
    """
    _refuse_known_scenes(parent, seen)
    own = _candidate_rooms(training, seen)
    taught = {
        recording["name"]: room_of(recording)
        for model in _ancestors(parent)
        for recording in model.step.arguments.resolved["recordings"]
        if recording["split"] == "train"
    }
    before = parent.step.arguments.resolved
    inherited = _candidate_rooms(before["training"], before["recordings"])
    takes_the_same = inherited and inherited <= own
    if takes_the_same or own.isdisjoint(taught.values()):
        return {}
    return {"taught": {name: room for name, room in taught.items() if room in own}}


def _refuse_known_scenes(parent: Task, seen: Sequence[_Planned]) -> None:
    """With other `synthesis` settings, validation scenes may be made of what trained an earlier model."""
    for validation in _scene_steps([recording["labels"] for recording in seen], "validation"):
        for model in _ancestors(parent):
            for training in _scene_steps(model.step.arguments.needs, "train"):
                ours, theirs = (step.arguments.keyed["held_out_share"] for step in (validation, training))
                stages = ("rooms", "clips") if ours > theirs else ("rooms",)
                if any(_inputs(validation, stage) & _inputs(training, stage) for stage in stages):
                    raise SeldflowError(
                        f"Experiment {model.name}: trains on sounds or rooms of the validation scenes of a "
                        "model that starts from it. Give both the same `synthesis.held_out_share`, `rooms` "
                        "and `validation_rooms`."
                    )


def _scene_steps(tasks: Sequence[Task], split: str) -> set[Step]:
    """Of the scenes that `tasks` read."""
    steps = {need.step for task in tasks for need in task.arguments.needs}
    return {step for step in steps if step.stage == "scenes" and step.arguments.keyed["split"] == split}


def _inputs(scenes: Step, stage: str) -> set[str]:
    """The hashes of the sounds, or the keys of the rooms."""
    tasks = [task for task in scenes.arguments.needs if task.step.stage == stage]
    if stage == "rooms":
        return {task.key for task in tasks}
    return {source.hash for task in tasks for source in task.arguments.sources}


def _ancestors(model: Task) -> Iterator[Task]:
    yield model
    for need in model.step.arguments.needs:
        if need.step.stage == "train":
            yield from _ancestors(need)


def _candidate_rooms(training: TrainingSettings, recordings: Sequence[_Planned]) -> set[str]:
    if training.validation != "held-out":
        return set()
    return {room_of(recording) for recording in holdout_candidates(recordings)}
