"""What flat arrays and lines cannot tell apart."""

import json

import numpy as np
import pytest
from factories import labels, unit
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from seldflow.cache import store
from seldflow.cache.labels import save_labels
from seldflow.cache.outputs import save_outputs
from seldflow.cli.main import app
from seldflow.config.arrays import PRESETS
from seldflow.config.inference import DecodingSettings
from seldflow.jobs import decode, score
from seldflow.recordings.label_files import read_labels
from seldflow.reporting.breakdowns import by_polyphony
from seldflow.reporting.tables import Result
from seldflow.spatial.arrays import MicrophoneArray
from seldflow.spatial.folding import fold

SHAPES = {"flat": [(0, 0, 0), (0.1, 0, 0), (0.02, 0.07, 0)], "line": [(0, 0, 0), (0, 0.03, 0), (0, 0.1, 0)]}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_directions_fold_together_exactly_if_they_arrive_alike(shape, seed):
    turn = Rotation.random(random_state=seed).as_matrix()
    places = np.array(SHAPES[shape]) @ turn.T
    span = MicrophoneArray(tuple(map(tuple, places))).span
    directions = Rotation.random(50, random_state=9).apply([1, 0, 0])
    twins = directions * [1, 1, -1] if shape == "flat" else Rotation.from_euler("y", 2).apply(directions)
    folded = fold(directions @ turn.T, span)
    np.testing.assert_allclose(fold(twins @ turn.T, span), folded, atol=1e-9)
    np.testing.assert_allclose(folded @ places.T, directions @ np.transpose(SHAPES[shape]), atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(folded, axis=1), 1)


@pytest.mark.parametrize(
    ("axes", "given", "kept"),
    [
        ([0, 1], (120, -30), (120, 30)),
        ([1, 2], (120, -30), (60, -30)),
        ([0, 2], (-120, -30), (120, -30)),
        ([1], (150, 0), (30, 0)),
        ([0], (-150, 0), (150, 0)),
        ([2], (99, -30), (0, -30)),
    ],
)
def test_the_side_that_is_kept(axes, given, kept):
    np.testing.assert_allclose(fold(unit(*given), -np.eye(3)[axes]), unit(*kept), atol=1e-12)


def test_the_jobs_fold_tracks_keypoints_and_references(tmp_path):
    outputs = np.full((20, 3, 1, 5), np.nan, np.float32)
    outputs[..., :4] = 0
    outputs[:, :2, 0, :4] = [[0.32, *unit(50, 40)], [0.32, *unit(50, -40)]]
    save_outputs(raw := tmp_path / "raw.h5", [("a", outputs)])
    save_labels(truth := tmp_path / "labels.h5", labels([(frame, 0, 55, -40) for frame in range(20)]))
    with store.create(video := tmp_path / "video.h5", "gaussians") as file:
        store.add(
            file, "directions", np.broadcast_to(unit(55, -40), (20, 1, 5, 3)), "frame,person,point,axis"
        )
    arrays, found = {"a": PRESETS["respeaker-4"]}, tmp_path / "found"
    decode.run(
        found,
        outputs=raw,
        decoding=DecodingSettings(fusion=True),
        classes=["Male speech"],
        videos={"a": video},
        validation_outputs=raw,
        validation_labels={"a": truth},
        arrays=arrays,
        validation_arrays=arrays,
    )
    events = read_labels(found / "a.csv", ["Male speech"], dialect="baseline2023")
    np.testing.assert_allclose(events.vectors(), [unit(55, 40)] * 20, atol=1e-5)
    path = tmp_path / "scores.json"
    score.run(
        path,
        predictions=found,
        labels={"a": truth},
        classes=["Male speech"],
        edition="2023",
        split="test",
        arrays=arrays,
    )
    run = Result("x", 0, "2023", "", [], {"test": path}, found, [])
    assert run.test["F"] == 1
    assert "flat array" in run.remarks
    wanted = labels([(frame, 0, 55, -40) for frame in range(20)])
    assert by_polyphony(run, {"a": wanted}, ["Male speech"])["1"] == pytest.approx(0, abs=1e-5)


def test_the_command_folds_by_the_option_and_by_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "found/a.csv": "5,0,50,40\n",
        "data/metadata/a.csv": "5,0,50,-40\n",
        "data/mic/a.wav": "",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)

    def scores(*options):
        result = CliRunner().invoke(
            app, ["score", "found", "data/metadata", "--json", *options], catch_exceptions=False
        )
        return json.loads(result.stdout)

    assert scores()["micro"]["LE"] == pytest.approx(80)
    assert scores("--array", "respeaker-4")["micro"]["LE"] == 0
    (tmp_path / "config.yaml").write_text("datasets: [{path: data, array: respeaker-4}]\n")
    assert (scores()["micro"]["LE"], scores()["folded"]) == (0, {"flat": 1, "line": 0})
    assert "folded" not in scores("--array", "unknown")
