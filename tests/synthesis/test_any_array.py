import shutil
from contextlib import chdir

import numpy as np
import pytest
import soundfile
import yaml
from factories import RATE, noise, save, unit
from plane_waves import gains
from projects import TINY_MODEL, TINY_TRAINING, Project
from scipy import signal
from typer.testing import CliRunner

from seldflow.cache.maintenance import unused_files
from seldflow.cli.main import app
from seldflow.config.arrays import PRESETS, ArrayGeometry
from seldflow.errors import SeldflowError
from seldflow.spatial.arrays import array_of
from seldflow.synthesis.arrays import diffuse_noise, pulse_span
from seldflow.synthesis.simulation import simulate_room

WIDE = ArrayGeometry(microphones_m=[(0.75, 0, 0), (-0.75, 0, 0), (0, 0.4, 0.1), (0, -0.4, -0.1)])
TRIANGLE = "{microphones_m: [[0.04, 0, 0], [-0.02, 0.035, 0], [-0.02, -0.035, 0]]}"


@pytest.mark.parametrize("geometry", [*PRESETS.values(), WIDE], ids=[*PRESETS, "wide"])
def test_the_direct_sound_is_a_plane_wave_at_the_array(geometry):
    array, direction = array_of(geometry), unit(20, 15)
    room = simulate_room([8, 8, 4], [4, 4, 2], [2 * direction], 0, np.random.default_rng(0), array=array)
    hz = np.arange(200.0, 10_001, 700)
    taps = np.arange(room.responses["mic"].shape[2]) - pulse_span(array)[0]
    heard = np.exp(-2j * np.pi * np.outer(hz, taps) / RATE) @ room.responses["mic"][0].T
    np.testing.assert_allclose(2 * heard, gains(geometry, direction, hz), atol=0.03)


def test_diffuse_noise_has_the_coherence_of_a_diffuse_field():
    heard = diffuse_noise(1 << 18, np.random.default_rng(0), array_of("respeaker-4"))["mic"]
    hz, cross = signal.csd(heard[0], heard[1], RATE, nperseg=64)
    coherence = cross.real / signal.welch(heard[0], RATE, nperseg=64)[1]
    np.testing.assert_allclose(coherence[2:], np.sinc(2 * hz * 0.0457 / 343)[2:], atol=0.06)


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(("Hiss/a", "Hiss/b", "Hush/a", "Hush/b")):
        save(tmp_path / f"sounds/{name}.wav", noise(1, seed))
    (tmp_path / "dry.yaml").write_text("rooms: [{count: 1, rt60_s: [0, 0]}]\nscene: {gap_s: [0, 0.2]}")
    with chdir(tmp_path):
        yield tmp_path


def synthesize(*options):
    usual = "synthesize --events sounds --out made --count 1 --seconds 2 --jobs 1 --settings dry.yaml"
    CliRunner().invoke(app, [*usual.split(), *options], catch_exceptions=False)


def test_a_dataset_says_its_array_and_takes_no_other(folder):
    synthesize("--array", TRIANGLE)
    assert yaml.safe_load((folder / "made/array.yaml").read_text()) == {"array": yaml.safe_load(TRIANGLE)}
    [path] = folder.glob("made/*_dev/*/*.wav")
    assert (path.parts[-3], soundfile.info(path).channels) == ("mic_dev", 3)
    for other in ([], ["--array", "respeaker-4"]):
        with pytest.raises(SeldflowError, match="holds scenes for another array"):
            synthesize("--split", "test", *other)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        (["--array", "unknown"], "Give its geometry"),
        (["--array", "stereo", "--format", "foa"], "need simulated rooms and the format mic"),
    ],
)
def test_scenes_that_cannot_be_made_are_refused(folder, options, fault):
    with pytest.raises(SeldflowError, match=fault):
        synthesize(*options)


def scenes_only(folder, **settings):
    synthesis = {"scenes": 2, "rooms": [{"count": 2, "rt60_s": [0, 0]}], "scene": {"duration_s": 2}}
    config = {"classes": ["Hiss", "Hush"], "events": {"sources": {"own": {"path": "sounds"}}}}
    project = Project(
        folder, config | {"synthesis": synthesis, "model": TINY_MODEL, "training": TINY_TRAINING}
    )
    project.change(**settings)
    return project


def test_scenes_are_heard_by_the_array_of_the_recordings(folder):
    save(folder / "own/mic_eval/take1.wav", noise(1, 0, 4))
    project = scenes_only(folder, datasets=[{"path": "own", "array": "respeaker-4"}])
    rooms = [task for task in project.plan().graph.tasks if task.step.stage == "rooms"]
    assert [task.arguments.resolved["array"] for task in rooms] == [PRESETS["respeaker-4"]] * 2


@pytest.mark.integration
def test_a_colleague_can_train_on_encoded_scenes_without_the_audio(folder):
    save(folder / "own/mic_eval/take1.wav", noise(1, 0, 4), 16_000)
    project = scenes_only(folder, datasets=[{"path": "own", "array": "respeaker-4"}])
    assert len(project.run("features")["encode"]) == 3
    encoded = sorted(folder.glob("cache/encode/*/*.wav"))
    assert len(encoded) == 3
    assert set(encoded) <= set(unused_files(folder / "cache", ()))
    for name in ("own", "sounds", "scenes", ".seldflow", "cache/encode"):
        shutil.rmtree(folder / name)
    due = {task.step.stage for task in project.plan().missing}
    assert "train" in due
    assert due.isdisjoint({"scenes", "encode", "audio_features"})
