"""Do the labelled directions agree with those that the FOA audio itself shows?"""

from collections.abc import Iterator

import numpy as np

from seldflow.recordings.labels import Labels
from seldflow.spatial.channels import foa_to_xyz
from seldflow.spatial.directions import angle_between_deg, normalize, to_angles, to_vectors
from seldflow.spatial.timing import FEATURES_PER_LABEL

AGREEING_DEG = 25
HOPELESS_DEG = 60
MIN_FRAMES = 10
_BANDS = slice(4, 54)  # about 250 Hz to 6 kHz, where first-order microphones are directional
_MOST_FRAMES = 500


def measure(features: np.ndarray, labels: Labels) -> np.ndarray:
    """Measured and labelled directions (2, frames, 3), in the louder frames that have a single source."""
    n_frames = len(features) // FEATURES_PER_LABEL
    alone = labels[(np.bincount(labels.frame)[labels.frame] == 1) & (labels.frame < n_frames)]
    alone = alone[:: len(alone) // _MOST_FRAMES + 1]
    # Slice by slice, as the features of a long recording lie in a file.
    pieces = [features[start : start + FEATURES_PER_LABEL] for start in alone.frame * FEATURES_PER_LABEL]
    frames = np.reshape(pieces, (-1, FEATURES_PER_LABEL, *features.shape[1:]))[..., _BANDS]
    amplitude = 10 ** (frames[:, :, :1] / 20)
    measured = foa_to_xyz((frames[:, :, 4:] * amplitude).sum(axis=(1, 3)))
    strength = np.linalg.norm(measured, axis=1)
    loud = (strength >= np.median(strength)) & (strength > 0) if len(alone) else slice(None)
    return np.stack([normalize(measured[loud]), alone.vectors()[loud]])


def disagreement_deg(pairs: np.ndarray) -> float:
    return float(np.median(angle_between_deg(*pairs)))


def _explanations(measured: np.ndarray, labelled: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each likely mistake with the directions as it would have them labelled; the simplest come first."""
    yield "the audio is in FuMa order (W, X, Y, Z). Set `ambisonics: fuma`", measured[:, [1, 2, 0]]
    yield "the audio is in ACN order (W, Y, Z, X). Set `ambisonics: acn-sn3d`", measured[:, [2, 0, 1]]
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
    for sign, cause in (
        (1, "the labels are rotated. Add"),
        (-1, "the azimuth is mirrored and rotated. Negate it, and add"),
    ):
        turn = np.angle(np.exp(1j * np.deg2rad(wanted - sign * azimuth)).sum(), deg=True)
        yield (
            f"{cause} {-sign * turn:.0f} degrees to every azimuth",
            to_vectors(sign * azimuth + turn, elevation),
        )


def likely_cause(pairs: np.ndarray) -> str | None:
    """The mistake that would explain most of the disagreement, if there is one."""
    found = [(cause, disagreement_deg(np.stack([guess, pairs[1]]))) for cause, guess in _explanations(*pairs)]
    least = min(error for _, error in found)
    if least > min(AGREEING_DEG, disagreement_deg(pairs) / 2):
        return None
    return next(cause for cause, error in found if error <= least + 3)
