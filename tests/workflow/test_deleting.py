"""Only what seldflow wrote, and nobody uses, is ever deleted."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from factories import write_dataset
from projects import Project, paused_training, small_project

from seldflow.files import seals
from seldflow.reporting.published import refuse_foreign, set_aside_changes
from seldflow.runtime.orders import Order, carry_out


def visible_files(*folders):
    return {
        p for folder in folders for p in folder.rglob("[!.]*") if p.is_file() and ".claims" not in p.parts
    }


def test_prune_shows_first_and_deletes_only_its_own_unused_files(project, tmp_path):
    folders = [project / name for name in ("cache", "runs", "scenes")]
    project.change(video={"gaussians": {"width_deg": 3}}, synthesis={"seed": 1})
    current = {project / path for task in project.plan().graph.tasks for path in (task.output, *task.parts)}
    records = {path for name in ("index", "inventory") for path in (project / "cache" / name).iterdir()}
    unused = {path for path in visible_files(*folders) - records if not current & {path, path.parent}}
    assert {path.parts[len(project.folder.parts) + 1] for path in unused} >= {
        "gaussians",
        "scenes",
        "rooms",
        "train",
        "decode",
        "report",
    }
    folder = next((project / "cache/gaussians").iterdir())
    (folder / "notes.txt").write_text("mine")
    (folder / f"{'a' * 16}.h5").write_text("named like a cache file")
    (next((project / "runs/decode").glob("*/[!.]*")) / "mine.csv").write_text("among predictions")
    shutil.copytree(folder, tmp_path / "outside")
    folder.with_name("b" * 16).symlink_to(tmp_path / "outside")
    everything = visible_files(*folders, project / "results", tmp_path / "outside")
    shown = project.seldflow("cache", "prune")
    assert all(path.exists() for path in everything)
    assert {project / line for line in shown.splitlines()[:-1]} == unused
    project.seldflow("cache", "prune", "--delete")
    assert {path for path in everything if not path.exists()} == unused
    assert not (project / "runs/train").exists()


def test_two_projects_fill_one_cache_at_once_and_neither_prunes_the_other(tmp_path):
    write_dataset(tmp_path / "raw")
    shared = {"datasets": [{"path": "../raw"}], "cache": "../cache"}
    both = {"experiments": {"foa": {}, "mic": {"features": {"kind": "mic-gcc"}}}}
    projects = [Project(tmp_path / "a", shared), Project(tmp_path / "b", shared | both)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda project: project.run("features"), projects))
    assert "All 17 files match" in projects[0].seldflow("cache", "verify")
    assert not projects[0].plan("features").missing
    assert "delete 0 files" in projects[0].seldflow("cache", "prune")
    assert "delete 6 files" in projects[0].seldflow("cache", "prune", "--others")
    indexes = (tmp_path / "cache/index").iterdir()
    assert sorted(len(json.loads(path.read_text())) for path in indexes) == [1, 2]


def test_a_copied_project_and_a_colleague_without_raw_data_keep_their_files(tmp_path):
    write_dataset(tmp_path / "raw")
    owner = Project(tmp_path / "owner", {"datasets": [{"path": "../raw"}], "cache": "../cache"})
    owner.run("features")
    copy = owner.copy(tmp_path / "copy")
    copy.change(features={"kind": "mic-gcc"})
    copy.run("features")
    assert "delete 0 files" in copy.seldflow("cache", "prune")
    colleague = Project(tmp_path / "colleague", owner.config)
    (tmp_path / "raw").rename(tmp_path / "moved")
    assert colleague.run("features") == {}
    owner.change(datasets=[{"path": "../moved"}], features={"kind": "mic-gcc"})
    assert "delete 0 files" in owner.seldflow("cache", "prune")
    assert "delete 6 files" in owner.seldflow("cache", "prune", "--others")


def test_a_running_job_outlasts_prune_status_and_dry_runs_of_any_config(small):
    write_dataset(small / "more", formats=("mic",))
    (small / "other.yaml").write_text(json.dumps(small.config | {"experiments": {"z": {}}}))
    small.change(datasets=[{"path": "more"}], features={"kind": "mic-gcc"})
    with paused_training(small):
        small.seldflow("cache", "prune", "--delete", "--others", "--config", "other.yaml")
        small.seldflow("status", "--config", "other.yaml")
        for config in ("config.yaml", "other.yaml"):
            small.seldflow("run", "-n", "--configfile", config, "all")
    assert list(small.summary().index) == ["mine"]
    assert "up to date" in small.seldflow("status")


def test_another_config_keeps_its_runs_and_its_results(small):
    (small / "other.yaml").write_text(
        json.dumps(small.config | {"experiments": {"c": {"decoding": {"threshold": 0.3}}}})
    )
    small.run("all", "--configfile", "other.yaml")
    assert {path.name for path in (small / "results/experiments").iterdir()} == {"a", "b", "c"}
    assert "delete 0 files" in small.seldflow("cache", "prune")
    assert "runs/decode/" in small.seldflow("cache", "prune", "--others")
    (small / "other.yaml").unlink()
    small.run()
    assert {path.name for path in (small / "results/experiments").iterdir()} == {"a", "b"}


def test_deleting_all_output_spares_a_users_changes_and_the_cache(small):
    (small / "results/experiments/a/seed0/test/notes.txt").write_text("mine")
    cached = visible_files(small / "cache")
    small.seldflow("run", "all", "--delete-all-output")
    assert [path.read_text() for path in visible_files(small / "results")] == ["mine"]
    assert visible_files(small / "cache") == cached


def test_a_users_files_in_results_survive_and_a_removed_experiment_goes(small):
    experiments = small / "results/experiments"
    mine = ["old/best.ckpt", "a/seed0/plot.png", "b/seed0/test/notes.txt", "b/seed0/usage.json"]
    for name in [*mine, "a/seed0/test/notes.txt"]:
        (experiments / name).parent.mkdir(exist_ok=True)
        (experiments / name).write_text(name)
    small.write(small.config | {"experiments": {"a": {"decoding": {"threshold": 0.3}}}})
    small.run()
    assert [(experiments / name).read_text() for name in mine] == mine
    assert (experiments / "a/seed0/test.kept-1/notes.txt").read_text() == "a/seed0/test/notes.txt"
    assert visible_files(experiments / "b") == {experiments / name for name in mine[2:]}


def test_a_users_own_file_under_one_of_our_names_stops_the_run_before_any_work(tmp_path):
    project = small_project(tmp_path)
    (project / "results").mkdir()
    (project / "results/summary.csv").write_text("my own table\n")
    assert project.run(fails=True) == {}
    assert "results/summary.csv: was not written by seldflow" in project.output
    assert (project / "results/summary.csv").read_text() == "my own table\n"


def test_a_project_of_format_1_is_taken_over_without_extracting_or_training(small):
    """Format 1 had no seals, claims or summaries of single experiments."""
    for pattern in ("**/.*.seal", "**/.snakemake_timestamp", "results/experiments/*/summary.csv"):
        for path in small.folder.glob(pattern):
            path.unlink()
    for folder in [*small.folder.glob("*/.claims"), small / ".seldflow/done", small / ".snakemake"]:
        shutil.rmtree(folder)
    before = small.summary()
    assert set(small.run()) == {"publish", "summary", "results"}
    assert "\ntrain " not in small.output
    assert small.summary().equals(before)
    assert not list(small.folder.glob("results/**/*.kept-*"))


def test_what_a_killed_job_left_in_results_is_still_known_as_ours(tmp_path, monkeypatch):
    def die(*arguments):
        raise KeyboardInterrupt

    (tmp_path / "keyed.json").write_text("{}")
    output, origins = tmp_path / "results/test_scores.json", {"test_scores.json": tmp_path / "keyed.json"}
    monkeypatch.setattr(seals, "write_seal", die)
    with pytest.raises(KeyboardInterrupt):
        carry_out(
            "publish",
            Order("", "key", output, (), None, {"origins": origins}, {}, sealed=True, published=True),
        )
    refuse_foreign([output])
    set_aside_changes([output])
    assert visible_files(tmp_path / "results") == {output}
