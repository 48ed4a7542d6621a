"""A model never validates on what it, or a model before it, was trained on."""

from dataclasses import replace

import pytest
from factories import cache_recordings, write_dataset, write_recording
from projects import TINY_MODEL, Project
from synthesis.projects import write_noises

from seldflow import SeldflowError
from seldflow.config.model import ModelSettings
from seldflow.config.training import TrainingSettings
from seldflow.models.checkpoint import load_checkpoint
from seldflow.training.holdout import describe_split, split_for_validation
from seldflow.training.run import Run, train


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    for room in range(6):
        write_recording(folder, "dev-train", f"fold3_room{room}_mix001", room, seconds=1, formats=("foa",))
    return cache_recordings(folder, folder / "cache")


def held(recordings, parent, taught=None):
    return [r["room"] for r in split_for_validation(recordings, 2, 0.5, parent, taught)[1]]


def test_a_student_holds_out_only_rooms_that_are_new(rooms):
    teacher = describe_split(rooms[:3], [])
    assert held(rooms[:3], teacher) == []
    assert held(rooms, teacher) == ["room3", "room4", "room5"]
    student = describe_split(rooms[3:5], [], teacher)
    assert held(rooms, student) == ["room5"]


def test_the_plan_stands_in_for_a_record_without_training_rooms(rooms):
    record = {"validation": [rooms[0]["name"]], "validation_rooms": ["room0"]}
    taught = {recording["name"]: recording["room"] for recording in rooms[:5]}
    assert held(rooms[1:], record, taught) == ["room5"]
    assert held(rooms, record, taught) == ["room0"]


def test_a_recording_that_has_moved_to_the_validation_split_does_not_validate(rooms):
    moved = [r | {"split": "validation", "name": "x", "room": f"hall{n}"} for n, r in enumerate(rooms[4:])]
    assert held([*rooms[:4], *moved], describe_split(rooms[:5], [])) == ["hall1"]


def test_the_student_of_a_teacher_that_saw_everything_has_no_validation(rooms, tmp_path, monkeypatch):
    monkeypatch.setenv("SELDFLOW_DEVICE", "cpu")
    settings = TrainingSettings(steps=1, batch_size=2, clip_s=1, validation="none")
    run = Run(ModelSettings(**TINY_MODEL), settings, "foa-iv", ["low", "high"], rooms)
    train(run, tmp_path / "teacher.pt")
    held_out = settings.model_copy(update={"validation": "held-out"})
    train(replace(run, training=held_out, teacher=tmp_path / "teacher.pt"), tmp_path / "student.pt")
    assert load_checkpoint(tmp_path / "student.pt").record["validation"] == []


def test_validation_scenes_of_sounds_that_trained_the_teacher_are_refused(tmp_path):
    write_noises(tmp_path / "sounds", {"Bell": 2}, seconds=0.1)
    config = {
        "events": {"sources": {"own": {"path": "sounds"}}},
        "synthesis": {"scenes": 1},
        "experiments": {"first": {}, "second": {"teacher": "first", "synthesis": {"validation_scenes": 1}}},
    }
    project = Project(tmp_path, config)
    assert len(project.plan().systems) == 2
    project.change(experiments={"first": {"synthesis": {"held_out_share": 0}}})
    with pytest.raises(SeldflowError, match="Experiment first, seed 0: trains on sounds or rooms"):
        project.plan()


@pytest.mark.parametrize("link", ["teacher", "adapt"])
@pytest.mark.parametrize(("validation", "taught"), [("held-out", 0), ("none", 3), ("test", 3)])
def test_the_key_moves_only_where_the_parent_held_nothing_out(tmp_path, link, validation, taught):
    write_dataset(tmp_path / "data", seconds=1, formats=("foa",))
    experiments = {"first": {"training": {"validation": validation}}, "second": {link: "first"}}
    plan = Project(tmp_path, {"datasets": [{"path": "data"}], "experiments": experiments}).plan()
    assert len(plan.systems["second", 0].checkpoints[0].step.arguments.keyed.get("taught", ())) == taught
