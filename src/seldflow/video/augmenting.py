"""The channel- and pixel-swapped variants of a dataset as real files, for other tools."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from seldflow.config.arrays import ARRAY_FILE, ArrayChoice, check_microphones, title_of
from seldflow.errors import SeldflowError
from seldflow.files.atomic import write_text
from seldflow.files.ownership import Outputs
from seldflow.recordings.arrays import array_file_text, ask_for_array, declared_fields
from seldflow.recordings.audio_files import open_audio, read_spatial, write_audio
from seldflow.recordings.discovery import find_recordings
from seldflow.recordings.exports import label_place
from seldflow.recordings.label_files import read_label_files, write_labels
from seldflow.recordings.layout import CLASS_LIST, listed_classes, write_class_list
from seldflow.recordings.manifest import MEDIA, Recording
from seldflow.runtime.progress import track
from seldflow.spatial.arrays import channel_orders
from seldflow.spatial.swaps import SWAPS, Swap
from seldflow.spatial.timing import LABEL_RATE
from seldflow.video.encoding import video_writer
from seldflow.video.frames import decode, open_video, read_layout
from seldflow.video.geometry import Geometry

_AUDIO_FOLDER = re.compile(r"^(foa|mic)(?=$|[_-])", re.IGNORECASE)
_MARKER = ".seldflow-augment"
_SUFFIXES = {"foa": ".wav", "mic": ".wav", "video": ".mp4", "labels": ".csv"}


def augment_dataset(
    root: Path,
    out: Path,
    classes: Sequence[str],
    *,
    dialect: str | None = None,
    ambisonics: str = "auto",
    array: ArrayChoice | None = None,
) -> Counter[int]:
    """Write each file's variants under `out` in its own relative folder.

    Returns the number of recordings for each number of variants.
    """
    declared = declared_fields(root, array)
    recordings = [replace(recording, **declared) for recording in find_recordings(root)]
    orders = {recording.name: _channel_orders(recording) for recording in recordings}
    inputs = [path for recording in recordings for medium in MEDIA if (path := getattr(recording, medium))]
    _check_destination(root, out, inputs)
    places = {r.name: label_place(r.labels, r.label_entry) for r in recordings if r.labels}
    labels = dict(zip(places, read_label_files(list(places.values()), classes, dialect=dialect), strict=True))
    with_distance = any(np.isfinite(each.distance_m).any() for each in labels.values())
    written_dialect = "starss23" if with_distance else "starss22"
    listed = listed_classes(root)
    variants = {
        (recording.name, medium): _variant_paths(
            out, _relative(recording, path, root), medium, orders[recording.name]
        )
        for recording in recordings
        for medium in MEDIA
        if (path := getattr(recording, medium))
    }
    class_list = [out / CLASS_LIST] if listed else []
    array_file = [out / ARRAY_FILE] if declared else []
    outputs = Outputs(
        [*class_list, *array_file, *(target for own in variants.values() for target in own.values())]
    )
    if not (out / _MARKER).exists():
        write_text(out / _MARKER, "`seldflow augment` wrote to this folder.\n")
    if listed:
        with outputs.writing(out / CLASS_LIST):
            write_class_list(out, listed)
    if declared:
        with outputs.writing(out / ARRAY_FILE):
            write_text(out / ARRAY_FILE, array_file_text(declared["array"]))
    for recording in track(recordings, "Swapping"):
        for medium in MEDIA:
            if (path := getattr(recording, medium)) is None:
                continue
            targets = variants[recording.name, medium]
            if medium == "video":
                with ExitStack() as stack:
                    for target in targets.values():
                        stack.enter_context(outputs.writing(target))
                    swap_video(path, targets)
            elif medium == "labels":
                for swap, target in targets.items():
                    with outputs.writing(target):
                        write_labels(target, labels[recording.name].swapped(swap), written_dialect)
            else:
                audio = read_spatial(path, medium, ambisonics)
                for swap, target in targets.items():
                    order = orders[recording.name][swap]
                    with outputs.writing(target):
                        write_audio(target, swap.foa_audio(audio) if medium == "foa" else audio[:, order])
    return Counter(map(len, orders.values()))


def _channel_orders(recording: Recording[Path]) -> Mapping[Swap, np.ndarray | None]:
    """The recording's swaps, each with the order of its MIC channels."""
    if not recording.mic:
        return dict.fromkeys(SWAPS)
    if not recording.array:
        raise SeldflowError(ask_for_array(recording.mic, "Give --array"))
    with open_audio(recording.mic) as file:
        check_microphones(recording.mic, file.channels, recording.array)
        orders = channel_orders(recording.array, file.channels)
    if len(orders) == 1:
        raise SeldflowError(
            f"{recording.mic}: its array ({title_of(recording.array)}) has no known symmetry, and so no "
            "swaps. Give its geometry, or swap the FOA that `seldflow encode` makes of it."
        )
    return orders


def _relative(recording: Recording[Path], path: Path, root: Path) -> Path:
    """Labels take the name of their audio, and those from a file of many recordings its subfolder too."""
    audio = recording.foa or recording.mic
    if path != recording.labels or not audio:
        return path.relative_to(root)
    if not recording.label_entry:
        return path.relative_to(root).with_name(audio.name)
    return Path(
        *(_AUDIO_FOLDER.sub("metadata", part) for part in audio.parent.relative_to(root).parts), audio.name
    )


def _variant_paths(out: Path, file: Path, medium: str, swaps: Iterable[Swap]) -> dict[Swap, Path]:
    return {swap: out / file.parent / f"{file.stem}_acs{swap.number}{_SUFFIXES[medium]}" for swap in swaps}


def _check_destination(root: Path, out: Path, inputs: Sequence[Path]) -> None:
    raw, target = {root.resolve(), *(path.resolve().parent for path in inputs)}, out.resolve()
    if any(target.is_relative_to(folder) or folder.is_relative_to(target) for folder in raw):
        raise SeldflowError(f"{out}: overlaps the dataset {root}. Give --out a folder beside it.")
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise SeldflowError(f"{out}: holds files that this command did not write. Give --out a new folder.")


def swap_video(path: Path, targets: dict[Swap, Path]) -> None:
    """Decode once, and write each variant upright, with the original timing."""
    with open_video(path) as (_, source), ExitStack() as stack:
        rate = source.average_rate or LABEL_RATE
        writers = {s: stack.enter_context(video_writer(to, rate, like=source)) for s, to in targets.items()}
        for start_s, packed in _packed_pictures(path):
            for swap, write in writers.items():
                write(av.VideoFrame.from_ndarray(_swap_planes(packed, swap), "yuv420p"), start_s)


def _packed_pictures(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Each panorama with its time. The variants have no sound track to start late against, so start at 0."""
    layout, converter = read_layout(path), VideoReformatter()
    width, height = layout.geometry.size(*layout.stored_size)
    # A quarter turn must be a whole number of pixels in the half-size colour planes too.
    width, height = -(-width // 8) * 8, -(-height // 2) * 2
    if layout.start_s > 0:
        black = av.VideoFrame.from_ndarray(np.zeros((height, width, 3), np.uint8), "rgb24")
        yield 0.0, black.reformat(format="yuv420p").to_ndarray()
    latest_s = -1.0
    for frame, start_s, end_s in decode(path):
        start_s = max(start_s + layout.start_s, 0)
        if start_s <= latest_s or end_s + layout.start_s <= 0:
            continue  # an encoder refuses a repeated timestamp
        latest_s, colours = start_s, {}
        if layout.geometry != Geometry():
            colours = {"dst_colorspace": frame.colorspace, "dst_color_range": frame.color_range}
            frame = av.VideoFrame.from_ndarray(layout.panorama(frame, converter), "rgb24")
        yield start_s, frame.reformat(width, height, "yuv420p", **colours).to_ndarray()


def _swap_planes(packed: np.ndarray, swap: Swap) -> np.ndarray:
    """Swap a picture (1.5 * height, width) that holds a brightness plane and two half-size colour planes."""
    height, width = len(packed) * 2 // 3, packed.shape[1]
    planes = [packed[:height], *packed[height:].reshape(2, height // 2, width // 2)]
    moved = [plane[:: swap.elevation_sign].take(swap.columns(plane.shape[1]), axis=1) for plane in planes]
    return np.concatenate(moved, axis=None).reshape(packed.shape)
