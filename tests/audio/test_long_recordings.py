"""Features that pass through a file, and the cache of compiled loops."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from factories import noise, save

from seldflow.audio import spilling
from seldflow.audio.features import extract_features
from seldflow.cache import store
from seldflow.config.features import FeatureSettings
from seldflow.inference.decoding import decode
from seldflow.jobs import audio_features
from seldflow.recordings.label_files import write_labels


@pytest.mark.parametrize("kind", ["foa-iv", "mic-gcc", "salsa-lite"])
def test_long_recordings_get_the_same_bits_in_little_memory(tmp_path, monkeypatch, kind):
    # The loud end raises the floor of the quiet start, long after that was written.
    audio = np.tile(noise(10, 0, 4), (24, 1)) * np.repeat([0, 1e-3, 1, 5], 60 * 24_000)[:, None]
    path, settings = save(tmp_path / "a.wav", audio), FeatureSettings(kind=kind)
    audio_features.run(tmp_path / "whole.h5", features=settings, audio=path, ambisonics="auto")
    expected = extract_features(path, kind)
    monkeypatch.setattr(spilling, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(store, "_CHECKSUM_BLOCK", 1 << 18)
    tracemalloc.start()
    audio_features.run(tmp_path / "pieces.h5", features=settings, audio=path, ambisonics="auto")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6 < expected.nbytes / 2
    with store.open_file(tmp_path / "whole.h5") as whole, store.open_file(tmp_path / "pieces.h5") as pieces:
        assert np.array_equal(pieces["features"], expected)
        assert {n: dict(d.attrs) for n, d in pieces.items()} == {n: dict(d.attrs) for n, d in whole.items()}
    with spilling.temporary_features(path, kind) as (values, _):
        assert np.array_equal(values[100:9000], expected[100:9000])


def test_events_keep_their_frames_and_order_across_blocks(tmp_path):
    outputs = np.zeros((5000, 1, 13, 5), np.float32)
    outputs[..., :2] = 1
    write_labels(tmp_path / "a.csv", decode(outputs), "starss22")
    rows = [f"{frame},{number},0,0,0" for frame in range(5000) for number in range(13)]
    assert (tmp_path / "a.csv").read_text().splitlines() == rows


def test_a_kernel_follows_a_constant_of_another_module(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from constants import STEP\nfrom seldflow.audio.kernels import kernel\n"
        "@kernel\ndef step():\n    return STEP\n"
        "print(step(), len(step.stats.cache_hits))\n"
    )
    printed = []
    for step in (1, 22, 22):
        (tmp_path / "constants.py").write_text(f"STEP = {step}\n")
        printed.append(subprocess.check_output([sys.executable, tmp_path / "loop.py"], text=True).split())
    assert printed == [["1", "0"], ["22", "0"], ["22", "1"]]
