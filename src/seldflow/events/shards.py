"""The file that holds a few hundred clips."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from seldflow.cache import store
from seldflow.events.clips import CLIP_HOP, CLIP_RATE, Clip, LeftOut, activity

_FULL_SCALE = 32767


def write_shard(
    path: Path, items: Iterable[Clip | LeftOut], *, silence_db: float, census: Mapping[str, Any] | None = None
) -> None:
    """Clips are written as they come, each padded to whole frames and scaled to use all 16 bits."""
    clips, left_out, active, start = [], [], [np.empty(0, bool)], 0
    with store.create(path, "clips", sample_rate=CLIP_RATE) as file:
        audio = file.create_dataset(
            "audio", (0, CLIP_HOP), "int16", maxshape=(None, CLIP_HOP), chunks=(8, CLIP_HOP)
        )
        audio.attrs["axes"] = "frame,sample"
        for item in items:
            if isinstance(item, LeftOut):
                left_out.append(asdict(item))
                continue
            active.append(activity(item.samples, silence_db))
            frames, peak = len(active[-1]), float(np.abs(item.samples).max())
            scaled = np.zeros(frames * CLIP_HOP, np.int16)
            scaled[: len(item.samples)] = np.rint(item.samples * (_FULL_SCALE / peak))
            audio.resize(start + frames, axis=0)
            audio[start:] = scaled.reshape(frames, CLIP_HOP)
            place = {"start": start, "frames": frames, "samples": len(item.samples), "peak": peak}
            clips.append({"name": item.name, "class_name": item.class_name, "origins": item.origins, **place})
            start += frames
        store.add(file, "active", np.concatenate(active), "frame")
        index = json.dumps({"clips": clips, "left_out": left_out, "census": census or {}})
        store.add(file, "index", np.frombuffer(index.encode(), np.uint8), "json")


def read_index(path: Path) -> dict[str, Any]:
    with store.open_file(path) as file:
        return json.loads(file["index"][()].tobytes())


def read_frames(file: h5py.File, start: int, frames: int) -> np.ndarray:
    """Float32 (samples,) at CLIP_RATE, on the scale where the clip's peak is 1."""
    return file["audio"][start : start + frames].reshape(-1) * np.float32(1 / _FULL_SCALE)


def read_clips(path: Path) -> Iterator[np.ndarray]:
    """Each clip at its own length and level."""
    clips = read_index(path)["clips"]
    with store.open_file(path) as file:
        for clip in clips:
            yield read_frames(file, clip["start"], clip["frames"])[: clip["samples"]] * clip["peak"]
