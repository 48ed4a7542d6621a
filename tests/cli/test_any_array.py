"""A dataset's array, from planning to `predict` and `augment`."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import torch
from factories import SQUARE_M, foa_wave, mic_wave, noise, save, unit, write_dataset, write_recording
from projects import TINY_MODEL, TINY_TRAINING, Project

from seldflow import SeldDataset, SeldflowError
from seldflow.audio.kinds.choice import kind_of
from seldflow.cli.encode import encode
from seldflow.cli.predict import predict
from seldflow.cli.project import init
from seldflow.cli.video import augment
from seldflow.config.inference import PredictionSettings
from seldflow.config.model import ModelSettings
from seldflow.inference.clips import ClipSource
from seldflow.inference.windows import predict_recording
from seldflow.models.checkpoint import Checkpoint, save_checkpoint
from seldflow.models.network import Output, SeldNetwork

SQUARE = {"microphones_m": SQUARE_M}
GCC = {"features": {"kind": "mic-gcc"}}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SELDFLOW_DEVICE", "cpu")


def write_takes(root, count=2, microphones_m=SQUARE_M, first=0, seconds=1):
    for seed in range(first, first + count):
        subset = "dev-test-lab" if seed % 6 == 1 else "dev-train-lab"
        write_recording(
            root, subset, f"take{seed}", seed, seconds=seconds, formats=["mic"], microphones_m=microphones_m
        )


def project_of(folder, *datasets, **settings):
    config = {
        "datasets": list(datasets),
        "classes": ["a", "b"],
        "model": TINY_MODEL,
        "training": TINY_TRAINING,
    }
    return Project(folder, config | settings)


def keys(project, stage="audio_features"):
    return {task.key for task in project.plan().graph.tasks if task.step.stage == stage}


def test_mic_audio_outside_the_published_layout_is_asked_for_its_array(tmp_path):
    write_takes(tmp_path / "raw")
    with pytest.raises(SeldflowError, match=r"take\d.wav: nothing says which.*`array: respeaker-4`"):
        project_of(tmp_path, {"path": "raw"}, **GCC).plan()
    with pytest.raises(SeldflowError, match="Give --array"):
        init(tmp_path / "new", tmp_path / "raw")
    with pytest.raises(SeldflowError, match="Give --array"):
        augment(tmp_path / "raw", tmp_path / "out")
    stated = keys(project_of(tmp_path, {"path": "raw", "array": "respeaker-4"}, **GCC))
    (tmp_path / "raw/array.yaml").write_text("array: respeaker-4")
    assert keys(project_of(tmp_path, {"path": "raw"}, **GCC)) == stated
    with pytest.raises(SeldflowError, match="says that the array is respeaker-4"):
        project_of(tmp_path, {"path": "raw", "array": "starss"}, **GCC).plan()


def test_only_another_array_moves_the_keys_of_the_published_layout(tmp_path):
    write_dataset(tmp_path / "raw", formats=["mic"], seconds=1)
    plain = keys(project_of(tmp_path, {"path": "raw"}, **GCC), "score")
    assert keys(project_of(tmp_path, {"path": "raw", "array": "starss"}, **GCC), "score") == plain
    assert not keys(project_of(tmp_path, {"path": "raw", "array": "unknown"}, **GCC), "score") & plain
    with pytest.raises(SeldflowError, match="encoded to FOA once"):
        project_of(tmp_path, {"path": "raw"}).plan()
    assert len(keys(project_of(tmp_path, {"path": "raw", "array": "starss"}), "encode")) == 6


def test_different_arrays_share_an_experiment_only_when_encoded(tmp_path):
    write_takes(tmp_path / "one")
    write_takes(tmp_path / "two", microphones_m=SQUARE_M[:3], first=2)
    datasets = {"path": "one", "array": SQUARE}, {"path": "two", "array": {"microphones_m": SQUARE_M[:3]}}
    with pytest.raises(SeldflowError, match="MIC features serve one array"):
        project_of(tmp_path, *datasets, **GCC).plan()
    with pytest.raises(SeldflowError, match=r"has 4 channels, and take. has 3"):
        project_of(tmp_path, *(dataset | {"array": "unknown"} for dataset in datasets), **GCC).plan()
    assert len(keys(project_of(tmp_path, *datasets), "encode")) == 4


def test_augment_writes_what_the_array_hears_from_each_swapped_label(tmp_path):
    hexagon, signal = [(0.05 * unit(60 * n, 0)).tolist() for n in range(6)], noise(0.2)
    save(tmp_path / "raw/mic/a.wav", mic_wave(signal, 20, 25, hexagon))
    save(tmp_path / "raw/foa/a.wav", foa_wave(signal, 20, 25))
    (tmp_path / "raw/metadata").mkdir()
    (tmp_path / "raw/metadata/a.csv").write_text("0,0,0,20,25\n")
    with pytest.raises(SeldflowError, match="no swaps"):
        augment(tmp_path / "raw", tmp_path / "out", array="unknown")
    augment(tmp_path / "raw", tmp_path / "out", array=json.dumps({"microphones_m": hexagon}))
    variants = {path.stem: np.loadtxt(path, delimiter=",")[3:] for path in tmp_path.glob("out/metadata/*")}
    assert len({angles[0] for angles in variants.values()}) == 12
    for stem, angles in variants.items():
        for medium, wave in (("mic", mic_wave(signal, *angles, hexagon)), ("foa", foa_wave(signal, *angles))):
            assert np.abs(soundfile.read(tmp_path / f"out/{medium}/{stem}.wav")[0] - wave).max() < 1e-4
    assert "microphones_m" in (tmp_path / "out/array.yaml").read_text()


def test_averaging_over_swaps_keeps_a_flat_arrays_elevation():
    class Overhead:
        mean, detection, n_tracks, n_classes = torch.zeros(10, 64), None, 1, 1

        def __call__(self, features):
            return Output(torch.tensor([0.0, 0, 1]).expand(len(features), 2, 1, 1, 3), None, None)

    source = ClipSource(kind_of("mic-gcc", SQUARE), np.zeros((10, 10, 64), "f4"))
    outputs = predict_recording(Overhead(), source, 1, PredictionSettings(average_swaps=True))
    assert outputs[0, 0, 0, :4] == pytest.approx([1, 0, 0, 1])


@pytest.mark.parametrize("array", ["respeaker-4", "unknown"])
def test_a_model_remembers_its_array(tmp_path, array):
    network = SeldNetwork(ModelSettings(**TINY_MODEL), kind_of("mic-gcc", array), 1)
    save_checkpoint(model := tmp_path / "model.pt", Checkpoint(network, "mic-gcc", ["a"], 1.0))
    with pytest.raises(SeldflowError, match=r"six.wav: has 6 channel.*has 4"):
        predict(model, [save(tmp_path / "six.wav", noise(1, 0, 6))])
    four = save(tmp_path / "four.wav", noise(1, 0, 4))
    encode([four], tmp_path / "foa", array="respeaker-4")
    with pytest.raises(SeldflowError, match="encoded to FOA"):
        predict(model, [tmp_path / "foa/four.wav"])
    if array != "unknown":
        with pytest.raises(SeldflowError, match="trained for respeaker-4"):
            predict(model, [four], array="starss")


@pytest.mark.integration
def test_a_flat_square_is_learnt_with_the_config_that_init_writes(tmp_path):
    write_takes(tmp_path / "raw", 36, seconds=2)
    init(tmp_path / "p", tmp_path / "raw", array=json.dumps(SQUARE))
    project = Project(tmp_path / "p")
    encoded = {"features": {"kind": "foa-iv"}, "model": {"steered": True}, "training": {"steps": 20}}
    shorter = {"steps": 260, "batch_size": 16, "clip_s": 0.4, "validations": 2}
    project.change(training=shorter, experiments={"encoded": encoded})
    project.run()
    results = project / "results/experiments"
    assert json.loads((results / "audio/seed0/test_scores.json").read_text())["LE"] < 10
    # Outside the project, a model takes the array's raw file, and an FOA model its encoding too.
    raw = shutil.copy(tmp_path / "raw/mic_dev/dev-test-lab/take1.wav", tmp_path / "take1.wav")
    encode([raw], tmp_path / "foa", array=json.dumps(SQUARE))
    for name, audio in (("audio", raw), ("encoded", raw), ("encoded", tmp_path / "foa/take1.wav")):
        model = shutil.copytree(results / name / "seed0", tmp_path / name, dirs_exist_ok=True)
        predict(model / "model.pt", [audio], out=tmp_path / "out")
        ours, theirs = (
            np.loadtxt(p / "take1.csv", delimiter=",") for p in (tmp_path / "out", model / "test")
        )
        assert len(ours) > 5
        assert ours[:, :5] == pytest.approx(theirs[:, :5], abs=0.01)
    # A colleague has the cache alone.
    shutil.rmtree(tmp_path / "raw")
    project.change(datasets=[{"path": str(tmp_path / "raw")}])
    assert not project.plan().missing
    clips = SeldDataset(project / "cache", experiment="audio", clip_s=2)
    heights = torch.stack([clips[number][1][..., 3] for number in range(16)])
    assert len(clips) == 30 * 8
    assert heights.min() == 0 < heights.max()
