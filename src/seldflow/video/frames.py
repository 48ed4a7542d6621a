"""Decoding video as a stream, and sampling it at the label rate by timestamp."""

import math
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from seldflow.errors import SeldflowError
from seldflow.recordings.containers import ffmpeg
from seldflow.spatial.timing import LABEL_RATE, MAX_DURATION_S
from seldflow.video.geometry import Geometry, read_geometry

T = TypeVar("T")
_IN_STEP_S = 0.5 / LABEL_RATE  # encoders' delays move tracks by less
_SEEK_MARGIN_S = 2.0  # seeking goes by decoding time, which runs ahead of the time shown


class Shown(NamedTuple):
    """A frame, and when it is on screen. The first frame starts at 0."""

    frame: av.VideoFrame
    start_s: float
    end_s: float


class Layout(NamedTuple):
    """Where a video's panorama lies within its pictures, and within its file's time."""

    stored_size: tuple[int, int]
    geometry: Geometry
    start_s: float
    """When the first frame shows. Time counts from the start of the sound track, if there is one."""

    def panorama(self, frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
        """RGB (height, width, 3)."""
        return self.geometry.upright(converter.reformat(frame, *self.stored_size, "rgb24").to_ndarray())


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    if not path.is_file():
        raise SeldflowError(f"{path}: no such file.")
    try:
        with ffmpeg.open_container(path) as container:
            tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            if not tracks:
                raise SeldflowError(f"{path}: holds no video stream. Give a video file.")
            stream = tracks[0]
            if stream.codec_context is None or not stream.codec_context.width:
                raise SeldflowError(f"{path}: its video cannot be decoded. Convert it to H.264.")
            yield container, stream
    except av.FFmpegError as error:
        raise _damaged(path, f"cannot be decoded as video ({error.strerror})") from error


def _damaged(path: Path, fault: str) -> SeldflowError:
    return SeldflowError(f"{path}: {fault}. It is truncated or damaged; copy or export it again.")


def read_layout(path: Path) -> Layout:
    """What the file declares. A projection or layout that cannot be read is refused."""
    with open_video(path) as (container, stream):
        stream.codec_context.thread_count = 1
        size = stream.codec_context.width, stream.codec_context.height
        if (frame := next(container.decode(stream), None)) is None:
            raise _damaged(path, "holds no frames")
        sounds = [
            ffmpeg.seconds(s.start_time, s) for s in container.streams.audio if s.start_time is not None
        ]
        start_s = frame.time - min(sounds) if sounds and frame.pts is not None else 0.0
        return Layout(size, read_geometry(path, frame), start_s if abs(start_s) >= _IN_STEP_S else 0.0)


def video_size(path: Path) -> tuple[int, int]:
    """The panorama's width and height in pixels."""
    layout = read_layout(path)
    return layout.geometry.size(*layout.stored_size)


def video_duration_s(path: Path) -> float:
    """When a video ends. Its last packets are read, not decoded, to see that the file is whole."""
    with open_video(path) as (container, stream):
        promised_s, tick_s = ffmpeg.promised_s(container, stream), float(stream.time_base or 0)
        first = stream.start_time or 0
        if promised_s and tick_s and container.format.name != "avi":  # a cut AVI has lost its index
            container.seek(first + int(promised_s / tick_s), stream=stream)
        last_s = end_s = reach_s = 0.0
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise _damaged(path, "ends in the middle of a frame")
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                start_s, length_s = (stamp - first) * tick_s, (packet.duration or 0) * tick_s
                last_s, end_s = max((last_s, end_s), (start_s, start_s + length_s))
                reach_s = max(reach_s, start_s + length_s)
    _check_length(path, reach_s, promised_s)
    return read_layout(path).start_s + end_s


def _check_length(path: Path, end_s: float, promised_s: float | None) -> None:
    if promised_s and end_s < promised_s - ffmpeg.HEADER_SLACK_S:
        raise _damaged(path, f"holds less than the {promised_s:.1f} s of video that its header promises")
    if end_s <= 0:
        raise _damaged(path, "holds no frames")
    if end_s > MAX_DURATION_S:
        raise SeldflowError(f"{path}: is longer than the limit of {MAX_DURATION_S // 3600} hours.")


def decode(path: Path, from_s: float = 0.0) -> Iterator[Shown]:
    """Every frame from some time before `from_s` on. A damaged or truncated file raises an error."""
    with open_video(path) as (container, stream):
        stream.codec_context.thread_count = 1  # the workflow hands out the cores
        usual_s = 1 / float(stream.average_rate or stream.guessed_rate or LABEL_RATE)
        previous, origin_s, start_s = None, 0.0, 0.0
        for frame in _frames(container, stream, from_s):
            if frame.is_corrupt:
                raise _damaged(path, f"has a broken frame near {start_s:.1f} s")
            if previous is None:
                origin_s = frame.time or 0.0
            else:
                now_s = start_s + usual_s if frame.pts is None else max(frame.time - origin_s, start_s)
                if now_s > MAX_DURATION_S:
                    _check_length(path, now_s, None)
                yield Shown(previous, start_s, now_s)
                start_s = now_s
            previous = frame
        if previous is None:
            raise _damaged(path, "holds no frames")
        end_s = start_s + (ffmpeg.seconds(previous.duration, stream) or usual_s)
        _check_length(path, end_s, ffmpeg.promised_s(container, stream))
        yield Shown(previous, start_s, end_s)


def _frames(container: InputContainer, stream: av.VideoStream, from_s: float) -> Iterator[av.VideoFrame]:
    frames = container.decode(stream)
    if from_s > _SEEK_MARGIN_S and (opening := next(frames, None)):
        yield opening  # the origin of time
        if opening.pts is not None and stream.time_base:
            container.seek(
                opening.pts + int((from_s - _SEEK_MARGIN_S) / float(stream.time_base)), stream=stream
            )
            frames = container.decode(stream)
    yield from frames


def sample_frames(
    path: Path, time_offset_s: float = 0.0, *, first: int = 0
) -> Generator[tuple[int, np.ndarray], None, None]:
    """Label frames from `first` on, each with the RGB picture (height, width, 3) on screen at its middle.

    `time_offset_s` is the video's time at the audio's start. Frames before the video starts are left out.
    """
    if abs(time_offset_s) > MAX_DURATION_S:
        raise SeldflowError(f"{path}: its time offset is beyond the limit of {MAX_DURATION_S} s.")
    layout, converter = read_layout(path), VideoReformatter()
    time_offset_s -= layout.start_s
    index = start = max(first, math.ceil(-time_offset_s * LABEL_RATE - 0.5))
    end_s = 0.0
    for frame, _, end_s in decode(path, first and first / LABEL_RATE + time_offset_s):
        image = None
        # The microsecond settles ties one way, where a frame starts exactly at the middle.
        while (index + 0.5) / LABEL_RATE + time_offset_s + 1e-6 < end_s:
            if image is None:
                image = layout.panorama(frame, converter)
            yield index, image
            index += 1
    if index == start:
        wanted_s = (start + 0.5) / LABEL_RATE + time_offset_s + layout.start_s
        end_s += layout.start_s
        raise SeldflowError(f"{path}: ends at {end_s:.2f} s, before {wanted_s:.2f} s. Check the time offset.")


def read_ahead(items: Generator[T, None, None], depth: int) -> Generator[T, None, None]:
    """The same items, none of which is None, made up to `depth` ahead in a second thread."""
    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()
