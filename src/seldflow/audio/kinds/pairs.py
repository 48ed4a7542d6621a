"""Which pairs of microphones to correlate."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from seldflow.spatial.arrays import MicrophoneArray

Pair = tuple[int, int]
_ENOUGH = 28
"""All the pairs of eight microphones."""


def choose_pairs(array: MicrophoneArray | None, n_channels: int) -> list[Pair]:
    """Sorted, with the lower channel first. Every swap of the array maps them onto each other."""
    pairs = list(combinations(range(n_channels), 2))
    if len(pairs) <= _ENOUGH:
        return pairs
    if array is None:
        # On most boards, these are the neighbours and the opposites.
        return [(m, n) for m, n in pairs if n - m in (1, n_channels // 2)]
    orbits = sorted({_orbit(pair, array.swaps.values()) for pair in pairs})
    positions = array.positions_m / (array.aperture_m or 1)
    chosen: set[Pair] = set()
    while len(chosen) < max(_ENOUGH, n_channels):
        gains = _gains(positions, sorted(chosen))
        # Rounded, so that the same orbit wins a tie on every machine.
        best = max(orbits, key=lambda orbit: float(f"{sum(gains[p] for p in orbit) / len(orbit):.5g}"))
        orbits.remove(best)
        chosen.update(best)
    return sorted(chosen)


def _orbit(pair: Pair, orders: Iterable[np.ndarray]) -> tuple[Pair, ...]:
    """All that the pair becomes under any sequence of swaps."""
    mappings = [order.tolist() for order in orders]
    found, new = set[Pair](), {pair}
    while new:
        found |= new
        new = {(min(to[m], to[n]), max(to[m], to[n])) for m, n in new for to in mappings} - found
    return tuple(sorted(found))


def _gains(positions: np.ndarray, chosen: list[Pair]) -> np.ndarray:
    """What each pair (channel, channel) would add: most if it is long, lies along an axis that the chosen
    ones resolve badly, and joins microphones that they use little."""
    baselines = positions[:, None] - positions
    resolved = 0.01 * np.eye(3) + sum(np.outer(baselines[pair], baselines[pair]) for pair in chosen)
    news = np.einsum("mna,ab,mnb->mn", baselines, np.linalg.inv(resolved), baselines)
    uses = np.bincount(np.array(chosen, int).ravel(), minlength=len(positions))
    return news / (1 + uses[:, None] + uses) ** 2
