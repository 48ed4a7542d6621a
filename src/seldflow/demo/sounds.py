"""Generated stand-ins for five classes of sound."""

import numpy as np
from scipy import fft

from seldflow.spatial.timing import SAMPLE_RATE

CLASSES = ("Female speech", "Male speech", "Clapping", "Telephone", "Bell")
AUDIOSET_IDS = ("/m/02zsn", "/m/05zppz", "/m/0l15bq", "/m/07cx4", "/m/0395lw")
_CENTRES_HZ = (800, 280, 3600, 1750, 7000)
"""Where each class has most of its energy."""


def make_sound(class_index: int, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Mono float32 at 24 kHz with an RMS of 0.1, which sounds in every 100 ms of its length."""
    samples = round(seconds * SAMPLE_RATE)
    size = fft.next_fast_len(samples, real=True)
    time_s = np.arange(size, dtype=np.float32) / SAMPLE_RATE
    noise = rng.standard_normal(size, np.float32)
    if class_index < 2:
        pitch_hz = rng.uniform(*((190, 260), (90, 130))[class_index])
        melody = 1 + 0.08 * _wave(time_s, rng.uniform(0.7, 2), rng)
        excitation = _pulses(pitch_hz * melody) + 0.25 * noise
        envelope = 1 + 0.55 * _wave(time_s, rng.uniform(3, 5.5), rng)
    elif class_index == 2:
        excitation, envelope = noise, 0.1 + np.exp(-5 * (time_s * rng.uniform(11, 15) % 1))
    elif class_index == 3:
        warble = _wave(time_s, rng.uniform(12, 20), rng) > 0
        excitation = _pulses(rng.uniform(400, 480) * (1 + 0.25 * warble)) + 0.2 * noise
        envelope = np.ones_like(time_s)
    else:
        partials_hz = np.geomspace(1200, 10_500, 14) * rng.uniform(0.95, 1.05, 14)
        excitation = sum(_wave(time_s, float(hz), rng) for hz in partials_hz) / 3 + 0.25 * noise
        envelope = np.exp(-1.2 * (time_s * rng.uniform(2, 3.5) % 1))
    frequencies = np.maximum(fft.rfftfreq(size, 1 / SAMPLE_RATE), 1).astype(np.float32)
    octaves = np.log2(frequencies / (_CENTRES_HZ[class_index] * rng.uniform(0.88, 1.14)))
    colour = (0.03 + np.exp(-2 * octaves**2)) * (frequencies > 50)
    sound = fft.irfft(fft.rfft((excitation * envelope).astype(np.float32)) * colour, size)[:samples]
    sound *= np.minimum(np.minimum(time_s[:samples], time_s[:samples][::-1]) / 0.005, 1)
    return (sound * (0.1 / sound.std())).astype(np.float32)


def _wave(time_s: np.ndarray, frequency_hz: float, rng: np.random.Generator) -> np.ndarray:
    return np.sin(2 * np.pi * frequency_hz * time_s + rng.uniform(0, 2 * np.pi))


def _pulses(pitch_hz: np.ndarray) -> np.ndarray:
    """One pulse per period, shared between the two nearest samples, with a power near 1."""
    step = pitch_hz / SAMPLE_RATE
    phase = np.cumsum(step, dtype=float)
    return np.maximum(1 - np.abs(phase - np.rint(phase)) / step, 0) / np.sqrt(step)
