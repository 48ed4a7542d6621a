"""What a video file says about its pictures: their turn, their stereo layout and their projection."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from seldflow.errors import SeldflowError
from seldflow.recordings.containers.mp4 import find_box, track_descriptions

# The numbers of FFmpeg's AVStereo3DType and AVSphericalProjection.
_MONO, _SIDE_BY_SIDE, _TOP_BOTTOM, _UNSPECIFIED = 0, 1, 2, 8
_EYES_SWAPPED = 1
_EQUIRECTANGULAR = 0
_PROJECTIONS = {
    1: "cubemap",
    2: "cropped equirectangular",
    3: "half equirectangular",
    4: "flat",
    5: "fisheye",
}
_FIXED_POINT = 1 << 16
_NEGLIGIBLE_DEG = 0.5
_CONVERT = "Export it as one whole, level equirectangular picture, as FFmpeg's v360 filter does."


class Geometry(NamedTuple):
    """From a stored picture to the upright panorama, in the order of the fields."""

    halved_axis: int | None = None
    """The axis along which two eyes' views lie."""
    left_eye: int = 0
    transposed: bool = False
    row_step: int = 1
    column_step: int = 1

    def upright(self, image: np.ndarray) -> np.ndarray:
        """Takes and gives (height, width, channel)."""
        if self.halved_axis is not None:
            half = image.shape[self.halved_axis] // 2
            image = np.split(image, [half, 2 * half], self.halved_axis)[self.left_eye]
        image = image.swapaxes(0, 1) if self.transposed else image
        return np.ascontiguousarray(image[:: self.row_step, :: self.column_step])

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The panorama's width and height, from those of the stored picture."""
        height, width = self.upright(np.empty((height, width, 0))).shape[:2]
        return width, height


def read_geometry(path: Path, frame: av.VideoFrame) -> Geometry:
    """FFmpeg attaches what the container and the codec declare to a decoded frame."""
    side_data = frame.side_data
    spherical, stereo, matrix = (
        bytes(side_data[name]) if name in side_data else None
        for name in ("SPHERICAL", "STEREO3D", "DISPLAYMATRIX")
    )
    _check_projection(path, spherical)
    halved_axis, left_eye = _eyes(path, stereo)
    return Geometry(halved_axis, left_eye, *_turn(path, matrix))


def _eyes(path: Path, stereo: bytes | None) -> tuple[int | None, int]:
    layout, flags = struct.unpack_from("ii", stereo) if stereo else (_MONO, 0)
    if layout in (_MONO, _UNSPECIFIED):
        return None, 0
    if layout not in (_SIDE_BY_SIDE, _TOP_BOTTOM):
        raise SeldflowError(
            f"{path}: declares a stereo layout with interleaved views. Export one eye's view."
        )
    return int(layout == _SIDE_BY_SIDE), flags & _EYES_SWAPPED


def _turn(path: Path, matrix: bytes | None) -> tuple[bool, int, int]:
    """A display matrix shows the stored point (x, y) at (a x + c y, b x + d y)."""
    if not matrix:
        return False, 1, 1
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    if a and d and not (b or c):
        return False, int(np.sign(d)), int(np.sign(a))
    if b and c and not (a or d):
        return True, int(np.sign(b)), int(np.sign(c))
    if not (a or b or c or d):  # left empty by its writer
        return False, 1, 1
    raise SeldflowError(f"{path}: declares a rotation that is no multiple of 90 degrees. {_CONVERT}")


def _check_projection(path: Path, spherical: bytes | None) -> None:
    projection, *pose = struct.unpack_from("4i", spherical) if spherical else (_EQUIRECTANGULAR, 0, 0, 0)
    name = _PROJECTIONS.get(projection, "unknown") if projection != _EQUIRECTANGULAR else _unreported(path)
    if name:
        raise SeldflowError(f"{path}: declares a projection that cannot be read ({name}). {_CONVERT}")
    pose_deg = [angle / _FIXED_POINT for angle in pose]
    if max(map(abs, pose_deg)) > _NEGLIGIBLE_DEG:
        angles = ", ".join(f"{angle:g}" for angle in pose_deg)
        raise SeldflowError(
            f"{path}: declares a rotation of its projection (yaw, pitch and roll of {angles} degrees). "
            f"{_CONVERT}"
        )


def _unreported(path: Path) -> str | None:
    """The projections in MP4 files that FFmpeg passes over, or takes for whole panoramas."""
    descriptions = track_descriptions(path)
    if find_box(descriptions, b"mshp") is not None:
        return "mesh"
    fields = dict(re.findall(rb"<GSpherical:(\w+)>\s*([^<\s]*)", descriptions))
    if (name := fields.get(b"ProjectionType", b"equirectangular").lower()) != b"equirectangular":
        return name.decode(errors="replace")
    for side in (b"Width", b"Height"):
        part, whole = fields.get(b"CroppedAreaImage%bPixels" % side), fields.get(b"FullPano%bPixels" % side)
        if part and whole and part != whole:
            return "cropped equirectangular"
    return None
