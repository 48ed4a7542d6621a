"""Averaging over all directions."""

import numpy as np

from seldflow.spatial.directions import to_vectors


def sphere_quadrature(rings: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors (2 * rings**2, 3), and weights that sum to 1. Exact below the order 2 * rings."""
    heights, weights = np.polynomial.legendre.leggauss(rings)
    azimuths_deg, elevations_deg = np.meshgrid(
        np.arange(2 * rings) * 180 / rings, np.rad2deg(np.arcsin(heights))
    )
    return to_vectors(azimuths_deg.ravel(), elevations_deg.ravel()), np.repeat(weights, 2 * rings) / (
        4 * rings
    )
