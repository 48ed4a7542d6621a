import re

import numpy as np
import pytest
from factories import foa_wave, labels, noise, save, unit
from plane_waves import heard_by
from projects import TINY_MODEL

from seldflow.checks import directions, microphones
from seldflow.checks.project import check_everything
from seldflow.config.arrays import PRESETS, ArrayGeometry
from seldflow.config.loading import Config
from seldflow.recordings.audio_files import read_spatial
from seldflow.spatial.arrays import array_of

RING = {"microphones_m": [(0.05 * unit(45 * n, 0)).tolist() for n in range(8)]}
LINE = {"microphones_m": [[0, y, 0] for y in (-0.06, -0.02, 0.02, 0.06)]}


def as_it_is(number, azimuth, elevation):
    return azimuth, elevation


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Four recordings of five sources each, from above and below and all around."""

    def findings(array, order=slice(None), label=as_it_is, formats=("mic",)):
        geometry = PRESETS[array] if isinstance(array, str) else ArrayGeometry(**array)
        rng = np.random.default_rng(0)
        for number in range(4):
            angles = list(zip(rng.integers(-180, 180, 5), rng.integers(-50, 50, 5), strict=True))
            signals = [noise(0.5, 5 * number + n) for n in range(5)]
            sounds = list(zip(signals, angles, strict=True))
            stem = f"dev-train-lab/fold3_room{number}_mix001"
            for name in formats:
                if name == "mic":
                    audio = np.concatenate([heard_by(geometry, s, unit(*a)) for s, a in sounds])[:, order]
                else:
                    audio = np.concatenate([foa_wave(s, *a) for s, a in sounds])
                save(tmp_path / f"lab/{name}_dev/{stem}.wav", audio + 0.2 * noise(2.5, 99, audio.shape[1]))
            rows = [(frame, 0, 0, *label(number, *angles[frame // 5])) for frame in range(25)]
            (path := tmp_path / f"lab/metadata_dev/{stem}.csv").parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(path, rows, "%d", ",")
        monkeypatch.chdir(tmp_path)
        settings = {"datasets": [{"path": "lab", "array": array}], "classes": ["Noise"]}
        tiny = {"features": {"kind": "foa-iv" if "foa" in formats else "mic-gcc"}, "model": TINY_MODEL}
        found = check_everything(Config(settings | tiny))[0]
        return found.errors, [text for text in found.warnings if text.startswith("Dataset")]

    return findings


@pytest.mark.parametrize("array", [*PRESETS, RING, LINE], ids=[*PRESETS, "ring", "line"])
def test_right_labels_pass_even_where_the_array_cannot_tell_their_side(check, array):
    assert check(array) == ([], [])


@pytest.mark.parametrize(
    ("array", "order", "cause"),
    [
        ("respeaker-4", [1, 0, 2, 3], "channels 1 and 2 are swapped. Put them in the order 2, 1, 3, 4"),
        ("respeaker-4", [3, 2, 1, 0], "azimuth is mirrored.* the order 4, 3, 2, 1"),
        ("starss", [0, 2, 3, 1], "the order 1, 4, 2, 3"),
        ("stereo", [1, 0], "azimuth is mirrored.* channels 1 and 2 are swapped"),
        (RING, [0, 1, 3, 2, 4, 5, 6, 7], "does not fit the array's geometry.* channels 3 and 4 are swapped"),
    ],
)
def test_channels_in_the_wrong_order_are_named(check, array, order, cause):
    [error], warnings = check(array, order)
    assert re.search(f"^Dataset lab: .*{cause}", error)
    assert not warnings


def test_foa_and_mic_with_the_same_wrong_labels_get_one_diagnosis(check):
    [error], warnings = check("starss", label=lambda _, a, e: (-a, e), formats=("foa", "mic"))
    assert "the azimuth is mirrored" in error
    assert not warnings


def test_labels_that_foa_confirms_are_not_blamed(check):
    [error], _ = check("starss", [0, 2, 1, 3], formats=("foa", "mic"))
    assert "Most likely channels 2 and 3 are swapped" in error


@pytest.mark.parametrize("audio_format", ["foa", "mic"])
def test_files_with_different_faults_get_one_warning_and_no_guess(check, audio_format):
    def label(number, azimuth, elevation):
        return (azimuth + [0, 0, 90, -120][number] + 180) % 360 - 180, elevation

    errors, warnings = check("starss", label=label, formats=[audio_format])
    [finding] = errors + warnings
    assert re.search(r"in 2 of 4 file.*room2_mix001.*room3_mix001.*No one mistake", finding)


def test_a_fault_of_most_files_is_not_laid_on_the_right_one(check):
    [error], _ = check("starss", label=lambda n, a, e: (a if n == 0 else -a, e), formats=["foa"])
    assert re.search("in 3 of 4 file.*azimuth is mirrored", error)
    assert "room0" not in error


def test_real_sources_are_located(reference_data):
    array, rows = array_of("respeaker-4"), labels([(frame, 0, 180, 20) for frame in range(100)])
    for distance in ("50cm", "150cm", "250cm"):
        [path] = reference_data.glob(f"respeaker/a180e20_{distance}_*.flac")
        waves, labelled = microphones.wavefronts([read_spatial(path, "mic")], rows)
        pairs = np.stack([microphones.locate(waves, array), labelled])
        assert directions.disagreement_deg(pairs, array.span) < directions.AGREEING_DEG
