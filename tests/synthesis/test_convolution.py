import numpy as np
import pytest
from scipy.signal import fftconvolve
from synthesis.listening import FRAME, RATE, vectors

from seldflow.synthesis.composition import follow
from seldflow.synthesis.convolution import convolve_moving, convolve_static
from seldflow.synthesis.rendering import Event, spatialize
from seldflow.synthesis.rooms import Room


def error_db(found, exact):
    return 10 * np.log10(np.square(found - exact).sum() / np.square(exact).sum())


@pytest.mark.parametrize(("samples", "taps"), [(1, 1), (100, 7200), (50_001, 64), (70_000, 7200)])
def test_static_convolution_equals_scipy(samples, taps):
    rng = np.random.default_rng(0)
    signal, response = rng.standard_normal(samples, np.float32), rng.standard_normal((4, taps), np.float32)
    exact = fftconvolve(signal[None].astype(float), response.astype(float), axes=1)
    assert error_db(convolve_static(signal, response), exact) < -120


@pytest.mark.parametrize(("samples", "taps"), [(900, 50), (4 * FRAME, 7200), (12 * FRAME - 700, 2000)])
def test_moving_source_equals_a_convolution_whose_response_changes_at_every_sample(samples, taps):
    rng = np.random.default_rng(1)
    frames = -(-samples // FRAME)
    signal = rng.standard_normal(samples, np.float32)
    responses = rng.standard_normal((frames, 4, taps), np.float32)
    exact, precise = np.zeros((4, samples + taps - 1)), responses.astype(float)
    for index, value in enumerate(signal):
        before, weight = divmod(np.clip((index + 0.5) / FRAME - 0.5, 0, frames - 1), 1)
        blend = (1 - weight) * precise[int(before)] + weight * precise[min(int(before) + 1, frames - 1)]
        exact[:, index : index + taps] += value * blend
    found = error_db(convolve_moving(signal, responses), exact)
    print(f"error {found:.0f} dB")
    assert found < -120


def test_a_circling_tone_follows_the_true_motion_without_clicks():
    directions = vectors(np.arange(0.0, 360, 3), np.zeros(120))
    gains = np.column_stack([np.ones(120), directions[:, [1, 2, 0]]]).astype(np.float32)
    room = Room(directions, np.ones(120), {"foa": gains[..., None]})
    time_s = np.arange(5 * RATE) / RATE
    tone = np.sin(2 * np.pi * 500 * time_s).astype(np.float32)
    heard = spatialize(Event(tone, 0, follow(room.tracks[0], 0.9, 40, 50), 0), room, "foa")
    azimuth = np.deg2rad(0.9 * 360 + 40 * (time_s - 0.05))
    exact = tone * np.array([np.ones_like(azimuth), np.sin(azimuth), 0 * azimuth, np.cos(azimuth)])
    spectrum = np.abs(np.fft.rfft(heard[1] * np.hanning(len(tone)))) ** 2
    splatter_db = 10 * np.log10(spectrum[1000 * 5 :].sum() / spectrum.sum())
    print(f"error {error_db(heard, exact):.0f} dB, above 1 kHz {splatter_db:.0f} dB")
    assert error_db(heard, exact) < -35
    assert splatter_db < -90
