"""The eight channel- and pixel-swapped variants of a dataset as real files, for other tools."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np

from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_text
from seldflow.recordings.audio_files import read_spatial, write_audio
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.label_files import read_label_files, write_labels
from seldflow.recordings.layout import listed_classes, write_class_list
from seldflow.recordings.manifest import MEDIA
from seldflow.runtime.progress import track
from seldflow.spatial.swaps import SWAPS, Swap
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.encoding import video_writer
from seldflow.video.frames import decode, open_video

_MARKER = ".seldflow-augment"
_SUFFIXES = {"foa": ".wav", "mic": ".wav", "video": ".mp4", "labels": ".csv"}


def augment_dataset(
    root: Path, out: Path, classes: Sequence[str], *, dialect: str | None = None, ambisonics: str = "acn-sn3d"
) -> int:
    """Write each file's variants under `out` in its own relative folder. Returns the number of recordings."""
    recordings = find_recordings(root)
    inputs = [path for recording in recordings for medium in MEDIA if (path := getattr(recording, medium))]
    _check_destination(root, out, inputs)
    label_paths = [recording.labels for recording in recordings if recording.labels]
    labels = dict(zip(label_paths, read_label_files(label_paths, classes, dialect=dialect), strict=True))
    with_distance = any(np.isfinite(each.distance_m).any() for each in labels.values())
    write_text(out / _MARKER, "`seldflow augment` wrote this folder, and may write over it.\n")
    if listed := listed_classes(root):
        write_class_list(out, listed)
    for recording in track(recordings, "Swapping"):
        for medium in MEDIA:
            if (path := getattr(recording, medium)) is None:
                continue
            folder = out / path.parent.relative_to(root)
            targets = {swap: folder / f"{path.stem}_acs{swap.number}{_SUFFIXES[medium]}" for swap in SWAPS}
            if medium == "video":
                swap_video(path, targets)
            elif medium == "labels":
                for swap, target in targets.items():
                    write_labels(
                        target, labels[path].swapped(swap), "starss23" if with_distance else "starss22"
                    )
            else:
                audio = read_spatial(path, medium, ambisonics)
                for swap, target in targets.items():
                    write_audio(target, swap.audio(audio, medium))
    return len(recordings)


def _check_destination(root: Path, out: Path, inputs: Sequence[Path]) -> None:
    raw, target = {root.resolve(), *(path.resolve().parent for path in inputs)}, out.resolve()
    if any(target.is_relative_to(folder) or folder.is_relative_to(target) for folder in raw):
        raise SeldflowError(f"{out}: overlaps the dataset {root}. Give --out a folder beside it.")
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise SeldflowError(f"{out}: holds files that this command did not write. Give --out a new folder.")


def swap_video(path: Path, targets: dict[Swap, Path]) -> None:
    """Decode once, and write each variant with the original timestamps."""
    with open_video(path) as (_, source), ExitStack() as stack:
        rate = source.average_rate or LABEL_RATE
        writers = {s: stack.enter_context(video_writer(to, rate, like=source)) for s, to in targets.items()}
        # A quarter turn must be a whole number of pixels in the half-size colour planes too.
        width, height = -(-source.width // 8) * 8, -(-source.height // 2) * 2
        latest_s = -1.0
        for frame, start_s, _end_s in decode(path):
            if start_s <= latest_s:
                continue  # an encoder refuses a repeated timestamp
            latest_s = start_s
            packed = frame.reformat(width, height, "yuv420p").to_ndarray()
            for swap, write in writers.items():
                write(av.VideoFrame.from_ndarray(_swap_planes(packed, swap), "yuv420p"), start_s)


def _swap_planes(packed: np.ndarray, swap: Swap) -> np.ndarray:
    """Swap a picture (1.5 * height, width) that holds a brightness plane and two half-size colour planes."""
    height, width = len(packed) * 2 // 3, packed.shape[1]
    planes = [packed[:height], *packed[height:].reshape(2, height // 2, width // 2)]
    moved = [plane[:: swap.elevation_sign].take(swap.columns(plane.shape[1]), axis=1) for plane in planes]
    return np.concatenate(moved, axis=None).reshape(packed.shape)
