"""Static and time-varying convolution, in float32 blocks that stay in the processor's cache."""

import cv2
import numpy as np
from scipy import fft

from seldflow.spatial.timing import LABEL_HOP

_RISE = ((np.arange(LABEL_HOP) + 0.5) / LABEL_HOP).astype(np.float32)
_TRIANGLE = np.concatenate([_RISE, 1 - _RISE])


def convolve_static(signal: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Mono (samples,) through a response (channels, taps) gives (channels, samples + taps - 1)."""
    channels, taps = response.shape
    size = fft.next_fast_len(min(max(4 * taps, 8192), len(signal) + taps - 1), real=True)
    hop = size - taps + 1
    blocks = np.pad(signal, (0, -len(signal) % hop)).reshape(-1, hop)
    transfer = fft.rfft(response, size)
    output = np.zeros((channels, blocks.size + taps - 1), np.float32)
    for index, spectrum in enumerate(fft.rfft(blocks, size)):
        output[:, index * hop : index * hop + size] += fft.irfft(transfer * spectrum, size, overwrite_x=True)
    return output[:, : len(signal) + taps - 1]


def convolve_moving(signal: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """As `convolve_static`, with one response (frames, channels, taps) for each 100 ms frame of the signal.

    A sample meets the linear blend of the responses of the two nearest frame centres. That is the sum,
    over frames, of a triangular window of the signal convolved with the frame's response.
    """
    frames, channels, taps = responses.shape
    half = LABEL_HOP // 2
    padded = np.pad(signal, (half, frames * LABEL_HOP - len(signal) + half))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * LABEL_HOP)[::LABEL_HOP]
    blocks = windows * _TRIANGLE
    blocks[0, :LABEL_HOP], blocks[-1, LABEL_HOP:] = windows[0, :LABEL_HOP], windows[-1, LABEL_HOP:]
    # At a power of two, OpenCV's transforms beat SciPy's at the nearest smooth length. It packs a
    # spectrum with its two real bins at the ends.
    length = 2 * LABEL_HOP + taps - 1
    size = 1 << (length - 1).bit_length()
    output = np.zeros((channels, (frames - 1) * LABEL_HOP + length), np.float32)
    rows, spectra = np.zeros((2, channels + 1, size), np.float32)
    ends, middle, product = spectra[:, :: size - 1], spectra[:, 1:-1].view(np.complex64), spectra[:channels]
    for frame, block in enumerate(blocks / size):
        rows[:channels, :taps], rows[channels, : len(block)] = responses[frame], block
        cv2.dft(rows, spectra, cv2.DFT_ROWS)
        for bins in (ends, middle):
            bins[:channels] *= bins[channels]
        cv2.idft(product, product, cv2.DFT_ROWS | cv2.DFT_REAL_OUTPUT)
        output[:, frame * LABEL_HOP : frame * LABEL_HOP + length] += product[:, :length]
    return output[:, half : half + len(signal) + taps - 1]
