"""What a teacher or generic model was trained on, where its student could otherwise validate on it."""

from collections.abc import Iterator, Sequence
from typing import Any

from seldflow.config.training import TrainingSettings
from seldflow.planning.graph import Task
from seldflow.recordings.rooms import holdout_candidates, room_of

_Planned = dict[str, Any]


def taught_recordings(parent: Task, training: TrainingSettings, seen: Sequence[_Planned]) -> dict[str, Any]:
    """Further arguments for a training that starts from `parent`, and may see the recordings `seen`.

    There are none in the usual cases: it holds out no rooms, it has all those that the parent could hold
    out and so takes the same, or it shares no room with the models before it.
    """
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


def _ancestors(model: Task) -> Iterator[Task]:
    yield model
    for need in model.step.arguments.needs:
        if need.step.stage == "train":
            yield from _ancestors(need)


def _candidate_rooms(training: TrainingSettings, recordings: Sequence[_Planned]) -> set[str]:
    if training.validation != "held-out":
        return set()
    return {room_of(recording) for recording in holdout_candidates(recordings)}
