import tracemalloc
from itertools import combinations

import librosa
import numpy as np
import pytest
import soundfile
import soxr
from factories import foa_wave, noise, save

from seldflow import SeldflowError, extract_features

KINDS = ("foa-iv", "mic-gcc", "salsa-lite")


def plain_features(path, kind):
    """The definitions, in float64 and without regard for speed."""
    audio = soundfile.read(path)[0].T + 1e-8
    spectra = librosa.stft(audio, n_fft=1024, win_length=960, hop_length=480)[..., : audio.shape[1] // 480]
    power, mel = np.abs(spectra) ** 2, librosa.filters.mel(sr=24000, n_fft=1024, n_mels=64)
    log_mel = [librosa.power_to_db(mel @ channel) for channel in power]
    if kind == "foa-iv":
        intensity = (spectra[0].conj() * spectra[1:]).real / (1e-8 + power[0] + power[1:].mean(axis=0))
        channels = [*log_mel, *(mel @ intensity)]
    elif kind == "mic-gcc":
        cross = [np.exp(1j * np.angle(a.conj() * b)) for a, b in combinations(spectra, 2)]
        channels = [*log_mel, *np.fft.irfft(cross, axis=1)[:, np.arange(-32, 32)]]
    else:
        wave_number = 2 * np.pi * np.arange(2, 384)[:, None] * 24000 / 1024 / 343
        phase = np.angle(spectra[1:] * spectra[0].conj())[:, 2:384] / wave_number
        phase[:, 85:] = 0
        channels = [*librosa.power_to_db(power[:, 2:384], top_db=None), *phase]
    return np.transpose(channels, (2, 0, 1))


def assert_close(ours, expected, kind):
    assert ours.shape == expected.shape
    assert ours.dtype == np.float32
    assert np.abs(ours - expected)[:, :4].max() <= (0.05 if kind == "salsa-lite" else 0.01)
    assert np.abs(ours - expected)[:, 4:].max() <= 1e-4


@pytest.mark.parametrize(
    ("clip", "kind"),
    [
        ("one_second/foa", "foa-iv"),
        ("one_second/mic", "mic-gcc"),
        ("one_second/mic", "salsa-lite"),
        ("foa_excerpts/tau_fill_front_5", "foa-iv"),
    ],
)
def test_features_equal_the_official_extractors(reference_data, clip, kind):
    expected = np.load(reference_data / "expected" / f"{clip.split('/')[1]}.{kind}.npy")
    assert_close(extract_features(reference_data / "starss22" / f"{clip}.wav", kind), expected, kind)


SIGNALS = {
    "shortest": lambda: noise(0.1, 1, 4),
    "one sample over a hop": lambda: noise(1, 2, 4)[: 480 * 33 + 1],
    "one sample under a hop, over several reads": lambda: noise(12, 3, 4)[:-1],
    "silence": lambda: np.zeros((7001, 4)),
    "silence, then sound": lambda: np.concatenate([np.zeros((9000, 4)), noise(0.5, 4, 4)]),
    "full scale": lambda: np.random.default_rng(5).integers(-32768, 32768, (12345, 4)).astype(np.int16),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("signal", SIGNALS)
def test_features_equal_plain_librosa(tmp_path, signal, kind):
    path = save(tmp_path / "a.wav", SIGNALS[signal]())
    assert_close(extract_features(path, kind), plain_features(path, kind), kind)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("a.wav", {"format": "RF64"}),
        ("a.wav", {"format": "WAVEX"}),
        ('it\'s é "x".flac', {}),
    ],
)
def test_the_container_changes_nothing(tmp_path, name, options):
    audio = soundfile.read(save(tmp_path / "clean.wav", noise(1, 0, 4)))[0]
    ours = extract_features(save(tmp_path / name, audio, **options))
    assert_close(ours, extract_features(tmp_path / "clean.wav"), "foa-iv")


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_other_rates_are_resampled_without_a_shift(tmp_path, rate):
    audio = foa_wave(noise(7) * np.repeat(np.arange(70) % 3, 2400), 40, 10) + noise(7, 1, 4) * 0.1
    ours = extract_features(save(tmp_path / "a.wav", soxr.resample(audio, 24000, rate), rate, "FLOAT"))
    clean = extract_features(save(tmp_path / "b.wav", audio, subtype="FLOAT"))
    assert ours.shape == clean.shape
    # The top bands hold the resampler's transition.
    assert np.abs(ours - clean)[1:-1, :4, :60].max() < 0.1


def test_declared_ambisonic_conventions_and_higher_orders_give_the_clean_result(tmp_path):
    audio = noise(1, 0, 4)
    w, y, z, x = audio.T
    forms = {
        "fuma": np.column_stack([w / 2**0.5, x, y, z]),
        "acn-n3d": audio * [1, 3**0.5, 3**0.5, 3**0.5],
        "acn-sn3d": np.column_stack([audio, noise(1, 1, 12)]),
    }
    clean = extract_features(save(tmp_path / "clean.wav", audio, subtype="FLOAT"))
    for name, form in forms.items():
        path = save(tmp_path / "a.wav", form, subtype="FLOAT")
        assert_close(extract_features(path, ambisonics=name), clean, "foa-iv")


@pytest.mark.parametrize(("name", "options"), [("a.wav", {}), ("a.wav", {"format": "RF64"}), ("a.flac", {})])
def test_a_truncated_file_is_named(tmp_path, name, options):
    path = save(tmp_path / name, noise(2, 0, 4), **options)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(SeldflowError, match=rf"{name}: (is truncated|cannot be read)"):
        extract_features(path)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (noise(1, 0, 2), "has 2 channel"),
        (noise(0.05, 0, 4), "shorter than one label frame"),
        (
            np.where(np.arange(24000)[:, None] == 12000, np.nan, noise(1, 0, 4)),
            "NaN or infinite sample at 0.50 s",
        ),
    ],
)
def test_unusable_audio_is_refused_with_its_cause(tmp_path, audio, message):
    with pytest.raises(SeldflowError, match=f"a.wav: .*{message}"):
        extract_features(save(tmp_path / "a.wav", audio, subtype="FLOAT"))


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_little_more_than_the_output(tmp_path, kind):
    extract_features(save(tmp_path / "short.wav", noise(1, 0, 4)), kind)
    path = save(tmp_path / "long.wav", np.tile(noise(10, 0, 4).astype("f4"), (24, 1)))
    tracemalloc.start()
    features = extract_features(path, kind)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes + 8e6
