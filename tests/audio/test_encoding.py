import re

import av
import numpy as np
import pytest
import soundfile
from factories import RATE, foa_wave, noise, save, unit
from plane_waves import gains, heard_by
from recordings.media import add_to_sample_entry, box, encode_sound, pcm
from scipy import signal
from typer.testing import CliRunner

from seldflow.audio.encoding import stream_encoded
from seldflow.cli.main import app
from seldflow.config.arrays import PRESETS, ArrayGeometry
from seldflow.errors import SeldflowError
from seldflow.recordings.audio_files import open_audio
from seldflow.spatial.arrays import array_of


def random_geometry(count):
    return ArrayGeometry(microphones_m=np.random.default_rng(count).uniform(-0.05, 0.05, (count, 3)).tolist())


GEOMETRIES = PRESETS | {f"random-{count}": random_geometry(count) for count in (4, 7, 12)}


@pytest.fixture
def encode(tmp_path, monkeypatch):
    """The command's samples, and what it said."""
    monkeypatch.chdir(tmp_path)

    def run(path, *options):
        done = CliRunner().invoke(
            app, ["encode", str(path), "--out", "foa", *options], catch_exceptions=False
        )
        return soundfile.read(f"foa/{path.stem}.wav")[0], done.output

    return run


def band_in(said):
    return map(int, re.search(r"From (\d+) Hz to (\d+) Hz", said).groups())


@pytest.mark.parametrize("name", GEOMETRIES)
def test_plane_waves_keep_their_direction_and_level_in_the_stated_band(name, encode, tmp_path):
    geometry, rng, length = GEOMETRIES[name], np.random.default_rng(1), 4800
    directions = [unit(rng.uniform(-180, 180), rng.uniform(-55, 55)) for _ in range(12)]
    if name not in ("respeaker-4", "stereo"):
        directions += [unit(0, 90), unit(30, -80)]
    pulse = np.eye(1, length, length // 2)[0] / 8
    heard = np.concatenate([heard_by(geometry, pulse, direction) for direction in directions])
    foa, said = encode(
        save(tmp_path / "a.wav", heard, subtype="FLOAT"), "--array", geometry.model_dump_json()
    )
    low_hz, high_hz = band_in(said)
    assert high_hz > (2 if name in PRESETS else 1.5) * low_hz
    hz = np.fft.rfftfreq(length, 1 / RATE)
    spectra = np.fft.rfft(foa.reshape(-1, length, 4), axis=1) / np.fft.rfft(pulse)[:, None]
    for direction, spectrum in zip(directions, spectra[:, (hz >= low_hz) & (hz <= high_hz)], strict=True):
        assert np.abs(20 * np.log10(np.abs(spectrum[:, 0]))).max() <= 3
        found = (spectrum[:, [3, 1, 2]] / spectrum[:, :1]).real
        if name == "stereo":
            np.testing.assert_allclose(found, np.tile(direction * [0, 1, 0], (len(found), 1)), atol=0.02)
            continue
        wanted = direction * [1, 1, name != "respeaker-4"]
        lengths = np.linalg.norm(found, axis=1) / np.linalg.norm(wanted)
        assert np.abs(20 * np.log10(lengths)).max() <= 3
        assert (found @ wanted / lengths / (wanted @ wanted)).min() >= np.cos(np.deg2rad(3))


@pytest.mark.parametrize("name", PRESETS)
def test_an_array_responds_as_physics_says(name):
    hz, direction = np.array([100.0, 2000, 11000]), unit(70, -25)
    expected = gains(PRESETS[name], direction, hz).T
    np.testing.assert_allclose(array_of(name).response(direction, hz), expected, atol=1e-5)


@pytest.mark.parametrize(("rate", "seconds"), [(16_000, 3.01), (44_100, 0.01), (48_000, 1.3)])
def test_the_result_keeps_time_with_the_file_at_any_rate(rate, seconds, encode, tmp_path):
    source = signal.decimate(np.random.default_rng(0).normal(0, 0.1, round(rate * seconds)), 2)
    source = signal.resample(source, round(rate * seconds))
    path = save(tmp_path / "a.wav", heard_by(PRESETS["stereo"], source, unit(30, 0), rate), rate, "FLOAT")
    foa, said = encode(path, "--array", "stereo")
    np.testing.assert_allclose(foa, np.outer(source, [1, 0.5, 0, 0]), atol=0.003)
    assert "cannot tell front from back. There is no sound in X and Z" in said
    with open_audio(path) as file:
        resampled = np.concatenate(list(stream_encoded(file, array_of("stereo"))))
    assert len(resampled) == round(seconds * RATE)


def test_a_flat_array_is_said_to_have_no_up_or_down(encode, tmp_path):
    foa, said = encode(save(tmp_path / "a.wav", noise(1, 0, 4)), "--array", "respeaker-4")
    assert "cannot tell up from down" in said
    assert not foa[:, 2].any()


def test_real_mic_audio_encodes_to_the_levels_of_real_foa(reference_data, encode):
    """The two files' waveforms are unrelated, even between W and the plain mean of the microphones. So only
    the levels of the room's steady noise can be compared. They differ by up to 4.3 dB."""
    folder = reference_data / "starss22/one_second"
    ours, said = encode(folder / "mic.wav", "--array", "starss")
    band = signal.butter(4, list(band_in(said)), "band", fs=RATE, output="sos")
    ours_db, theirs_db = (
        20 * np.log10(signal.sosfiltfilt(band, foa, axis=0).std(axis=0))
        for foa in (ours, soundfile.read(folder / "foa.wav")[0])
    )
    np.testing.assert_allclose(ours_db, theirs_db, atol=5)


@pytest.mark.parametrize("channels", [9, 16, 6, 18])
def test_the_first_order_is_taken_from_higher_orders_and_head_locked_stereo(channels, encode, tmp_path):
    audio = noise(0.5, 0, channels)
    path = save(tmp_path / "a.wav", audio, subtype="FLOAT")
    foa, _ = encode(path, "--ambisonics", "acn-n3d")
    np.testing.assert_allclose(foa, audio[:, :4] / np.sqrt([1, 3, 3, 3]), atol=1e-6)


def test_a_camera_file_that_declares_ambisonics_and_head_locked_stereo_needs_no_option(encode, tmp_path):
    audio = np.hstack([foa_wave(noise(0.5), 40, 10), noise(0.5, 1, 2)])
    spatial = box(b"SA3D", bytes([0, 0x80, 0, 0, 0, 1, 0, 0]), np.array([6, *range(6)], ">u4").tobytes())
    path = add_to_sample_entry(encode_sound(tmp_path / "camera.mov", audio, "pcm_s16le", "6.0"), spatial)
    np.testing.assert_allclose(encode(path)[0], audio[:, :4], atol=1e-4)


def test_the_ambisonic_track_is_found_beside_a_stereo_one(encode, tmp_path):
    tracks = {"stereo": noise(0.5, 1, 2), "4.0": foa_wave(noise(0.5), 40, 10)}
    with av.open(str(path := tmp_path / "camera.mov"), "w") as container:
        streams = {layout: container.add_stream("pcm_s16le", RATE, layout=layout) for layout in tracks}
        for layout, audio in tracks.items():
            frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm(audio), "<i2")[None], "s16", layout)
            frame.rate, frame.pts = RATE, 0
            container.mux([*streams[layout].encode(frame), *streams[layout].encode()])
    np.testing.assert_allclose(encode(path, "--ambisonics", "acn-sn3d")[0], tracks["4.0"], atol=1e-4)


@pytest.mark.parametrize(
    ("channels", "options", "fault"),
    [
        (4, [], "does not say what its 4 channel"),
        (4, ["--array", "unknown"], "Give its geometry"),
        (6, ["--array", "respeaker-4"], "has 6 channel.*remix 2 3 4 5"),
        (8, ["--ambisonics", "acn-sn3d"], "has 8 channel"),
    ],
)
def test_what_cannot_be_known_is_refused(channels, options, fault, encode, tmp_path):
    with pytest.raises(SeldflowError, match=fault):
        encode(save(tmp_path / "a.wav", noise(0.2, 0, channels)), *options)
    assert not list(tmp_path.glob("foa/*"))


def test_only_its_own_files_are_replaced(encode, tmp_path):
    path = save(tmp_path / "a.wav", noise(0.2, 0, 4))
    encode(path, "--array", "starss")
    encode(path, "--array", "a-format")
    with pytest.raises(SeldflowError, match="replaced by its own encoding"):
        encode(tmp_path / "foa/a.wav", "--array", "starss")
    save(tmp_path / "foa/a.wav", noise(0.2, 1, 4))
    with pytest.raises(SeldflowError, match="did not write it"):
        encode(path, "--array", "starss")
