"""Only what changed runs again. Each test runs the real workflow on a copy of one built project."""

import os
import shutil

import pytest
import soundfile
from projects import ROOT, Project

from seldflow.files.hashing import signature
from seldflow.files.records import read_record
from seldflow.planning.keys.code import PACKAGE
from seldflow.planning.stages import STAGES

TEST_FILE, TRAINING_FILE = "dev-test-demo/fold4_room8_mix001", "dev-train-demo/fold3_room2_mix001"
PUBLISHING = {"publish", "summary", "results"}
REPORTING = {"report", *PUBLISHING}
SCORING = {"decode", "score", *REPORTING}


def test_the_first_run_has_every_stage_and_shares_what_it_can(built):
    assert set(STAGES) == {path.stem for path in (PACKAGE / "jobs").glob("[!_]*.py")}
    assert set(built.made) == set(STAGES) - {"prepare", "weights", "encode"}
    assert built.made["train"] == [
        "crnn-mic, seed 0",
        "student, seed 0; student-fusion, seed 0",
        "teacher, seed 0",
    ]
    assert list(built.summary().columns[:6]) == ["seed", "ER", "F", "LE", "LR", "SELD"]


def test_touching_copying_moving_and_other_hardware_run_nothing(project):
    shutil.rmtree(project / ".snakemake")
    shutil.move(project / "data/demo", project.folder.parent / "moved")
    for path in (project.folder.parent / "moved").rglob("*"):
        path.touch()
    text = (project / "config.yaml").read_text().replace("data/demo", "../moved")
    (project / "config.yaml").write_text(f"# a comment\n{text}device: cpu\ngpus: 2\n")
    assert project.run("--cores", 1, "all") == {}
    assert "Nothing to be done" in project.output
    assert "up to date" in project.seldflow("status")


def test_a_threshold_and_ensemble_members_train_nothing_and_switching_back_computes_nothing(project):
    before, summary = project.config, (project / "results/summary.csv").read_text()
    project.change(
        decoding={"threshold": 0.05}, experiments={"ensemble": {"ensemble": ["student", "crnn-mic"]}}
    )
    assert "decoding.threshold: None -> 0.05" in project.seldflow("status")
    assert set(project.run("results/summary.csv")) == {"merge", *SCORING}
    assert (project / "results/summary.csv").read_text() != summary
    project.write(before)
    assert set(project.run()) == PUBLISHING
    assert (project / "results/summary.csv").read_text() == summary


def test_editing_an_imported_module_reruns_its_stages_and_editing_a_comment_does_not(project, tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("src", "rules", "profiles", "workflow", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    edited = {"env": os.environ | {"PYTHONPATH": str(checkout / "src")}}
    module = checkout / "src/seldflow/inference/fusion.py"
    module.write_text("# A comment.\n" + module.read_text().replace('"""Video-guided', '"""Guided'))
    assert project.run(**edited) == {}
    module.write_text(module.read_text().replace("< settings.fusion_deg", "<= settings.fusion_deg"))
    assert "code: seldflow.inference.fusion" in project.seldflow("status", **edited)
    assert set(project.run(**edited)) == SCORING


def test_editing_the_users_network_reruns_its_training_and_nothing_upstream(project):
    (project / "sizes.py").write_text("WIDTH = 8\n")
    (project / "mine.py").write_text(
        "import torch\nfrom sizes import WIDTH\n\n"
        "class Net(torch.nn.Conv2d):\n"
        "    width = WIDTH\n"
        "    def __init__(self, in_channels, n_bins, gain):\n"
        "        super().__init__(in_channels, WIDTH, (5, n_bins), stride=5)\n"
        "        self.gain = gain\n"
        "    def forward(self, x):\n"
        "        return self.gain * super().forward(x).squeeze(3).mT\n"
    )
    project.change(experiments={"mine": {"model": {"name": "mine:Net", "options": {"gain": 2}}}})
    assert project.run()["train"] == ["mine, seed 0"]
    (project / "sizes.py").write_text("WIDTH = 12\n")
    made = project.run()
    assert (set(made), made["train"]) == ({"train", "predict", *SCORING}, ["mine, seed 0"])


def test_an_added_test_recording_costs_its_features_and_no_training(project):
    raw = project / "data/demo"
    audio, rate = soundfile.read(raw / f"foa_dev/{TEST_FILE}.wav")
    soundfile.write(raw / "foa_dev/dev-test-demo/fold4_room8_mix009.wav", audio / 2, rate)
    shutil.copy(
        raw / f"metadata_dev/{TEST_FILE}.csv", raw / "metadata_dev/dev-test-demo/fold4_room8_mix009.csv"
    )
    made = project.run()
    assert set(made) == {"audio_features", "index", "predict", "merge", *SCORING}
    assert made["audio_features"] == ["fold4_room8_mix009"]
    assert project.summary().recordings["teacher"] == 3


def test_a_recording_replaced_with_its_size_and_old_mtime_is_noticed(project):
    path = project / f"data/demo/mic_dev/{TRAINING_FILE}.wav"
    # Files younger than a clock tick are never remembered, so make these old enough to be.
    project.seldflow("status")
    while str(path.relative_to(project.folder)) not in remembered(project):
        project.plan()
    before = path.stat()
    soundfile.write(path, soundfile.read(path)[0] / 2, 24000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert f"new or changed file: data/demo/mic_dev/{TRAINING_FILE}.wav" in project.seldflow("status")
    made = project.run()
    assert (made["audio_features"], made["train"]) == (["fold3_room2_mix001"], ["crnn-mic, seed 0"])
    assert set(made) == {"audio_features", "index", "train", "predict", "merge", *SCORING}


def remembered(project):
    """The raw files whose hashes the project would take from memory."""
    known = read_record(project / ".seldflow/hashes.json")
    return [
        name
        for name, (seen, _) in known.items()
        if (project / name).exists() and seen == signature(project / name)
    ]


def test_a_corrected_label_file_extracts_nothing(project):
    path = project / f"data/demo/metadata_dev/{TEST_FILE}.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-3]))
    made = project.run()
    assert (set(made), made["labels"]) == ({"labels", "index", "score", *REPORTING}, ["fold4_room8_mix001"])


def test_a_lost_label_file_shows_in_the_results_and_an_edited_summary_is_restored(project):
    (project / f"data/demo/metadata_dev/{TEST_FILE}.csv").unlink()
    assert "has labels: True -> False (fold4_room8_mix001)" in project.seldflow("status")
    project.run()
    (project / "results/summary.csv").write_text("junk")
    assert set(project.run()) == {"results"}
    assert (project / "results/summary.kept-1.csv").read_text() == "junk"
    assert "1 test recording(s) have no labels" in project.output
    assert project.summary().notes.str.contains("only 1 of 2 test recordings").all()


def test_a_class_that_the_test_labels_lack_is_noted(project):
    for path in (project / "data/demo/metadata_dev/dev-test-demo").iterdir():
        path.write_text("0,0,1,10,0,100\n5,2,1,10,0,100\n")
    project.run()
    absent = len(project.config["classes"]) - 2
    assert project.summary().notes.str.contains(f"{absent} class(es) absent", regex=False).all()


def test_more_scenes_make_only_the_new_ones(project):
    project.change(synthesis={"scenes": 3})
    made = project.run("features")
    assert set(made) == {"scenes", "audio_features", "labels", "index"}
    assert made["scenes"] == ["fold1_room1_mix003"]
    assert all(name.endswith("mix003") for name in made["audio_features"] + made["labels"])


@pytest.mark.parametrize("stage", ["audio_features", "keypoints", "tags"])
def test_a_deleted_cache_file_is_made_again_alone(project, stage):
    (path := next((project / "cache" / stage).glob("*/*.h5"))).unlink()
    made = project.run()
    assert (list(made), len(made[stage]), path.exists()) == ([stage], 1, True)


def test_a_cache_alone_trains_to_the_same_scores(built, tmp_path):
    colleague = Project(tmp_path / "colleague", built.config)
    shutil.copytree(built / "cache", colleague / "cache")
    assert set(colleague.run()) == {"train", "predict", "merge", *SCORING}
    assert (colleague / "results/summary.csv").read_text() == (built / "results/summary.csv").read_text()
    colleague.change(features={"kind": "salsa-lite"}, experiments={"student": None, "student-fusion": None})
    colleague.run(fails=True)
    assert "is missing, and so is the raw data" in colleague.output
