"""Top-down pose geometry, in mmpose's conventions: from a box to a crop, and from heatmaps to points."""

import cv2
import numpy as np

STRIDE = 4
_PADDING = 1.25
_BLUR_PX = 11


def crop_frames(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For boxes (n, 4) and a crop of `size` (width, height): its corner (n, 2) and its pixel's size (n,)."""
    pixel = _PADDING * ((boxes[:, 2:] - boxes[:, :2]) / size).max(axis=1)
    return (boxes[:, :2] + boxes[:, 2:] - pixel[:, None] * size) / 2, pixel


def crop(image: np.ndarray, corner: np.ndarray, pixel: float, size: tuple[int, int]) -> np.ndarray:
    return cv2.warpAffine(image, np.column_stack([np.eye(2), -corner]) / pixel, size, flags=cv2.INTER_LINEAR)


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
    log = np.log(np.maximum(blur @ patches @ blur.T, 1e-10))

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
