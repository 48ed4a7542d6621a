from pathlib import Path

import pytest
import soundfile
import typer
from synthesis.projects import write_noises, write_sound
from typer.testing import CliRunner

from seldflow.cli.synthesis import synthesize
from seldflow.errors import SeldflowError
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.label_files import read_labels

STEM = "dev-train-synthetic/fold1_room1_mix001"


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
    "option", [("--rooms", "nowhere"), ("--split", "dev"), ("--polyphony", "0"), ("--format", "x")]
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(SeldflowError, match=option[0].removeprefix("--")):
        run(*option)
