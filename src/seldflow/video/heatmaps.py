"""Top-down pose geometry, in mmpose's conventions: from a box to a crop, and from heatmaps to points."""

import cv2
import numpy as np

STRIDE = 4
_PADDING = 1.25
_BLUR_PX = 11


def crop_frames(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For boxes (n, 4) and a crop of `size` (width, height): its corner (n, 2) and its pixel's size (n, 2).

    It rounds where mmpose does, so that the crops are the same to the bit.
    """
    boxes = boxes.astype(np.float32)
    centre, extent = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) * _PADDING
    half_width = np.maximum(extent[:, 0], extent[:, 1] * (size[0] / size[1])) / 2
    in_crop = _landmarks(*np.array([size[0], size[1], size[0]], np.float32) / 2)
    warps = [
        cv2.getAffineTransform(_landmarks(*row), in_crop) for row in np.column_stack([centre, half_width])
    ]
    back = np.array([cv2.invertAffineTransform(warp) for warp in warps])
    return back[:, :, 2], back[:, [0, 1], [0, 1]]


def _landmarks(x: np.float32, y: np.float32, half_width: np.float32) -> np.ndarray:
    """A centre, the middle of its left edge, and a point as far below that."""
    left = x - half_width
    return np.array([(x, y), (left, y), (left, y + (x - left))], np.float32)


def crop(image: np.ndarray, corner: np.ndarray, pixel: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bilinear, with positions rounded to 1/32 pixel just as OpenCV 4's `warpAffine` rounds them.

    The networks were trained and scored on such crops. OpenCV 5 rounds otherwise.
    """
    x = (np.rint(corner[0] * 1024) + np.rint(np.arange(size[0]) * pixel[0] * 1024) + 16).astype(int) >> 5
    y = (np.rint((corner[1] + np.arange(size[1]) * pixel[1]) * 1024) + 16).astype(int) >> 5
    whole = np.stack(np.meshgrid(x >> 5, y >> 5), axis=-1).astype(np.int16)
    fraction = ((y[:, None] & 31) * 32 + (x & 31)).astype(np.uint16)
    return cv2.remap(image, whole, fraction, cv2.INTER_LINEAR)


def decode_dark(heatmaps: np.ndarray) -> np.ndarray:
    """Peaks (points, 3) of heatmaps (points, height, width), as x and y in heatmap pixels, and their value.

    DARK (Zhang et al., 2020) takes one Newton step on the logarithm of the blurred map. Only the 5 x 5
    values round each peak enter that step, so only those are blurred.
    """
    count, height, width = heatmaps.shape
    each = np.arange(count)
    y, x = np.divmod(heatmaps.reshape(count, -1).argmax(axis=1), width)
    peak = heatmaps[each, y, x]
    x, y = np.where(peak > 0, x, -1), np.where(peak > 0, y, -1)

    reach = _BLUR_PX // 2 + 2
    rows, columns = (centre[:, None] + np.arange(-reach, reach + 1) for centre in (y, x))
    inside = ((rows >= 0) & (rows < height))[:, :, None] & ((columns >= 0) & (columns < width))[:, None]
    patches = heatmaps[each[:, None, None], rows[:, :, None] % height, columns[:, None] % width] * inside
    kernel = cv2.getGaussianKernel(_BLUR_PX, 0).ravel()
    blur = np.array([np.pad(kernel, (shift, 4 - shift)) for shift in range(5)])
    blurred = blur @ patches @ blur.T
    # mmpose scales the blurred map to the old peak. That cancels, unless values reach the floor below.
    for point in np.flatnonzero((peak > 0) & (blurred.min(axis=(1, 2)) < 1e-6)):
        whole = cv2.GaussianBlur(heatmaps[point], (_BLUR_PX, _BLUR_PX), 0, borderType=cv2.BORDER_CONSTANT)
        blurred[point] *= peak[point] / (whole.max() or 1)
    log = np.log(np.maximum(blurred, 1e-10))

    dx, dy = (log[:, 2, 3] - log[:, 2, 1]) / 2, (log[:, 3, 2] - log[:, 1, 2]) / 2
    dxx = (log[:, 2, 4] - 2 * log[:, 2, 2] + log[:, 2, 0]) / 4
    dyy = (log[:, 4, 2] - 2 * log[:, 2, 2] + log[:, 0, 2]) / 4
    dxy = (log[:, 3, 3] - log[:, 1, 3] - log[:, 3, 1] + log[:, 1, 1]) / 4
    determinant = dxx * dyy - dxy**2
    usable = (x > 1) & (x < width - 2) & (y > 1) & (y < height - 2) & (determinant != 0)
    factor = np.divide(1, determinant, out=np.zeros(count), where=usable)
    return np.column_stack([x - factor * (dyy * dx - dxy * dy), y - factor * (dxx * dy - dxy * dx), peak])


def mirrored_order(points: int) -> np.ndarray:
    """For each COCO (17) or COCO-WholeBody (133) point, the one that it becomes in a mirror."""
    order = np.arange(133)
    order[1:17] = order[1:17].reshape(-1, 2)[:, ::-1].ravel()
    order[17:23] = np.roll(order[17:23], 3)
    order[91:] = np.roll(order[91:], 21)
    face = order[23:91]
    # The jaw, the brows, the nostrils, and the upper and lower line of the outer and the inner lips.
    for first, last in ((0, 16), (17, 26), (31, 35), (48, 54), (55, 59), (60, 64), (65, 67)):
        face[first : last + 1] = face[first : last + 1][::-1].copy()
    face[36:48] = face[[45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40]]  # the eyes
    return order[:points]
