"""Measures directions from audio, by physics that shares no code with the synthesis."""

import numpy as np
from scipy import special

RATE, FRAME = 24_000, 2_400


def vectors(azimuth_deg, elevation_deg):
    azimuth, elevation = np.deg2rad(azimuth_deg), np.deg2rad(elevation_deg)
    return np.stack(
        [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], -1
    )


def degrees_between(first, second):
    cosine = (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
    return np.rad2deg(np.arccos(np.clip(cosine, -1, 1)))


CAPSULES = vectors([45, -45, 135, -135], [35, -35, -35, 35])


def foa_directions(frames):
    """Intensity vectors (frames, 3) of audio (frames, samples, W Y Z X)."""
    return (frames[..., :1] * frames[..., [3, 1, 2]]).sum(axis=1)


def mic_directions(frames):
    """From delays at low frequencies, where a rigid sphere acts as an open one of 1.5 times its size."""
    spectra = np.fft.rfft(frames * np.hanning(frames.shape[1])[:, None], axis=1)
    frequencies = np.fft.rfftfreq(frames.shape[1], 1 / RATE)
    low = spectra[:, (frequencies > 100) & (frequencies < 500)]
    leads = np.angle((low[..., :, None] * low[..., None, :].conj()).sum(axis=1)).mean(axis=2)
    return leads @ np.linalg.pinv(CAPSULES).T


def scattered_pressure(angle_deg, frequency_hz):
    """The incident plus the scattered wave on the 4.2 cm sphere, for the time dependence exp(+iwt)."""
    kr, n = 2 * np.pi * frequency_hz * 0.042 / 343, np.arange(40)
    j, dj = special.spherical_jn(n, kr), special.spherical_jn(n, kr, True)
    h, dh = j - 1j * special.spherical_yn(n, kr), dj - 1j * special.spherical_yn(n, kr, True)
    return (
        1j**n * (2 * n + 1) * (j - dj / dh * h) * special.eval_legendre(n, np.cos(np.deg2rad(angle_deg)))
    ).sum()
