"""Writing H.264 video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from seldflow.files.atomic import atomic

_TICKS_PER_S = 90_000


def frame_from_rgb(image: np.ndarray) -> av.VideoFrame:
    """An RGB image (height, width, 3), without its last row or column where H.264 needs an even count."""
    even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    planes: np.ndarray = cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420)
    return av.VideoFrame.from_ndarray(planes, "yuv420p")


@contextmanager
def video_writer(
    path: Path, rate: Fraction | int, *, preset: str = "veryfast", like: av.VideoStream | None = None
) -> Iterator[Callable[[av.VideoFrame, float], None]]:
    """Yield a function that takes each yuv420p frame and its time in s. `like` lends its colour tags."""
    with atomic(path) as partial, av.open(str(partial.absolute()), "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": preset, "crf": "18", "threads": "1"})
        assert isinstance(stream, av.VideoStream)
        tick = stream.codec_context.time_base = Fraction(1, _TICKS_PER_S)
        if like:
            for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
                setattr(stream.codec_context, tag, getattr(like.codec_context, tag))

        def write(frame: av.VideoFrame, time_s: float) -> None:
            if not stream.codec_context.is_open:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base = round(time_s * _TICKS_PER_S), tick
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
