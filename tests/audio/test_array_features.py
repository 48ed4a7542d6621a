"""Features and swaps of any array, against plane waves."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soxr
from factories import RATE, SQUARE_M, noise, save, unit
from plane_waves import heard_by

from seldflow import SeldflowError, extract_features
from seldflow.audio import spilling
from seldflow.audio.kinds.choice import kind_of
from seldflow.audio.moments import swapped_sums
from seldflow.config.arrays import PRESETS, ArrayGeometry, geometry_of, parse_array
from seldflow.config.features import TRAITS


def ring(count, radius_m=0.05, start_deg=0):
    return [(radius_m * unit(start_deg + 360 * n / count, 0)).round(4).tolist() for n in range(count)]


def geometry(microphones_m):
    return ArrayGeometry(microphones_m=microphones_m)


ARRAYS = {
    "square": (geometry(SQUARE_M), 8),
    "hexagon": (geometry(ring(6)), 12),
    "triangle": (geometry(ring(3, start_deg=90)), 6),
    "pyramid": (geometry([*SQUARE_M, [0, 0, 0.05]]), 8),
    "upright square": (geometry([[0, y, z] for y, z, _ in SQUARE_M]), 4),
    "line": (geometry([[0, y, 0] for y in (-0.3, -0.1, 0.1, 0.3)]), 2),
    "uneven": (geometry(np.random.default_rng(0).uniform(-0.05, 0.05, (5, 3)).tolist()), 1),
    "ring of 12": (geometry(ring(12, 0.1)), 12),
    "a-format": ("a-format", 8),
    "stereo": ("stereo", 2),
}
SOURCE = unit(20, 25)


def features_of(tmp_path, kind, array, direction, signal=None):
    signal = noise(0.2) if signal is None else signal
    wave = heard_by(geometry_of(array), signal, direction)
    return extract_features(save(tmp_path / "a.wav", wave, subtype="FLOAT"), kind, array=array)


@pytest.mark.parametrize("kind", ["mic-gcc", "salsa-lite"])
@pytest.mark.parametrize("name", ARRAYS)
def test_swapped_features_are_those_of_a_wave_from_the_swapped_direction(tmp_path, name, kind):
    array, n_swaps = ARRAYS[name]
    chosen, plain = kind_of(kind, array), features_of(tmp_path, kind, array, SOURCE)
    assert len(chosen.swaps) == n_swaps
    for swap, sums in zip(chosen.swaps, swapped_sums(plain, chosen, None), strict=True):
        chosen.swap_into(swapped := np.empty_like(plain), plain, swap, None)
        expected = features_of(tmp_path, kind, array, unit(*swap.angles(20, 25)))
        # A typed geometry is symmetric to 0.1 mm only, and a phase near half a turn may wrap.
        assert np.quantile(np.abs(swapped - expected)[:, chosen.n_levels :], 0.99) < 0.005
        assert np.quantile(np.abs(swapped - expected)[:, : chosen.n_levels], 0.99) < 0.1
        assert sums == pytest.approx(np.stack([swapped.sum(0), (swapped**2).sum(0)]), rel=1e-4, abs=1e-3)


@pytest.mark.parametrize("rate", [8_000, 16_000, 48_000])
@pytest.mark.parametrize("size", [0.3, 1, 15])
def test_gcc_peaks_at_each_pairs_delay_for_any_size_and_rate(tmp_path, size, rate):
    places = size * np.array(SQUARE_M)
    array, direction = geometry(places.tolist()), unit(50, 10)
    wave = soxr.resample(heard_by(array, noise(1), direction), RATE, rate)
    gcc = extract_features(save(tmp_path / "a.wav", wave, rate), "mic-gcc", array=array)[5:-5, 4:].mean(0)
    kind = kind_of("mic-gcc", array)
    delays = [(places[m] - places[n]) @ direction / 343 * RATE for m, n in kind.pairs]
    step = kind.lags[1] - kind.lags[0]
    assert kind.lags[gcc.argmax(axis=1)] == pytest.approx(delays, abs=0.6 * step)
    assert step < (2 * np.abs(delays).max() + 5) / 60
    # Whitening a band that the file lacks would lower the peak, and so would a peak between two lags.
    assert gcc.max(axis=1).min() > (0.55 if size > 1 else 0.95)


@pytest.mark.parametrize(("size", "highest_hz"), [(0.5, 3032), (1, 1516)])
def test_salsa_lite_has_path_differences_up_to_where_the_array_aliases(tmp_path, size, highest_hz):
    places = size * np.array(SQUARE_M)
    paths = np.median(
        features_of(tmp_path, "salsa-lite", geometry(places.tolist()), SOURCE, noise(1))[:, 4:], 0
    )
    last = np.flatnonzero(paths[0]).max()
    assert (last + 2) * RATE / 1024 == pytest.approx(highest_hz, abs=24)
    assert np.abs(paths[:, 5 : last + 1].T - (places[1:] - places[0]) @ SOURCE).max() < 0.002


@pytest.mark.parametrize(
    "array",
    [
        "eigenmike-32",
        geometry([[0.02 * x, 0.02 * y, 0] for x in range(8) for y in range(8)]),
        geometry([[x + dx, y, 0] for x in (-0.5, 0.5) for dx, y, _ in ring(6)]),
    ],
)
def test_a_large_array_has_few_pairs_that_use_every_microphone_and_axis(array):
    kind = kind_of("mic-gcc", array)
    assert len(kind.pairs) <= max(28, kind.n_channels) + 16
    assert set(np.ravel(kind.pairs)) == set(range(kind.n_channels))
    for order in kind.orders.values():
        assert {tuple(sorted(order[list(pair)])) for pair in kind.pairs} == set(kind.pairs)
    baselines = np.diff(kind.microphones.positions_m[np.array(kind.pairs)], axis=1)[:, 0]
    assert np.linalg.matrix_rank(baselines, 0.05) == len(kind.span)


def test_many_microphones_pass_through_a_file_in_little_memory(tmp_path, monkeypatch):
    array = geometry(ring(16, 0.1))
    path = save(tmp_path / "a.wav", np.tile(noise(2, 0, 16), (20, 1)))
    expected = extract_features(path, "salsa-lite", array=array)
    monkeypatch.setattr(spilling, "PIECE_BYTES", 100_000)
    tracemalloc.start()
    with spilling.temporary_features(path, kind_of("salsa-lite", array)) as (values, _):
        assert tracemalloc.get_traced_memory()[1] < 25e6 < expected.nbytes / 3
        tracemalloc.stop()
        assert np.array_equal(values, expected)


def test_an_unknown_array_has_no_swaps_and_another_channel_count_is_refused(tmp_path):
    path = save(tmp_path / "a.wav", noise(0.2, 0, 6))
    assert extract_features(path, "mic-gcc", array="unknown").shape == (10, 6 + 15, 64)
    assert [swap.number for swap in kind_of("mic-gcc", "unknown", 4).swaps] == [3]
    with pytest.raises(SeldflowError, match=r"has 6 channel.*starss.*--array"):
        extract_features(path, "mic-gcc")


def test_encoded_foa_has_the_swaps_that_keep_the_arrays_deaf_axis():
    assert (
        len(kind_of("foa-iv", "respeaker-4").swaps) == len(kind_of("foa-iv", ARRAYS["uneven"][0]).swaps) == 8
    )
    assert [swap.rotation_deg for swap in kind_of("foa-iv", ARRAYS["upright square"][0]).swaps] == [
        0,
        0,
        180,
        180,
    ]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("respeaker", "none of starss"),
        ("absent.yaml", "absent.yaml"),
        ("microphones_m: [[0, 0, 0], [40, 0, 0]]", "in metres"),
        ("microphones_m: [[0, 0, 0], [0, 0, 0]]", "same place"),
        ("{microphones_m: [[0, 0, 0]]}", "at least 2"),
    ],
)
def test_a_faulty_array_is_named(text, fault):
    with pytest.raises(SeldflowError, match=fault):
        parse_array(text)


def test_only_their_own_modules_know_kinds_and_arrays_by_name():
    names = "|".join([*TRAITS, *(name for name in PRESETS if name != "stereo")])
    naming = re.compile(
        rf"""["']({names})["']|[=!]= (STARSS|FOA_IV|MIC_GCC|SALSA_LITE)\b|== \(\d+, (64|382)\)"""
    )
    package = Path(__file__).parents[2] / "src/seldflow"
    found = {p.relative_to(package).as_posix() for p in package.rglob("*.py") if naming.search(p.read_text())}
    assert {name for name in found if not name.startswith("audio/kinds/")} == {
        "config/arrays.py",
        "config/features.py",
    }
