import re
import shutil
from collections import namedtuple

import numpy as np
import pytest
import soundfile
from factories import noise, save, write_dataset

from seldflow import extract_features
from seldflow.checks import directions
from seldflow.checks.project import check_everything
from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.loading import Config
from seldflow.recordings.label_files import read_labels


def test_clean_data_has_no_findings(built):
    assert "0 error(s), 0 warning(s)" in built.seldflow("check")


def test_all_problems_are_reported_at_once(project):
    raw = project / "data/demo"

    def path(kind, room, mix, suffix="wav"):
        return raw / f"{kind}_dev/dev-train-demo/fold3_room{room}_mix00{mix}.{suffix}"

    save(path("foa", 1, 1), noise(6, 0, 2))
    path("mic", 1, 1).write_bytes(path("mic", 1, 1).read_bytes()[:50_000])
    save(path("mic", 1, 2), noise(6, 0, 4) * np.nan, subtype="FLOAT")
    path("metadata", 2, 1, "csv").write_text("0,0,0,0,0,100\n1,9,0,0,0,100\n2,0,0,0,99,100\n")
    path("metadata", 2, 2, "csv").write_text("0,0,0,0,0,100\n\n4000,0,0,0,0,100\n")
    for kind in ("foa", "mic"):
        save(path(kind, 3, 1), noise(9, 1, 4))
    shutil.copy(raw / "foa_dev/dev-test-demo/fold4_room8_mix001.wav", path("foa", 8, 3))
    path("metadata", 3, 2, "csv").rename(path("metadata", 3, 22, "csv"))
    (raw / "classes.txt").write_text("00_female_speech\nbell\n")
    project.change(
        video={"keypoints": {"pose": {"name": "hrnet"}}}, experiments={"own": {"model": {"name": "no:Net"}}}
    )
    report = project.seldflow("check", fails=True)
    for finding in (
        "room1_mix001.wav: has 2 channel(s)",
        "room1_mix001.wav: is truncated",
        "room1_mix002.wav: has a NaN",
        "room2_mix001.csv, line 2: the class 9 is out of range",
        "room2_mix001.csv, line 3: the elevation 99",
        "room2_mix002.csv, line 3: labels run to 400.0 s",
        "room3_mix001.mp4: covers 6.0 s and its audio 9.0 s",
        "are the same recording",
        "The room 'room8' is in both",
        ".pth: is missing",
        "have no labels, and are not used: fold3_room3_mix002",
        "have no FOA audio, and are left out of foa-iv experiments: fold3_room3_mix0022",
        "classes.txt, line 2: 'Bell' is class 1 there, and 4 in the config",
        "Cannot load the model 'no:Net'",
    ):
        assert finding in report


def findings(monkeypatch, folder):
    monkeypatch.chdir(folder)
    return check_everything(Config({"datasets": [{"path": "data/demo"}]}))[0]


def test_too_little_disk_is_an_error(tmp_path, monkeypatch):
    write_dataset(tmp_path / "data/demo")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1_000_000))
    # 6 recordings of 150 frames, each 7 x 64 floats
    assert "needs about 0.00161 GB" in findings(monkeypatch, tmp_path).errors[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda azimuth, elevation: (-azimuth, elevation), "the azimuth is mirrored. "),
        (lambda azimuth, elevation: (azimuth + 90, elevation), r"rotated. Add -(8[6-9]|9[0-4]) degrees"),
        (
            lambda azimuth, elevation: (90 - azimuth, elevation),
            r"mirrored and rotated. Negate it, and add (8[6-9]|9[0-4]) degrees",
        ),
        (lambda azimuth, elevation: np.deg2rad([azimuth, elevation]), "radians"),
        (None, "FuMa order"),
    ],
)
def test_a_wrong_axis_is_diagnosed_in_reverberant_audio(project, monkeypatch, change, cause):
    for path in (project / "data/demo/metadata_dev").rglob("*.csv") if change else ():
        rows = np.loadtxt(path, delimiter=",")
        rows[:, 3], rows[:, 4] = change(rows[:, 3], rows[:, 4])
        np.savetxt(path, rows, "%g", ",")
    for path in () if change else (project / "data/demo/foa_dev").rglob("*.wav"):
        save(path, soundfile.read(path)[0][:, [0, 3, 1, 2]] * [0.5**0.5, 1, 1, 1])
    [error] = findings(monkeypatch, project.folder).errors
    assert re.search(f"Dataset demo: .*{cause}", error)


def test_real_audio_agrees_with_its_real_labels(reference_data):
    stem = reference_data / "starss22/foa_excerpts/tau_fill_front_5"
    pairs = directions.measure(
        extract_features(f"{stem}.wav"), read_labels(stem.with_suffix(".csv"), STARSS_CLASSES)
    )
    assert pairs.shape[1] >= directions.MIN_FRAMES
    assert directions.disagreement_deg(pairs) < directions.AGREEING_DEG
