"""The clips that the scenes of one split draw from."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soxr

from seldflow.cache import store
from seldflow.errors import SeldflowError
from seldflow.events.clips import CLIP_RATE, fade
from seldflow.events.shards import read_frames
from seldflow.files.hashing import hash_value
from seldflow.spatial.timing import LABEL_RATE, SAMPLE_RATE

INTERFERENCE = ""
_Entry = Mapping[str, Any]


class Sound(NamedTuple):
    signal: np.ndarray
    active: np.ndarray
    credit: dict[str, Any]
    """Which part of which clip it is."""


def held_out_origins(clips: Sequence[_Entry], share: float) -> set[str]:
    """The videos and files that training never hears: each by its own hash, so that few ever change sides.

    Every class keeps a training clip, and has a held-out one if it can spare it.
    """
    by_class = defaultdict(list)
    for clip in clips:
        by_class[clip["class_name"]].append(frozenset(clip["origins"]))
    lots = {origin: int(hash_value(origin), 16) / 16**16 for clip in clips for origin in clip["origins"]}
    held = {origin for origin, lot in lots.items() if lot < share}
    for groups in by_class.values():
        groups.sort(key=lambda group: max(lots[origin] for origin in group))
        if not any(map(held.isdisjoint, groups)):
            held -= groups[-1]
    for groups in by_class.values():
        if share and not any(group <= held for group in groups):
            more = held | groups[0]
            if all(any(map(more.isdisjoint, others)) for others in by_class.values()):
                held = more
    return held


class ClipPool:
    def __init__(
        self,
        selection: Path,
        shards: Sequence[Path],
        *,
        held_out_share: float,
        split: str,
        excluded: Collection[str] = (),
    ) -> None:
        """With a share of 0, any split gets all clips, but for those with an `excluded` origin."""
        clips = json.loads((selection / "kept.json").read_bytes())
        held, barred = held_out_origins(clips, held_out_share), set(excluded)
        usable = held.issuperset if held_out_share and split != "train" else held.isdisjoint
        self._shards = shards
        self.by_class: dict[str, list[_Entry]] = {}
        for clip in clips:
            if usable(clip["origins"]) and barred.isdisjoint(clip["origins"]):
                self.by_class.setdefault(clip["class_name"], []).append(clip)
        if not set(self.by_class) - {INTERFERENCE}:
            if {clip["class_name"] for clip in clips} - {INTERFERENCE}:
                raise SeldflowError(
                    f"No clip is left for {split} scenes: the other splits have them all. Add sounds; "
                    "a class needs two files to be in two splits."
                )
            raise SeldflowError(
                f"No clip is left for {split} scenes; {selection / 'yield.csv'} gives the reasons. "
                "Add sounds, or loosen `events.filter`."
            )

    def draw(self, class_name: str, most_frames: int, rng: np.random.Generator) -> Sound:
        """A random clip, or an excerpt of one that starts and ends on active frames."""
        clips = self.by_class[class_name]
        clip = clips[rng.integers(len(clips))]
        with store.open_file(self._shards[clip["shard"]]) as file:
            active = file["active"][clip["start"] : clip["start"] + clip["frames"]]
            sounding = np.flatnonzero(active)
            first = int(rng.choice(sounding[sounding <= max(sounding[-1] + 1 - most_frames, sounding[0])]))
            end = int(sounding[sounding < first + most_frames][-1]) + 1
            samples = read_frames(file, clip["start"] + first, end - first)
        signal = fade(soxr.resample(samples, CLIP_RATE, SAMPLE_RATE), SAMPLE_RATE // 200)
        credit = {"source": clip["source"], "clip": clip["name"], "clip_start_s": first / LABEL_RATE}
        return Sound(signal, active[first:end], credit)
