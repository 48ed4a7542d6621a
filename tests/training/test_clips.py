"""The eightfold expansion, as the loader gives it."""

import numpy as np
import pytest
from factories import CAPSULE_ANGLES, RATE, cache_recordings, foa_wave, mic_wave, noise, save, unit

from seldflow import extract_features
from seldflow.config.classes import STARSS_CLASSES
from seldflow.inference.decoding import decode
from seldflow.recordings.audio_files import read_spatial
from seldflow.recordings.label_files import read_labels
from seldflow.spatial.arrays import array_of
from seldflow.spatial.swaps import SWAPS
from seldflow.training.dataset import Clips, feature_statistics
from seldflow.training.targets import encode_targets

KINDS = ("foa-iv", "mic-gcc", "salsa-lite")
CAPSULES = np.array([0.042 * unit(*angles) for angles in CAPSULE_ANGLES])


def cached(tmp_path, kind, audio, rows="0,0,0,0\n"):
    save(tmp_path / "raw" / ("foa" if kind == "foa-iv" else "mic") / "a.wav", audio)
    (tmp_path / "raw/metadata").mkdir()
    (tmp_path / "raw/metadata/a.csv").write_text(rows)
    return cache_recordings(tmp_path / "raw", tmp_path / "cache", kind)


def load(clips, index, shift=0):
    features, targets = np.empty(clips.feature_shape, "f4"), np.empty(clips.target_shape, "f4")
    clips.load(index, features, targets, shift)
    return features, targets


@pytest.mark.parametrize("kind", KINDS)
def test_loaded_variants_equal_extraction_from_the_swapped_waveform(tmp_path, reference_data, kind):
    audio_format = "foa" if kind == "foa-iv" else "mic"
    audio = read_spatial(reference_data / f"starss22/one_second/{audio_format}.wav", audio_format)
    recordings = cached(tmp_path, kind, audio)
    clips = Clips(recordings, 2, clip_s=1, acs=True, video=False, tracks=1)
    extracted = []
    for index, swap in enumerate(SWAPS):
        swapped = swap.foa_audio(audio) if kind == "foa-iv" else audio[:, array_of("starss").swaps[swap]]
        extracted.append(extract_features(save(tmp_path / "swapped.wav", swapped), kind))
        difference = np.abs(load(clips, index)[0] - extracted[-1])
        assert difference[:, :4].max() < 1e-3
        assert difference[:, 4:].max() < 1e-4
    mean, deviation = feature_statistics(recordings, acs=True)
    everything = np.concatenate(extracted).astype(float)
    assert mean == pytest.approx(everything.mean(axis=0), abs=1e-4)
    assert deviation == pytest.approx(np.where(everything.any(axis=0), everything.std(axis=0), 1), rel=1e-3)


def measured_direction(features, kind):
    spatial = features[5:-5, 4:].mean(axis=0)
    if kind == "foa-iv":
        return spatial.mean(axis=1)[[2, 0, 1]]
    if kind == "salsa-lite":
        return np.linalg.solve(CAPSULES[1:] - CAPSULES[0], np.median(spatial[:, 10:60], axis=1))
    fine = np.linspace(-8, 8, 1601)
    lags = fine[(np.sinc(fine[:, None] - np.arange(-32, 32)) @ spatial.T).argmax(axis=0)]
    baselines = [CAPSULES[m] - CAPSULES[n] for m in range(4) for n in range(m + 1, 4)]
    return np.linalg.lstsq(baselines, lags * 343 / RATE)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_plane_wave_comes_from_the_transformed_label(tmp_path, kind):
    wave = (foa_wave if kind == "foa-iv" else mic_wave)(noise(1), 20, 25)
    clips = Clips(cached(tmp_path, kind, wave, "4,1,20,25\n"), 2, clip_s=1, acs=True, video=False, tracks=1)
    seen = set()
    for index in range(8):
        features, targets = load(clips, index)
        measured, label = measured_direction(features, kind), targets[4, 0, 1, 1:4]
        assert measured @ label / np.linalg.norm(measured) > np.cos(np.deg2rad(1))
        seen.add(tuple(label.round(2)))
    assert len(seen) == 8


def test_labels_stay_with_their_sound_wherever_a_clip_starts(tmp_path):
    audio = noise(2.5, 0, 4) * np.where(np.arange(60_000) // 2400 == 17, 1, 0.01)[:, None]
    recordings = cached(tmp_path, "foa-iv", audio, "17,0,0,0\n")
    for clip_s, index, shift, places in (
        (1, 1, 0, [7]),
        (1, 1, 3, [4]),
        (1, 2, 0, [2]),
        (1, 0, -4, []),
        (5, 0, 9, [17, 42]),
    ):
        features, targets = load(
            Clips(recordings, 2, clip_s=clip_s, acs=False, video=True, tracks=3), index, shift
        )
        assert np.flatnonzero(targets[:, 0, 0, 0]).tolist() == places
        assert (
            np.flatnonzero(features[2::5, 0].mean(axis=1) > features[:, 0].mean(axis=1).min() + 25).tolist()
            == places
        )
        assert not features[:, 7:].any()


def test_real_labels_survive_encoding_but_for_what_the_format_cannot_hold(reference_data):
    """Lost are a class's fourth and later sources in a frame, and, once tracks are unified, one of two
    sources of a class that are under 15 degrees apart. A single track holds only a class's last source."""
    dropped = merged = 0
    for path in sorted((reference_data / "starss22/metadata_dev").glob("*/*.csv")):
        labels, cells = read_labels(path, STARSS_CLASSES), {}
        for frame, kind, _, azimuth, elevation in np.loadtxt(path, delimiter=",", dtype=int).tolist():
            cells.setdefault((frame, kind), []).append((azimuth, elevation))
        cells = dict(sorted(cells.items()))
        for tracks, kept in ((1, slice(-1, None)), (3, slice(3))):
            encode_targets(labels, targets := np.empty((labels.frame.max() + 1, tracks, 13, 5), "f4"))
            back = decode(targets, unify_deg=0)
            expected = np.array([(*cell, *angles) for cell, rows in cells.items() for angles in rows[kept]])
            assert np.array_equal([back.frame, back.class_index], expected[:, :2].T)
            assert np.abs(back.vectors() - unit(*expected[:, 2:].T).T).max() < 1e-6
        dropped += len(labels) - len(back)
        sizes = np.unique((unified := decode(targets)).frame * 13 + unified.class_index, return_counts=True)[
            1
        ]
        for size, rows in zip(sizes, cells.values(), strict=True):
            if size < len(rows[:3]):
                vectors = unit(*np.transpose(rows[:3])).T
                assert np.triu(vectors @ vectors.T, 1).max() > np.cos(np.deg2rad(15.001))
                merged += 1
    assert 0 < dropped < merged
