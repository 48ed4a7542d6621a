"""Test data made from physics and from plain definitions, without the code under test."""

import numpy as np
import soundfile

from seldflow.config.features import FeatureSettings
from seldflow.jobs import audio_features
from seldflow.jobs import labels as labels_job
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.labels import Labels

RATE = 24_000
CAPSULE_ANGLES = [(45, 35), (-45, -35), (135, -35), (-135, 35)]


def unit(azimuth_deg, elevation_deg):
    azimuth, elevation = np.deg2rad(azimuth_deg), np.deg2rad(elevation_deg)
    return np.array(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    )


TETRAHEDRON_M = [0.042 * unit(*angles) for angles in CAPSULE_ANGLES]
SQUARE_M = [[0.04, 0.04, 0], [-0.04, 0.04, 0], [-0.04, -0.04, 0], [0.04, -0.04, 0]]


def noise(seconds, seed=0, channels=()):
    return np.random.default_rng(seed).normal(
        0, 0.05, (round(seconds * RATE), *np.atleast_1d(channels).astype(int))
    )


def foa_wave(signal, azimuth_deg, elevation_deg):
    x, y, z = unit(azimuth_deg, elevation_deg)
    return np.outer(signal, [1, y, z, x])


def mic_wave(signal, azimuth_deg, elevation_deg, microphones_m=TETRAHEDRON_M):
    """A plane wave at free-standing microphones."""
    lead_s = np.array(microphones_m) @ unit(azimuth_deg, elevation_deg) / 343
    hz = np.fft.rfftfreq(len(signal), 1 / RATE)[:, None]
    return np.fft.irfft(np.fft.rfft(signal)[:, None] * np.exp(2j * np.pi * hz * lead_s), len(signal), axis=0)


def save(path, audio, rate=RATE, subtype="PCM_16", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate, subtype=subtype, **options)
    return path


def labels(rows):
    """From rows of frame, class, azimuth, elevation and perhaps distance in m."""
    table = np.array([[*row, np.nan][:5] for row in rows], dtype=float).reshape(-1, 5)
    frame, class_index = table[:, :2].T.astype(np.int64)
    return Labels(frame, class_index, np.zeros_like(frame), *table[:, 2:].T)


def write_recording(
    root, subset, stem, seed, *, seconds=3.0, n_classes=2, formats=("foa", "mic"), microphones_m=TETRAHEDRON_M
):
    """A recording in the STARSS layout: each class in turn, as a band of noise from its own direction."""
    rng = np.random.default_rng(seed)
    n_frames = round(seconds * 10)
    audio = {
        name: noise(seconds, seed, 4 if name == "foa" else len(microphones_m)) * 0.01 for name in formats
    }
    rows = []
    for index, frames in enumerate(np.array_split(np.arange(n_frames), n_classes)):
        angles = int(rng.integers(-180, 180)), int(rng.integers(-30, 30))
        spectrum = np.fft.rfft(rng.normal(0, 0.1, len(frames) * 2400))
        band = np.array_split(np.arange(len(spectrum) * 2 // 3), n_classes)[index]
        signal = np.fft.irfft(spectrum * np.isin(np.arange(len(spectrum)), band))
        for name in formats:
            wave = foa_wave(signal, *angles) if name == "foa" else mic_wave(signal, *angles, microphones_m)
            audio[name][frames[0] * 2400 : (frames[-1] + 1) * 2400] += wave
        rows += [f"{frame},{index},1,{angles[0]},{angles[1]},{150 + 50 * index}\n" for frame in frames]
    part = "eval" if subset == "eval" else f"dev/{subset}"
    for name in formats:
        save(root / f"{name}_{part}" / f"{stem}.wav", audio[name])
    if subset != "eval":
        (root / f"metadata_{part}").mkdir(parents=True, exist_ok=True)
        (root / f"metadata_{part}" / f"{stem}.csv").write_text("".join(rows))


def write_dataset(root, **options):
    """Three training rooms, one test room with two recordings, and one evaluation recording."""
    for seed, room in enumerate((1, 2, 3)):
        write_recording(root, "dev-train-lab", f"fold3_room{room}_mix001", seed, **options)
    for mix in (1, 2):
        write_recording(root, "dev-test-lab", f"fold4_room9_mix00{mix}", 10 + mix, **options)
    write_recording(root, "eval", "mix001", 20, **options)
    return root


def cache_recordings(root, cache, kind="foa-iv", classes=("low", "high")):
    """What the workflow would hand to training for the dataset in `root`."""
    cached = []
    for recording in find_recordings(root):
        features, rows = (cache / f"{recording.name}.{part}.h5" for part in (kind, "labels"))
        audio = recording.foa if kind == "foa-iv" else recording.mic
        audio_features.run(features, features=FeatureSettings(kind=kind), audio=audio, ambisonics="acn-sn3d")
        if recording.labels:
            labels_job.run(rows, classes=list(classes), labels=recording.labels, dialect=None)
        facts = {key: getattr(recording, key) for key in ("name", "split", "room", "synthetic")}
        cached.append(facts | {"features": features, "labels": recording.labels and rows, "video": None})
    return cached
