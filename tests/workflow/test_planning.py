import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import h5py
import numpy as np
import pytest
from factories import noise, save, write_dataset
from projects import TINY_MODEL, TINY_TRAINING, Project, seldflow, write_network

from seldflow import SeldflowError
from seldflow.planning.requests import Machine, request_for
from seldflow.runtime.orders import Order, carry_out


def everything_before(task):
    return {task}.union(*map(everything_before, task.needs))


def raw_files(tasks):
    return {
        str(source.path)
        for task in tasks
        for earlier in everything_before(task)
        for source in earlier.sources
    }


def test_nothing_of_the_test_split_reaches_statistics_checkpoints_or_thresholds(project):
    """A job can read only its arguments, so what is not upstream of a task cannot influence it."""
    project.change(decoding={"tune_thresholds": True})
    tasks = project.plan().graph.tasks
    training = [task for task in tasks if task.step.stage == "train"]
    tuning = [need for task in tasks if task.step.stage == "decode" for need in task.step.arguments.needs]
    for deciding in (training, tuning):
        assert any("dev-train" in path for path in raw_files(deciding))
        assert not any("dev-test" in path or "_eval" in path for path in raw_files(deciding))
    project.change(experiments={"teacher": {"training": {"validation": "test"}}})
    plan = project.plan()
    assert any("dev-test" in path for path in raw_files(plan.systems["teacher", 0].checkpoints))
    notes = {row["experiment"]: row["notes"] for row in plan.graph.tasks[-2].arguments.resolved["rows"]}
    assert [name for name, note in notes.items() if "test split" not in note] == ["crnn-mic"]


@pytest.mark.parametrize(
    ("copy", "message"),
    [("fold3_room5_mix001", "are the same recording"), ("fold3_room8_mix001", "room 'room8' is in both")],
)
def test_a_recording_or_room_in_training_and_test_stops_the_run(project, copy, message):
    raw = project / "data/demo/foa_dev"
    shutil.copy(raw / "dev-test-demo/fold4_room8_mix001.wav", raw / f"dev-train-demo/{copy}.wav")
    with pytest.raises(SeldflowError, match=message):
        project.plan()


def test_the_workflow_runs_the_cheap_checks_before_any_job(tmp_path):
    project = Project(tmp_path, {"datasets": [{"path": "raw"}]})
    raw = write_dataset(tmp_path / "raw")
    save(raw / "foa_dev/dev-train-lab/fold3_room1_mix001.wav", noise(3, 0, 2))
    (raw / "metadata_dev/dev-test-lab/fold4_room9_mix001.csv").write_text("0,77,0,0,0\n")
    assert project.run("features", fails=True) == {}
    assert "room1_mix001.wav: has 2 channel(s)" in project.output
    assert "room9_mix001.csv, line 1: the class 77" in project.output


def test_one_bad_recording_costs_the_batch_nothing_else(tmp_path):
    project = Project(tmp_path, {"datasets": [{"path": "raw"}]})
    path = write_dataset(tmp_path / "raw") / "foa_dev/dev-train-lab/fold3_room1_mix001.wav"
    save(path, noise(3, 0, 4) * float("inf"), subtype="FLOAT")
    assert len(project.run("features", fails=True)["audio_features"]) == 5
    assert f"{path.name}: has a NaN or infinite sample" in project.output
    save(path, noise(3, 0, 4))
    assert project.run("features")["audio_features"] == [path.stem]


def test_a_file_that_changes_after_planning_is_never_cached_under_its_old_name(project, monkeypatch):
    task = next(task for task in project.plan().graph.tasks if task.step.stage == "labels")
    monkeypatch.chdir(project.folder)
    arguments = task.step.arguments.resolved | task.arguments.resolved
    task.output.unlink()
    with pytest.raises(SeldflowError, match="changed after this run was planned"):
        carry_out(
            "labels",
            Order("", task.key, task.output, (), None, arguments, {task.sources[0].path: [0, 0, 0, 0]}),
        )
    assert not task.output.exists()


def test_a_queued_job_refuses_code_that_was_edited_after_planning(small):
    write_network(small, "print(open('edit').read(), file=open(__file__, 'a'))")
    (small / "edit").write_text("# a comment\n")
    small.change(experiments={"mine": {"model": {"name": "mine:Net"}}})
    assert small.run("results/experiments/mine/seed0/test")["predict"]
    (small / "edit").write_text("WIDTH = 2\n")
    small.change(seeds=[1])
    assert "predict" not in small.run("results/experiments/mine/seed1/test", fails=True)
    assert "mine.py: was edited after this run was planned" in small.output


def test_another_config_file_inherits_nothing_and_does_not_swallow_the_target(project):
    (project / "other.yaml").write_text("datasets: [{path: data/demo}]\nmodel: {video: true}\n")
    output = project.seldflow("run", "-n", "--configfile", "other.yaml", "features")
    assert "\nweights " in output
    assert "\ntrain " not in output


def test_many_cores_do_not_oversubscribe_threads_memory_or_one_gpu(small):
    """Each training notes when it ran."""
    write_network(
        small, "start = time.time(); time.sleep(1); print(start, time.time(), file=open('spans', 'a'))"
    )
    small.write(small.config | {"model": {"name": "mine:Net"}, "experiments": {}})

    def trainings(seeds, *options, **more):
        small.change(seeds=seeds)
        small.run("--until", "train", "--cores", 32, *options, "all", **more)
        spans = np.loadtxt(small / "spans")
        (small / "spans").unlink()
        return max(((spans[:, 0] <= start) & (start < spans[:, 1])).sum() for start in spans[:, 0])

    assert trainings([1, 2, 3], "--resources", "mem_mb=100000") == 3
    assert trainings([4, 5, 6], "--resources", "mem_mb=25000") == 2
    (small / "sitecustomize.py").write_text(
        "import seldflow.runtime.gpus as g\ng.local_gpus = lambda: ['0']\n"
    )
    with_gpu = os.environ | {"PYTHONPATH": os.pathsep.join([".", *sys.path])}
    assert trainings([7, 8, 9], "--resources", "mem_mb=100000", env=with_gpu) == 1


@pytest.mark.parametrize(("cores", "trainings", "threads"), [(32, 9, 8), (32, 1, 16), (2, 3, 1), (1, 1, 1)])
def test_trainings_share_the_cores(built_small, cores, trainings, threads):
    plan = built_small.plan()
    task, machine = plan.systems["a", 0].checkpoints[0], Machine(cores, 10**6, 0)
    project = plan.config.project.model_copy(update={"device": "cpu"})
    assert request_for("train", [task], project, machine, Counter(train=trainings)).cores == threads


def test_a_batch_runs_on_no_more_processes_than_fit_in_memory(built_small):
    plan = built_small.plan()
    tasks = 1000 * [task for task in plan.graph.tasks if task.step.stage == "audio_features"]
    asked = [
        request_for("audio_features", tasks, plan.config.project, Machine(32, mb, 0), Counter())
        for mb in (10**6, 7000)
    ]
    assert [(request.cores, request.mem_mb) for request in asked] == [(32, 64_000), (3, 6000)]


def test_planning_imports_nothing_heavy(built):
    code = (
        "import sys, pathlib, seldflow.controller.rules as rules;"
        "rules.Run(rules.read_config(pathlib.Path('config.yaml')), None, real=False, is_forced=None).plan('all');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=built.folder, text=True).split()
    assert not {"numpy", "torch", "h5py", "snakemake"} & set(loaded)


def test_real_excerpts_go_from_init_to_scores(reference_data, tmp_path):
    excerpts, raw = reference_data / "starss22/foa_excerpts", tmp_path / "STARSS22"
    # Only one excerpt has published labels, and it is the test recording. The others' are made up.
    for name, place, rows in (
        ("20_man_mid", "dev-train-tau/fold3_room4_mix001", "".join(f"{n},1,1,0,0\n" for n in range(200))),
        (
            "music_fill_front_5",
            "dev-train-tau/fold3_room6_mix001",
            "".join(f"{n},8,0,0,0\n" for n in range(50)),
        ),
        (
            "tau_fill_front_5",
            "dev-test-tau/fold4_room2_mix001",
            (excerpts / "tau_fill_front_5.csv").read_text(),
        ),
    ):
        for folder in ("foa_dev", "metadata_dev"):
            (raw / folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(excerpts / f"{name}.wav", raw / f"foa_dev/{place}.wav")
        (raw / f"metadata_dev/{place}.csv").write_text(rows)
    seldflow("init", tmp_path / "project", "--dataset", raw)
    project = Project(tmp_path / "project")
    assert list(project.config["experiments"]) == ["audio"]
    project.change(model=TINY_MODEL, training=TINY_TRAINING)
    assert len(project.run()["audio_features"]) == 3
    official_way = json.loads(
        seldflow("score", project / "results/experiments/audio/seed0/test", raw / "metadata_dev", "--json")
    )
    assert project.summary().SELD["audio"] == pytest.approx(official_way["SELD"], abs=1e-6)
    cached = [h5py.File(path)["features"][()] for path in (project / "cache/audio_features").glob("*/*.h5")]
    expected = np.load(reference_data / "expected/tau_fill_front_5.foa-iv.npy")
    assert sum(a.shape == expected.shape and np.abs(a - expected).max() < 0.01 for a in cached) == 1


def test_init_enables_only_what_the_data_can_feed(built, tmp_path):
    seldflow("init", tmp_path / "filmed", "--dataset", built / "data/demo")
    filmed = Project(tmp_path / "filmed").plan()
    assert filmed.config.experiments["audio-visual"].video.keypoints.detector.name == "faster-rcnn"
    assert {"keypoints", "weights"} <= {task.step.stage for task in filmed.missing}
    seldflow("init", tmp_path / "mic", "--dataset", write_dataset(tmp_path / "raw", formats=("mic",)))
    plain = Project(tmp_path / "mic").plan()
    assert plain.config.project.features.kind == "mic-gcc"
    assert not {"keypoints", "weights", "scenes"} & {task.step.stage for task in plain.missing}
    assert "exists already" in seldflow("init", tmp_path / "mic", fails=True)


def test_the_jiang_preset_plans_its_tables_on_a_dataset_shaped_like_starss23(tmp_path):
    rooms = {
        "dev-train-sony/fold3": {21: 29, 22: 11},
        "dev-train-tau/fold3": {4: 6, 6: 7, 7: 6, 9: 8, 12: 10, 13: 9, 14: 4},
    }
    rooms |= {
        "dev-test-sony/fold4": {23: 14, 24: 16},
        "dev-test-tau/fold4": {2: 6, 8: 9, 10: 9, 15: 10, 16: 14},
    }
    stems = [
        f"{part}_room{room}_mix{n + 1:03}"
        for part, counts in rooms.items()
        for room, count in counts.items()
        for n in range(count)
    ]
    files = [
        f"starss23/{kind}_dev/{stem}.{suffix}"
        for kind, suffix in (("foa", "wav"), ("metadata", "csv"))
        for stem in stems
    ]
    files += [f"starss23/video_dev/{stem}.mp4" for stem in stems[12:]]
    files += [
        f"synthetic/{kind}/fold1_room1_mix{n:03}.{suffix}"
        for kind, suffix in (("foa", "wav"), ("metadata", "csv"))
        for n in range(1200)
    ]
    for name in files:
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(name)
    seldflow("init", tmp_path, "--preset", "jiang")
    plan = Project(tmp_path).plan()
    made = Counter(task.step.stage for task in plan.missing)
    assert (made["audio_features"], made["keypoints"], made["train"], made["score"]) == (1368, 156, 16, 18)
    training = {name: system.checkpoints[0] for (name, _), system in plan.systems.items()}
    sizes = {
        name: len(training[name].step.arguments.resolved["recordings"])
        for name in ("RC+DA1", "RC+DA2", "RC+DA5", "T4-S3")
    }
    assert sizes == {"RC+DA1": 90, "RC+DA2": 1290, "RC+DA5": 78, "T4-S3": 78}
    assert training["T4"] in training["T4-S3"].needs
    assert training["T3-S3+VGDF"] is training["T3-S3"]


def test_a_video_model_is_scored_only_where_there_is_video(project):
    videos = sorted((project / "data/demo/video_dev/dev-test-demo").iterdir())
    videos[0].unlink()
    plan = project.plan()
    assert [len(plan.systems[name, 0].recordings["test"]) for name in ("teacher", "student")] == [2, 1]
    notes = {row["experiment"]: row["notes"] for row in plan.graph.tasks[-2].arguments.resolved["rows"]}
    assert "only 1 of 2 test recordings have labels, video and" in notes["student"]
    assert "video in 1 of 1 scored" in notes["student"]
    videos[1].unlink()
    with pytest.raises(
        SeldflowError, match="student, seed 0: its model uses video, and no test recording has any"
    ):
        project.plan()
    project.write(
        project.config | {"experiments": {"fused": {"decoding": {"fusion": True}}}, "compare": None}
    )
    with pytest.raises(SeldflowError, match="fusion needs video, and no test recording has any"):
        project.plan()
