"""Directions: x is front, y is left, z is up. Azimuth grows to the left and elevation upwards."""

import numpy as np
from numpy.typing import ArrayLike


def to_vectors(azimuth_deg: ArrayLike, elevation_deg: ArrayLike) -> np.ndarray:
    """Unit vectors (..., 3) for angles (...)."""
    azimuth, elevation = np.broadcast_arrays(np.deg2rad(azimuth_deg), np.deg2rad(elevation_deg))
    flat = np.cos(elevation)
    return np.stack([np.cos(azimuth) * flat, np.sin(azimuth) * flat, np.sin(elevation)], axis=-1)


def to_angles(vectors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Azimuth and elevation in degrees (...) for vectors (..., 3) of any length."""
    x, y, z = np.moveaxis(np.asarray(vectors), -1, 0)
    return np.rad2deg(np.arctan2(y, x)), np.rad2deg(np.arctan2(z, np.hypot(x, y)))


def wrap_azimuth(azimuth_deg: ArrayLike) -> np.ndarray:
    """Into [-180, 180]. Values already there keep every bit, so both ends stay legal."""
    azimuth = np.asarray(azimuth_deg, dtype=float)
    return np.where(np.abs(azimuth) <= 180, azimuth, (azimuth + 180) % 360 - 180)


def normalize(vectors: ArrayLike) -> np.ndarray:
    """Scale vectors (..., 3) to unit length; zero vectors stay zero."""
    array = np.asarray(vectors)
    return array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-12)


def angle_between_deg(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The great-circle angle (...) between vectors (..., 3) of any length. A zero vector is 90 away."""
    cosine = (normalize(first) * normalize(second)).sum(axis=-1)
    return np.rad2deg(np.arccos(np.clip(cosine, -1, 1)))


def pixels_to_vectors(x: ArrayLike, y: ArrayLike, *, width: int, height: int) -> np.ndarray:
    """Directions (..., 3) of equirectangular points. Pixel (0, 0) has its centre at x = y = 0.5."""
    return to_vectors(180 - 360 * np.asarray(x) / width, 90 - 180 * np.asarray(y) / height)


def vectors_to_pixels(vectors: ArrayLike, *, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The inverse of `pixels_to_vectors`."""
    azimuth, elevation = to_angles(vectors)
    return (180 - azimuth) * width / 360, (90 - elevation) * height / 180
