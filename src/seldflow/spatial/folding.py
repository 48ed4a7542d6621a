"""One direction for all those that an array cannot tell apart."""

import numpy as np

_FRONT, _LEFT, _UP = np.eye(3)
_DECIMALS = 6


def fold(directions: np.ndarray, span: np.ndarray | None) -> np.ndarray:
    """Fold vectors (..., 3), keeping their lengths. NaN stays NaN, and zero stays zero.

    `span` has the orthonormal rows (1 to 3, 3) along which the array senses direction. With three, or None,
    nothing changes. A flat array's directions are mirrored onto one side of its plane, and a line's are
    turned about it into one half plane. See `kept_side`.
    """
    if span is None or len(span) == 3:
        return directions
    sensed = directions @ span.T @ span
    rest = np.linalg.norm(directions - sensed, axis=-1, keepdims=True)
    return (sensed + rest * kept_side(span)).astype(np.result_type(directions, np.float32))


def kept_side(span: np.ndarray) -> np.ndarray:
    """The unit vector (3,), square to the array, towards which directions are folded.

    For a plane it is up, front or left, whichever the plane faces most. For a line it is the front, or the
    left if the line itself runs more to the front than to the side.
    """
    choices = np.array([_UP, _FRONT, _LEFT] if len(span) == 2 else [_FRONT, _LEFT])
    outside = choices - choices @ span.T @ span
    lengths = np.linalg.norm(outside, axis=1)
    best = lengths.round(_DECIMALS).argmax()  # so that rounding errors decide no tie
    return outside[best] / lengths[best]
