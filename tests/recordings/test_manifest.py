"""Datasets as the planner reads them: copies, the dialect of a folder, and what reaches the keys."""

import shutil
from contextlib import chdir

import numpy as np
import pytest
import soundfile
from factories import noise, save, write_dataset, write_recording
from projects import Project
from synthesis.running import run_missing

from seldflow import SeldflowError
from seldflow.cache.labels import load_labels
from seldflow.recordings import samples

TRAIN, TEST = "dev-train-lab/fold3_room1_mix001", "dev-test-lab/fold4_room9_mix001"


@pytest.fixture
def project(tmp_path):
    write_dataset(tmp_path / "data", seconds=1, formats=("foa",))
    return Project(tmp_path, {"datasets": [{"path": "data"}], "classes": ["low", "high"]})


def names(plan, split):
    return [recording.name for _, recording in plan.manifest if recording.split == split]


def keys(plan, stage):
    return {task.name: task.key for task in plan.graph.tasks if task.step.stage == stage}


def copy(project, source, target, suffix=".flac", subtype="PCM_24"):
    audio = soundfile.read(project / f"data/foa_dev/{source}.wav")[0]
    save(project / f"data/foa_dev/{target}{suffix}", audio, subtype=subtype)
    shutil.copy(project / f"data/metadata_dev/{source}.csv", project / f"data/metadata_dev/{target}.csv")


@pytest.mark.parametrize(("suffix", "subtype"), [(".flac", "PCM_16"), (".aiff", "PCM_24"), (".wav", "FLOAT")])
def test_a_copy_in_another_container_is_a_leak(project, suffix, subtype):
    copy(project, TEST, "dev-train-lab/other", suffix, subtype)
    with pytest.raises(
        SeldflowError, match=rf"other{suffix} \(train\) and .*room9_mix001.wav \(test\) are the"
    ):
        project.plan()


def test_two_exports_of_one_signal_are_copies_and_a_near_miss_is_not(project):
    signal = np.concatenate([noise(1, 5, 4), np.zeros((200_000, 4))])
    save(project / "data/foa_dev/dev-train-lab/a.wav", signal, subtype="FLOAT")
    save(project / "data/foa_dev/dev-test-lab/b.flac", signal)
    with pytest.raises(SeldflowError, match="are the same recording"):
        project.plan()
    signal[1001, 3] += 0.001
    save(project / "data/foa_dev/dev-test-lab/b.flac", signal)
    assert "b" in names(project.plan(), "test")


def test_a_copy_within_a_split_counts_once_also_for_a_colleague(project):
    before = project.plan()
    copy(project, TRAIN, "dev-train-lab/twin")
    copy(project, TEST, "dev-test-lab/twin2")
    labels = project / "data/metadata_dev/dev-test-lab/twin2.csv"
    labels.write_text(labels.read_text().replace(",", ";"))
    plan = project.plan()
    assert keys(plan, "train") == keys(before, "train")
    assert names(plan, "test") == ["fold4_room9_mix001", "fold4_room9_mix002"]
    assert (
        "twin.flac and data/foa_dev/dev-train-lab/fold3_room1_mix001.wav" in plan.graph.inventory.warnings[0]
    )
    with chdir(project.folder):
        run_missing(project.plan("features").graph)
        plan.graph.inventory.publish()
    (project / "data").rename(project / "away")
    assert keys(project.plan(), "train") == keys(before, "train")


def test_copies_with_different_labels_are_refused(project):
    copy(project, TRAIN, "dev-train-lab/twin")
    (project / "data/metadata_dev/dev-train-lab/twin.csv").write_text("0,1,0,0,0\n")
    with pytest.raises(SeldflowError, match=r"different labels: .*twin.flac"):
        project.plan()


def test_a_dataset_keeps_the_recordings_that_another_has_too(project):
    shutil.copytree(project / "data", project / "newer")
    project.change(datasets=[{"path": "data"}, {"path": "newer"}], data={"datasets": ["newer"]})
    [training] = project.plan().systems["default", 0].checkpoints
    assert len(training.step.arguments.resolved["recordings"]) == 3


def test_silent_files_are_no_copies_and_nothing_is_read_twice(project, monkeypatch):
    for stem in ("dev-train-lab/a", "dev-train-lab/b", "dev-test-lab/c"):
        save(project / f"data/foa_dev/{stem}.wav", np.zeros((24_000, 4)))
    assert len(project.plan().manifest) == 9
    opened, open_audio = [], samples.open_audio
    monkeypatch.setattr(samples, "open_audio", lambda path: opened.append(path.name) or open_audio(path))
    write_recording(project / "data", "dev-train-lab", "new", 99, seconds=1, formats=("foa",))
    assert len(project.plan().manifest) == 10
    assert opened == ["new.wav"]


@pytest.mark.parametrize("header", ["", "frame,class,source,azimuth,elevation,distance\n"])
def test_the_workflow_reads_a_file_as_its_folder_proves(project, header):
    for room, distance in ((1, 45), (2, 210), (3, 220)):
        path = project / f"data/metadata_dev/dev-train-lab/fold3_room{room}_mix001.csv"
        path.write_text(f"{header}0,0,1,30,0,{distance}\n")
    tasks = [task for task in project.plan("features").graph.tasks if task.step.stage == "labels"]
    assert [task.arguments.keyed["dialect"] for task in tasks] == [None, None, "starss23", None, None]
    with chdir(project.folder):
        run_missing(project.plan("features").graph)
        assert load_labels(tasks[2].output).distance_m.tolist() == [0.45]


@pytest.mark.parametrize(
    ("text", "strict"),
    [
        ("0,1,C#,30,0\n", False), ("0,1,C,30,0\n", True), ("0,1,d,30,0\n", False), ("0,1,D?,30,0\n", True),
        ("t,c,el,phi\n0,1,10,30\n", True), ("Take 1\n0,1,10,30\n", False), ("frame,class,az,el\n0,1,10,30\n", False),
    ],
)  # fmt: skip
def test_only_labels_that_a_lenient_reader_gets_wrong_have_a_further_argument(project, text, strict):
    project.change(classes=["C", "C#", "D"])
    (project / f"data/metadata_dev/{TRAIN}.csv").write_text(text)
    tasks = [task for task in project.plan("features").graph.tasks if task.step.stage == "labels"]
    marked = [task.name for task in tasks if set(task.arguments.keyed) != {"labels", "dialect"}]
    assert marked == ["fold3_room1_mix001"] * strict


def test_stray_files_are_named_but_not_the_inputs_of_other_settings(project):
    save(project / "data/sounds/low/a.wav", noise(1))
    save(project / "data/take.wav", noise(1))
    project.change(events={"sources": {"own": {"path": "data/sounds"}}})
    [warning] = project.plan().graph.inventory.warnings
    assert "1 file(s) are part of no recording, and are not used: data/take.wav." in warning
