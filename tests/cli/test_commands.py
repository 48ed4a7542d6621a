import csv
import json
import shutil
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
import soundfile
import torch
import typer
from factories import noise, save
from projects import TINY_TRAINING, Project, seldflow

from seldflow import extract_features
from seldflow.cli.main import app
from seldflow.models.checkpoint import load_checkpoint

OFFICIAL = "weights/3_1_dev_split0_multiaccdoa_foa_model.h5"


def commands(group=None):
    for command in (group or typer.main.get_command(app)).commands.values():
        yield command
        yield from commands(command) if hasattr(command, "commands") else ()


def test_every_command_has_an_example_and_help_imports_nothing_heavy():
    assert all("Example: seldflow " in command.help for command in commands())
    code = "import sys, seldflow.cli.main; print(*sys.modules)"
    assert not {"numpy", "pydantic", "torch"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("features absent.wav --out o", "absent.wav: no such file"),
        ("score absent elsewhere", "elsewhere: no such folder"),
        ("predict absent.pt a.wav", "absent.pt: No such file"),
        ("submit mine --dataset absent", "absent: no such folder"),
        ("init d --dataset absent", "absent: no such folder"),
        ("init d --preset absent", "Unknown preset 'absent'"),
        ("keypoints absent.mp4 --out o", "absent.mp4: "),
        ("augment absent --out o", "absent: no such folder"),
        ("synthesize --events absent --out o", "absent: "),
        ("cache verify absent", "absent: "),
        ("check --config absent", "absent: not found"),
        ("status --config absent", "absent: not found"),
        ("run all", "config.yaml: not found"),
    ],
)
def test_a_mistake_gets_a_message_and_a_failing_exit(tmp_path, arguments, message):
    # A command that has lost an option also fails with "Error: ", but not in these words.
    assert f"Error: {message}" in seldflow(*arguments.split(), cwd=tmp_path, fails=True)


def test_features_writes_the_python_result_with_its_description(tmp_path):
    good, bad = save(tmp_path / "a b'c.wav", noise(1, 0, 4)), save(tmp_path / "bad.wav", noise(1))
    assert "bad.wav: has 1 channel" in seldflow(
        "features", bad, good, "--kind", "mic-gcc", "--out", tmp_path / "out", fails=True
    )
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a b'c.h5"]
    with h5py.File(tmp_path / "out/a b'c.h5") as file:
        assert np.array_equal(file["features"], extract_features(good, "mic-gcc"))
        assert (file["features"].attrs["axes"], file.attrs["frame_rate_hz"]) == ("time,channel,bin", 50)
        assert json.loads(file.attrs["settings"])["kind"] == "mic-gcc"
        assert len(file.attrs["source_hash"]) == 32
    twin = save(tmp_path / "other/bad.flac", noise(1, 0, 4))
    assert "would both write" in seldflow("features", bad, twin, "--out", tmp_path / "out", fails=True)


def test_score_prints_the_official_figures(reference_data, tmp_path):
    folders = (
        reference_data / "system_outputs/baseline2024_cartesian",
        reference_data / "starss22/metadata_dev",
    )
    expected = json.loads((reference_data / "expected/scores_2023.json").read_text())[
        "baseline2024_cartesian"
    ]["macro"]
    printed = json.loads(seldflow("score", *folders, "--json", cwd=tmp_path))
    assert {name: printed[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    table = seldflow("score", *folders, "--jackknife", cwd=tmp_path)
    assert all(text in table for text in ("DCASE 2023", "0.6287", "0.5548", "Knock"))


def test_a_checkpoint_and_raw_files_give_the_workflows_predictions(built, tmp_path):
    raw, stem = built / "data/demo", "dev-test-demo/fold4_room8_mix001"
    project = built.copy(tmp_path / "project")
    project.change(decoding={"threshold": 0.3}, prediction={"average_swaps": True})
    project.run()
    model = shutil.copy(project / "results/experiments/student/seed0/model.pt", tmp_path)
    shutil.copy(project / "results/experiments/student/seed0/usage.json", tmp_path)
    audio, video = raw / f"foa_dev/{stem}.wav", raw / f"video_dev/{stem}.mp4"
    assert "needs one --video" in seldflow("predict", model, audio, cwd=tmp_path, fails=True)
    seldflow("predict", model, audio, "--video", video, "--fusion", cwd=tmp_path)
    ours, theirs = (
        np.loadtxt(folder / f"{audio.stem}.csv", delimiter=",")
        for folder in (tmp_path / "predictions", project / "results/experiments/student-fusion/seed0/test")
    )
    assert ours[:, 0].max() == 59
    assert ours == pytest.approx(theirs, abs=1e-4)
    (tmp_path / "usage.json").unlink()
    options = ("--fusion", "--threshold", 0.3, "--average-swaps", "--out", "again")
    seldflow("predict", model, audio, "--video", video, *options, cwd=tmp_path)
    assert np.array_equal(np.loadtxt(tmp_path / f"again/{audio.stem}.csv", delimiter=","), ours)
    labels = shutil.copytree(raw / "metadata_dev/dev-test-demo", tmp_path / "labels")
    assert "did not write it" in seldflow("predict", model, audio, "--out", labels, fails=True)


def test_an_official_checkpoint_hears_the_real_speaker_and_says_that_it_fitted_a_scaler(
    reference_data, tmp_path
):
    clips = sorted((reference_data / "starss22/foa_excerpts").glob("*.wav"))
    assert "fitted one" in seldflow(
        "predict", reference_data / OFFICIAL, *clips, "--out", tmp_path, "--threshold", 0.3
    )
    rows = np.loadtxt(tmp_path / "tau_fill_front_5.csv", delimiter=",")
    speech = rows[rows[:, 1] <= 1]
    assert len(speech) >= 10
    assert abs(np.median(np.rad2deg(np.arctan2(speech[:, 4], speech[:, 3])))) < 30


def test_an_official_checkpoint_is_fine_tuned_to_other_classes_with_the_2024_metrics(
    built, reference_data, tmp_path
):
    training = TINY_TRAINING | {
        "start_from": str(reference_data / OFFICIAL),
        "learning_rate": 1e-5,
        "steps": 1,
    }
    config = {
        "datasets": [{"path": str(built / "data/demo")}],
        "classes": built.config["classes"],
        "metrics": 2024,
    }
    project = Project(tmp_path, config | {"model": {"distance": True}, "training": training})
    project.run()
    assert "fitted one on the training data" in project.output
    place = project / "results/experiments/default/seed0"
    tuned = load_checkpoint(place / "model.pt")
    assert (tuned.classes, tuned.record["validation_measure"]) == (built.config["classes"], "1 - F")
    official = torch.load(reference_data / OFFICIAL, map_location="cpu")["gru.weight_hh_l0"]
    assert 0 < (tuned.network.backbone.gru.weight_hh_l0 - official).abs().max() < 1e-4
    scores = json.loads((place / "test_scores.json").read_text())
    assert project.summary().metrics["default"] == 2024
    # 2024 counts frames, without each recording's last.
    frames = [
        np.loadtxt(path, delimiter=",")[:, 0]
        for path in built.folder.glob("data/demo/metadata_dev/dev-test*/*")
    ]
    assert sum(sum(counts[0]) for counts in scores["counts"].values()) == sum(
        (f < f.max()).sum() for f in frames
    )
    again = json.loads(project.seldflow("score", place / "test", built / "data/demo/metadata_dev", "--json"))
    assert again == {name: scores[name] for name in again}
    assert "for the 2024 scorer" in project.seldflow("submit", "default")


@pytest.mark.parametrize(("year", "columns"), [(2022, 6), (2023, 7)])
def test_a_submission_has_every_evaluation_recording_in_that_years_dialect(built, tmp_path, year, columns):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/mix001.csv").write_text("3,1,90,0\n")
    options = "--dataset", built / "data/demo", "--year", year, "--out", tmp_path / "s.zip"
    assert "mix002.csv" in seldflow("submit", tmp_path / "mine", *options, fails=True)
    (tmp_path / "mine/mix002.csv").write_text("60,1,90,0\n")
    assert "past the end" in seldflow("submit", tmp_path / "mine", *options, fails=True)
    (tmp_path / "mine/mix002.csv").write_text("")
    seldflow("submit", tmp_path / "mine", *options)
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        assert [archive.read(name) == b"" for name in ("mix001.csv", "mix002.csv")] == [False, True]
        [row] = csv.reader(archive.read("mix001.csv").decode().splitlines())
    assert [*map(int, row[:3]), *map(float, row[3:])] == [3, 1, 0, 0, 1, 0, 0][:columns]


def test_submit_takes_an_experiment_only_while_it_is_current(project):
    assert "2 recordings" in project.seldflow("submit", "ensemble")
    project.change(training={"steps": 5})
    assert "no current predictions" in project.seldflow("submit", "ensemble", fails=True)


def test_own_recordings_with_event_labels_and_awkward_names_reach_the_report(built, tmp_path):
    classes = ["<script>alert(1)</script>", "=1+1", r"50% & $x_1$ \bad"]
    rows = ["Audio;Labels;Split;Room"]
    for number, split in enumerate(("train", "train", "test", "test")):
        name = f"day {number % 2}/{split} $(touch ran) 'é' <i>"
        save(
            tmp_path / f"{name}.flac",
            soundfile.read(
                built
                / f"data/demo/foa_dev/dev-train-demo/fold3_room{number // 2 + 1}_mix00{number % 2 + 1}.wav"
            )[0],
            48000,
            "PCM_24",
        )
        events = [
            f"{n * 0.7:.1f};{n * 0.7 + 1:.1f};{kind};{n * 120};10".replace(".", ",")
            for n, kind in enumerate(classes)
        ]
        (tmp_path / f"{name}.csv").write_text(
            "\r\n".join(["Onset;Offset;Class;Azimuth;Elevation", *events]), "utf-8-sig"
        )
        rows.append(f"{name}.flac;{name}.csv;{split};<b>{number}")
    (tmp_path / "table.csv").write_text("\n".join(rows))
    experiments = {"a_b": {"paper": {"=T & $1": [1, 2, 3, 4, None]}}}
    tiny = {key: built.config[key] for key in ("model", "training")}
    project = Project(
        tmp_path,
        {"datasets": [{"path": "table.csv"}], "classes": classes, "experiments": experiments, **tiny},
    )
    project.run()
    page = (project / "results/report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not any(tag in page for tag in ("<script", "<i>", "<b>"))
    assert "'=T & $1,a_b," in (project / "results/comparison.csv").read_text()
    assert r"=T \& \$1 & a\_b &" in (project / "results/comparison.tex").read_text()
    assert not list(tmp_path.rglob("ran"))
    assert project.summary().recordings["a_b"] == 2
