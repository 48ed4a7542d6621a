"""Do the labelled directions agree with those that the audio itself shows?"""

from collections.abc import Iterator

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.spatial.channels import foa_to_xyz
from seldflow.spatial.directions import angle_between_deg, normalize, to_angles, to_vectors
from seldflow.spatial.folding import fold
from seldflow.spatial.timing import FEATURES_PER_LABEL

AGREEING_DEG = 25
HOPELESS_DEG = 60
MIN_FRAMES = 10
_BANDS = slice(4, 54)  # about 250 Hz to 6 kHz, where first-order microphones are directional
_MOST_FRAMES = 500


def single_sources(labels: Labels, most: int) -> Labels:
    """Up to `most` rows, from all over the file, that have a direction and a frame to themselves."""
    alone = labels[(np.bincount(labels.frame)[labels.frame] == 1) & np.isfinite(labels.vectors()[:, 0])]
    return alone[:: len(alone) // most + 1]


def measure(features: np.ndarray, labels: Labels) -> np.ndarray:
    """Measured and labelled directions (2, frames, 3), in the louder frames that have a single source."""
    n_frames = len(features) // FEATURES_PER_LABEL
    alone = single_sources(labels[labels.frame < n_frames], _MOST_FRAMES)
    # Slice by slice, as the features of a long recording lie in a file.
    pieces = [features[start : start + FEATURES_PER_LABEL] for start in alone.frame * FEATURES_PER_LABEL]
    frames = np.reshape(pieces, (-1, FEATURES_PER_LABEL, *features.shape[1:]))[..., _BANDS]
    amplitude = 10 ** (frames[:, :, :1] / 20)
    measured = foa_to_xyz((frames[:, :, 4:] * amplitude).sum(axis=(1, 3)))
    strength = np.linalg.norm(measured, axis=1)
    loud = (strength >= np.median(strength)) & (strength > 0) if len(alone) else slice(None)
    return np.stack([normalize(measured[loud]), alone.vectors()[loud]])


def disagreement_deg(pairs: np.ndarray, span: np.ndarray | None = None) -> float:
    """The median, leaving out what an array of that `span` cannot tell apart."""
    return float(np.median(angle_between_deg(*fold(pairs, span))))


def is_explained(pairs: np.ndarray, guess: np.ndarray, span: np.ndarray | None) -> bool:
    """Whether `guess`, in place of the measured directions, removes most of the disagreement."""
    left_deg = disagreement_deg(np.stack([guess, pairs[1]]), span)
    return left_deg <= min(AGREEING_DEG, disagreement_deg(pairs, span) / 2)


def _explanations(
    measured: np.ndarray, labelled: np.ndarray, is_foa: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """Each likely mistake with the directions as it would have them labelled; the simplest come first."""
    if is_foa:
        yield "the audio is in FuMa order (W, X, Y, Z). Set `ambisonics: fuma`", measured[:, [1, 2, 0]]
        yield "the audio is in ACN order (W, Y, Z, X). Set `ambisonics: acn-sn3d`", measured[:, [2, 0, 1]]
        yield "the channels Y and Z are swapped. The order must be W, Y, Z, X", measured[:, [0, 2, 1]]
        yield "the channels Z and X are swapped. The order must be W, Y, Z, X", measured[:, [2, 1, 0]]
    yield "the azimuth is mirrored. It must grow to the left, so negate it", measured * [1, -1, 1]
    yield "the elevation is upside down. It must grow upwards, so negate it", measured * [1, 1, -1]
    yield "the microphone was upside down. Negate azimuth and elevation", measured * [1, -1, -1]
    (azimuth, elevation), wanted = to_angles(measured), to_angles(labelled)[0]
    # Divided by 57, any directions would fit labels that are simply all in front.
    if np.abs(wanted).max() <= 2 * np.pi and not np.allclose(wanted, wanted.round()):
        yield (
            "the angles are in radians. Give degrees",
            to_vectors(np.deg2rad(azimuth), np.deg2rad(elevation)),
        )


def _rotations(measured: np.ndarray, labelled: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    (azimuth, elevation), wanted = to_angles(measured), to_angles(labelled)[0]
    for sign, cause in (
        (1, "the labels are rotated. Add"),
        (-1, "the azimuth is mirrored and rotated. Negate it, and add"),
    ):
        turn = np.angle(np.exp(1j * np.deg2rad(wanted - sign * azimuth)).sum(), deg=True)
        yield (
            f"{cause} {-sign * turn:.0f} degrees to every azimuth",
            to_vectors(sign * azimuth + turn, elevation),
        )


def likely_cause(
    pairs: np.ndarray, span: np.ndarray | None = None, *, is_foa: bool = True
) -> tuple[str, np.ndarray] | None:
    """The mistake that would explain most of the disagreement, if any, and the directions without it."""
    guesses = list(_explanations(pairs[0], pairs[1], is_foa))
    if span is None or len(span) > 1:  # a line measures no azimuth that could be turned
        guesses += _rotations(*pairs)
    errors_deg = [disagreement_deg(np.stack([guess, pairs[1]]), span) for _, guess in guesses]
    if not is_explained(pairs, guesses[np.argmin(errors_deg)][1], span):
        return None
    return next(
        guess for guess, error in zip(guesses, errors_deg, strict=True) if error <= min(errors_deg) + 3
    )
