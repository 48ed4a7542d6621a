"""One video through the networks."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from seldflow.config.keypoints import KeypointSettings
from seldflow.files.hashing import Source
from seldflow.runtime.progress import track
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.frames import read_ahead, sample_frames, video_duration_s, video_size
from seldflow.video.networks import Networks
from seldflow.video.people import Stretch, write_people
from seldflow.video.schedule import WINDOW, follow_people


def find_people(
    video: Path, networks: Networks, settings: KeypointSettings, *, time_offset_s: float = 0.0
) -> Iterator[Stretch]:
    """The people in a video, stretch by stretch, while a second thread decodes."""
    total = round((video_duration_s(video) - max(time_offset_s, 0)) * LABEL_RATE)
    with closing(read_ahead(sample_frames(video, time_offset_s), WINDOW)) as frames:
        yield from follow_people(track(frames, video.name, total), networks, settings)


def write_keypoints(
    path: Path, video: Source, networks: Networks, settings: KeypointSettings, *, time_offset_s: float = 0.0
) -> None:
    width, height = video_size(video.file)
    write_people(
        path,
        find_people(video.file, networks, settings, time_offset_s=time_offset_s),
        settings=settings.model_dump(mode="json"),
        source_hash=video.hash,
        time_offset_s=time_offset_s,
        width_px=width,
        height_px=height,
        **networks.runs_on(),
    )
