import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from projects import Project
from synthesis.projects import plan, write_noises, write_sound
from synthesis.running import run_missing
from typer.testing import CliRunner

from seldflow.cli.synthesis import synthesize
from seldflow.errors import SeldflowError
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.label_files import read_labels

STEM = "dev-train-synthetic/fold1_room1_mix001"
QUICK = ("--count", "1", "--format", "foa")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_noises(Path("my sounds"), {"b ç": 2, "a": 2})
    Path("dry.yaml").write_text("rooms: [{kind: simulated, count: 2, rt60_s: [0, 0]}]")


def run(*options, out="out"):
    app = typer.Typer()
    app.command()(synthesize)
    common = [
        "--events",
        "my sounds",
        "--count",
        "2",
        "--seconds",
        "5",
        "--settings",
        "dry.yaml",
        "--jobs",
        "1",
    ]
    return CliRunner().invoke(app, [*common, "--out", out, *options], catch_exceptions=False)


def test_it_writes_the_starss_layout_and_reports_a_broken_file():
    Path("my sounds/a/broken.wav").write_bytes(b"RIFF")
    assert "Left out a/broken.wav" in run().stderr
    for name in ("foa", "mic"):
        info = soundfile.info(f"out/{name}_dev/{STEM}.wav")
        assert (info.frames, info.samplerate, info.channels, info.subtype) == (120_000, 24_000, 4, "PCM_16")
    assert [(found.split, found.synthetic) for found in find_recordings(Path("out"))] == [("train", True)] * 2
    assert len(read_labels(Path(f"out/metadata_dev/{STEM}.csv"), ["a", "b ç"])) > 10
    assert Path("out/classes.txt").read_text("utf-8") == "a\nb ç\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rooms: [{count: 1}]\nrooms: [{count: 2}]", "line 2: `rooms` is set twice"),
        ("scene: {polyfony: 3}", "scene.polyfony: unknown key. Did you mean `polyphony`"),
        ("scenes: 3", "`scenes`.*may hold only"),
    ],
)
def test_a_mistake_in_the_settings_file_is_named(text, message):
    Path("dry.yaml").write_text(text)
    with pytest.raises(SeldflowError, match=f"dry.yaml.*{message}"):
        run()


def test_the_settings_file_counts_where_no_option_is_given():
    Path("dry.yaml").write_text("scene: {duration_s: 3}\nrooms: [{count: 1, rt60_s: [0, 0]}]")
    synthesize(Path("my sounds"), Path("out"), count=1, settings=Path("dry.yaml"), jobs=1)
    assert soundfile.info(f"out/foa_dev/{STEM}.wav").duration == 3
    with pytest.raises(SeldflowError, match="in one place"):
        run("--rooms", "2")


def test_the_number_of_processes_changes_nothing():
    run(), run("--jobs", "2", out="other")
    files = sorted(path.relative_to("out") for path in Path("out").rglob("*mix*"))
    assert len(files) == 8
    assert all(("out" / path).read_bytes() == ("other" / path).read_bytes() for path in files)


def test_a_rerun_leaves_no_audio_beside_labels_of_another_scene():
    run(), run("--polyphony", "1", "--format", "foa")
    assert not list(Path("out/mic_dev").rglob("*.wav"))


def test_another_seed_another_dataset_and_unpadded_numbers_are_refused():
    run()
    with pytest.raises(SeldflowError, match="holds scenes of seed 0"):
        run("--seed", "1")
    write_sound(Path("real/foa_dev/dev-train/take.wav"), [0.5])
    with pytest.raises(SeldflowError, match="a dataset that this command did not make"):
        run(out="real")
    Path("my sounds/a").rename("my sounds/2"), Path("my sounds/b ç").rename("my sounds/10")
    with pytest.raises(SeldflowError, match="10 comes before 2"):
        run(out="numbers")


def test_it_writes_over_nothing_that_it_did_not_make():
    write_sound(Path(f"out/foa_dev/{STEM}.wav"), [0.5])
    with pytest.raises(SeldflowError, match="no finished scene of this command"):
        run()
    assert soundfile.info(f"out/foa_dev/{STEM}.wav").frames == 1
    with pytest.raises(SeldflowError, match="lies within the input"):
        run(out="my sounds/scenes")


@pytest.mark.parametrize(
    "name", [f"metadata_dev/{STEM}.csv", f"mic_dev/{STEM}.wav", "selection/train/yield.csv", "records/fold1_room1_mix001.json", "classes.txt"]
)  # fmt: skip
def test_a_file_that_was_changed_since_is_kept(name):
    run(*QUICK)
    Path("out", name).parent.mkdir(parents=True, exist_ok=True)
    Path("out", name).write_text("mine")
    os.utime(Path("out", name), (0, 0))
    with pytest.raises(SeldflowError, match=Path(name).name):
        run(*QUICK)
    assert Path("out", name).read_text() == "mine"


def test_a_note_beside_the_report_is_kept():
    run(*QUICK)
    Path("out/selection/train/note.txt").write_text("mine")
    run(*QUICK)
    assert Path("out/selection/train/note.txt").read_text() == "mine"


def heard(*records):
    """The samples of the sounds in those scenes."""
    events = [event for path in records for event in json.loads(path.read_text())["events"]]
    return {soundfile.read(Path("my sounds", event["clip"]))[0].tobytes() for event in events}


def test_test_scenes_share_no_sound_with_training_by_default():
    for path in list(Path("my sounds").rglob("*.wav")):
        soundfile.write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0], 24_000)
    options = (*QUICK, "--seconds", "40")
    run(*options), run(*options, "--split", "test", out="apart")
    trained, tested = (heard(*Path(folder, "records").iterdir()) for folder in ("out", "apart"))
    assert len(trained) == len(tested) == 2
    assert not trained & tested


def test_sounds_that_are_new_to_the_dataset_all_go_to_its_test_scenes():
    run(*QUICK)
    write_noises(Path("others"), {"b ç": 1, "a": 1}, seed=1)
    run(*QUICK, "--split", "test", "--events", "others")
    assert len(json.loads(Path("out/selection/test/ingredients.json").read_text())["sounds"]) == 2


def measured_room(folder, seed):
    write_sound(folder / "a.wav", np.outer(np.eye(200)[30], [0.5, 0, 0, 0.5]) * (1 - seed / 10))
    (folder / "directions.csv").write_text("file,azimuth,elevation\na.wav,0,0\n")
    return {"kind": "folder", "foa": str(folder)}


def test_shared_sounds_or_rooms_are_refused_in_one_folder_and_in_one_project():
    run(*QUICK, "--held-out", "0")
    with pytest.raises(SeldflowError, match=r"train scenes would share 2 sound file"):
        run(*QUICK, "--split", "test")
    assert not Path("out/selection/test").exists()
    run(*QUICK, "--split", "test", out="apart")
    project = Project(Path.cwd(), {"datasets": [{"path": "out"}, {"path": "apart"}], "classes": ["a", "b ç"]})
    for _ in ("with the list of sounds", "with the records alone"):
        with pytest.raises(SeldflowError, match=r"test scenes of apart share \d sound file.* of out"):
            project.plan("features")
        Path("apart/selection/test/ingredients.json").unlink(missing_ok=True)
    Path("dry.yaml").write_text(json.dumps({"rooms": [measured_room(Path("hall"), 0)]}))
    run(*QUICK, out="measured")
    with pytest.raises(SeldflowError, match="would share a measured room"):
        run(*QUICK, "--split", "test", out="measured")


def test_the_workflow_trains_on_nothing_that_a_test_set_has():
    hall = measured_room(Path("hall"), 0)
    Path("dry.yaml").write_text(json.dumps({"rooms": [hall]}))
    run(*QUICK, "--split", "test", "--seconds", "40")
    synthesis = {"scenes": 1, "held_out_share": 0, "formats": ["foa"], "scene": {"duration_s": 40}}
    config = {
        "datasets": [{"path": "out"}],
        "classes": ["a", "b ç"],
        "events": {"sources": {"own": {"path": "my sounds"}}},
        "synthesis": synthesis | {"rooms": [measured_room(Path("other/hall"), 1)]},
    }
    project = Project(Path.cwd(), config)
    run_missing(project.plan("features").graph)
    trained, tested = heard(*Path("scenes").glob("scenes/*/records/*")), heard(*Path("out/records").iterdir())
    assert len(trained) == len(tested) == 2
    assert not trained & tested
    project.change(synthesis={"rooms": [hall]})
    with pytest.raises(SeldflowError, match=r"'hall' is in both .* test scenes of a dataset"):
        project.plan("features")


def test_two_rooms_of_one_name_stay_two():
    halls = [measured_room(Path(site, "hall"), seed) for seed, site in enumerate(("a", "b", "c"))]
    events = {"sources": {"own": {"path": "my sounds"}}}
    rooms = {"rooms": [halls[0], halls[1], halls[0]], "validation_rooms": halls[2:]}
    _, planned = plan(events, ["a", "b ç"], scenes=3, validation_scenes=1, **rooms)
    assert [r.room.removeprefix("synthetic-") for r in planned.recordings] == [
        "hall",
        "hall (2)",
        "hall",
        "hall (3)",
    ]


@pytest.mark.parametrize(
    "option", [("--rooms", "nowhere"), ("--split", "dev"), ("--polyphony", "0"), ("--format", "x")]
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(SeldflowError, match=option[0].removeprefix("--")):
        run(*option)
