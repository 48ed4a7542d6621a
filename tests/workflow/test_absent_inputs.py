"""An absent path is an error, unless the cache recorded that very input or the config names a snapshot."""

import json
import shutil
from contextlib import chdir

import pytest
from fake_project import fake_project
from projects import Project

from seldflow import SeldflowError
from seldflow.planning.project import missing_raw_data


def fill(project):
    """Leave the cache as a run of `features` would, and return the project's name in it."""
    plan = project.plan()
    with chdir(project.folder):
        for task in plan.graph.tasks:
            if task.output.is_relative_to(plan.graph.cache):
                task.output.parent.mkdir(parents=True, exist_ok=True)
                task.output.touch()
        plan.graph.inventory.publish()
        return plan.graph.inventory.project


def keys(project):
    return [task.key for task in project.plan().graph.tasks if task.step.stage == "train"]


@pytest.fixture
def owner(tmp_path):
    project = fake_project(tmp_path / "owner")
    project.write({"datasets": [{"path": "data"}], "cache": str(tmp_path / "cache")})
    project.name = fill(project)
    return project


@pytest.mark.parametrize("path", ["data", "../ownr/data"])
def test_another_projects_dataset_of_the_same_name_is_not_borrowed_unless_asked_for(owner, tmp_path, path):
    other = Project(tmp_path / "other", owner.config | {"datasets": [{"path": path}]})
    with pytest.raises(SeldflowError, match=rf"{path}: not found.*set `snapshot` to {owner.name}"):
        other.plan()
    other.change(snapshot=owner.name)
    assert keys(other) == keys(owner)
    other.change(snapshot="project-0")
    with pytest.raises(SeldflowError, match="project-0 is not in the cache"):
        other.plan()


def test_the_very_dataset_is_recalled_however_its_path_is_written(owner, tmp_path):
    expected = keys(owner)
    shutil.rmtree(owner / "data")
    for number, path in enumerate(["../owner/data", str(owner / "data")]):
        assert (
            keys(Project(tmp_path / str(number), owner.config | {"datasets": [{"path": path}]})) == expected
        )


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"datasets": [{"path": "typo/data"}]}, "typo/data"),
        ({"experiments": {"tuned": {"training": {"start_from": "other/start.pt"}}}}, "other/start.pt"),
        ({"events": {"sources": {"audioset": {"tables": ["strng.tsv"]}}}}, "strng.tsv"),
        ({"events": {"sources": {"own": {"path": "sonds"}}}}, "sonds"),
        ({"events": {"ontology": "x/ontology.json"}}, "x/ontology.json"),
    ],
)
def test_a_mistyped_path_is_not_answered_from_the_previous_run(tmp_path, change, path):
    fill(project := fake_project(tmp_path))
    project.change(**change)
    with pytest.raises(SeldflowError, match=f"{path}: not found"):
        project.plan()


def test_a_dataset_that_the_cache_knows_with_other_settings_is_refused_for_that(owner):
    shutil.rmtree(owner / "data")
    owner.change(datasets=[{"path": "data", "ambisonics": "fuma"}])
    with pytest.raises(
        SeldflowError, match=r"data: not found, and the cache knows it only with another.*ambisonics"
    ):
        owner.plan()


def test_two_absent_files_of_one_name_stay_apart(tmp_path):
    project = fake_project(tmp_path)
    for name in ("a", "b"):
        (project / name / "last").mkdir(parents=True)
        (project / name / "last/pose.pth").write_text(name)
    poses = {
        n: {"model": {"video": True}, "video": {"keypoints": {"pose": {"weights": f"{n}/last/pose.pth"}}}}
        for n in "ab"
    }
    project.write({"datasets": [{"path": "data"}], "experiments": poses})
    fill(project)
    expected = keys(project)
    for name in ("a", "b"):
        shutil.rmtree(project / name)
    assert keys(project) == expected
    assert len(set(expected)) == 2


def test_a_record_of_format_1_serves_in_a_cache_that_was_handed_over(owner, tmp_path):
    [snapshot] = (tmp_path / "cache/inventory").iterdir()
    entries = json.loads(snapshot.read_text())
    snapshot.write_text(json.dumps({name.split(" @ ")[0]: entries[name] for name in entries["last run"]}))
    colleague = Project(tmp_path / "colleague", owner.config)
    with pytest.raises(SeldflowError, match="set `snapshot`"):
        colleague.plan()
    shutil.copytree(tmp_path / "cache", colleague / "cache")
    colleague.change(cache="cache")
    assert keys(colleague) == keys(owner)


def test_nothing_is_downloaded_that_no_job_needs(tmp_path):
    owner = fake_project(tmp_path / "owner")
    downloads = [{"dataset": "starss23", "path": "data"}, {"dataset": "tau-srir", "path": "rooms"}]
    owner.write({"datasets": [{"path": "data"}], "downloads": downloads, "model": {"video": True}})
    fill(owner)
    colleague = Project(tmp_path / "colleague", owner.config)

    def downloaded():
        with chdir(colleague.folder):
            return [str(task.output) for task in missing_raw_data(colleague.loaded())]

    assert downloaded() == ["data", "rooms"]
    shutil.copytree(owner / "cache", colleague / "cache")
    assert downloaded() == []
    assert not colleague.plan("download").missing
    colleague.change(features={"kind": "mic-gcc"})
    assert downloaded() == ["data"]
