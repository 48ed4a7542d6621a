"""AudioSet-strong: its tables, and the stretches of a clip in which one class sounds alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seldflow.config.events import CutSettings
from seldflow.errors import SeldflowError
from seldflow.events.clips import CLIP_RATE, Clip, LeftOut, inspect_sound, join, read_mono, trim, unreadable
from seldflow.events.file_names import parse_clip_name
from seldflow.files.hashing import hash_value
from seldflow.files.tables import column_name, read_records

CLIP_S = 10
_SLACK_S = 1
_LOST_IN_CUTTING_S = 0.25  # downloaders cut at packets, and labels are rounded
_COLUMNS = ("segment_id", "start_time_seconds", "end_time_seconds", "label")
_SEGMENT_ID = re.compile(r"([\w-]{11})_(\d{1,9})", re.ASCII)
_TAG_ID = re.compile(r"/[a-z]/\w+", re.ASCII)

Span = tuple[float, float]


class Excerpt(NamedTuple):
    """The ten seconds of a video that were labelled."""

    video: str
    start_ms: int


def read_strong_labels(paths: Iterable[Path]) -> dict[Excerpt, dict[str, list[Span]]]:
    """For each excerpt, the spans in seconds of each id. The framed tables' absences are skipped."""
    labels: dict[Excerpt, dict[str, list[Span]]] = {}
    for path in paths:
        if not (records := read_records(path, _COLUMNS)):
            raise SeldflowError(f"{path}: has a header, but no labels. Copy it again.")
        for record in records:
            # Spreadsheets guard an id that starts with "-" by an apostrophe.
            if not (found := _SEGMENT_ID.fullmatch(record["segment_id"].removeprefix("'"))):
                raise record.row.error(
                    f"the segment_id {record['segment_id'][:40]!r} is not <YouTube id>_<start in ms>."
                )
            if not _TAG_ID.fullmatch(tag := record["label"].lower()):
                raise record.row.error(f"the label {tag[:40]!r} is not an AudioSet id such as /m/09x0r.")
            start_s, end_s = record.number("start_time_seconds"), record.number("end_time_seconds")
            if not 0 <= start_s <= end_s <= CLIP_S + _SLACK_S:
                raise record.row.error(f"{start_s:g} to {end_s:g} s is no span within a {CLIP_S} s clip.")
            presence = column_name(record["present"]) if record["present"] else "present"
            if presence not in ("present", "not_present"):
                raise record.row.error(f"{record['present'][:40]!r} is neither PRESENT nor NOT_PRESENT.")
            if presence == "present":
                spans = labels.setdefault(Excerpt(found[1], int(found[2])), {})
                spans.setdefault(tag, []).append((start_s, end_s))
    return labels


def _merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        elif end > start:
            merged.append((start, end))
    return merged


def _subtract(span: Span, others: Sequence[Span]) -> list[Span]:
    start, end = span
    free = []
    for other_start, other_end in others:
        free.append((start, min(other_start, end)))
        start = max(start, other_end)
    return [(first, last) for first, last in [*free, (start, end)] if last > first]


class Segment(NamedTuple):
    class_name: str
    span: Span
    alone: bool
    """False for an event that others overlap from end to end."""


def find_segments(
    spans: Mapping[str, Sequence[Span]], ids: Mapping[str, Collection[str]], background: Collection[str]
) -> list[Segment]:
    segments = []
    for name, own in ids.items():
        if events := _merge(span for tag in own for span in spans.get(tag, ())):
            others = _merge(
                s for tag in spans if tag not in own and tag not in background for s in spans[tag]
            )
            for event in events:
                free = [Segment(name, span, True) for span in _subtract(event, others)]
                segments += free or [Segment(name, event, False)]
    return segments


def _starts_at(named: float | None, start_ms: int) -> bool:
    """A file's name gives its start in seconds, in milliseconds, or not at all."""
    return named is None or start_ms in (named, round(named * 1000))


class Catalogue:
    """The segments of the target classes in all of the tables."""

    def __init__(self, tables: Iterable[Path], ids: Mapping[str, Collection[str]], cut: CutSettings) -> None:
        self._cut = cut
        self._videos: dict[str, dict[int, list[Segment]]] = {}
        self._labelled_s: dict[Excerpt, float] = {}
        self._starts_ms: dict[str, list[int]] = {}
        self.listed = dict.fromkeys(ids, 0)
        """How many excerpts hold each class."""
        for excerpt, spans in read_strong_labels(tables).items():
            self._labelled_s[excerpt] = max(end_s for own in spans.values() for _, end_s in own)
            self._starts_ms.setdefault(excerpt.video, []).append(excerpt.start_ms)
            if segments := find_segments(spans, ids, cut.background):
                self._videos.setdefault(excerpt.video, {})[excerpt.start_ms] = segments
                for name in {segment.class_name for segment in segments}:
                    self.listed[name] += 1

    def match(self, names: Iterable[str]) -> dict[Excerpt, str]:
        """The first of the files that holds each excerpt."""
        found: dict[Excerpt, str] = {}
        for name in names:
            video, start = parse_clip_name(name)
            for start_ms in self._videos.get(video, ()):
                if _starts_at(start, start_ms):
                    found.setdefault(Excerpt(video, start_ms), name)
        return found

    def unmatched(self, names: Iterable[str]) -> list[str]:
        """The files that hold no excerpt of the tables, whatever its classes."""
        return [name for name in names if not self._is_listed(*parse_clip_name(name))]

    def _is_listed(self, video: str, start: float | None) -> bool:
        return any(_starts_at(start, start_ms) for start_ms in self._starts_ms.get(video, ()))

    def shortfall(self, excerpt: Excerpt, path: Path) -> str:
        """Why a file is too short for its labels, if it is. Which end was lost cannot be told."""
        if not any(segment.alone for segment in self.segments(excerpt)):
            return ""  # nothing would be taken from it
        length_s, labelled_s = inspect_sound(path).length_s, self._labelled_s[excerpt]
        if length_s > CLIP_S + _SLACK_S and parse_clip_name(path.name)[1] is None:
            labelled_s += excerpt.start_ms / 1000  # the whole video's sound
        if length_s >= labelled_s - _LOST_IN_CUTTING_S:
            return ""
        return f"lasts {length_s:.1f} s, and its labels run to {labelled_s:.1f} s. Download it again."

    def segments(self, excerpt: Excerpt) -> list[Segment]:
        return self._videos[excerpt.video][excerpt.start_ms]

    def cut(self, files: Mapping[Excerpt, Path]) -> Iterator[Clip | LeftOut]:
        short: dict[str, list[Clip]] = defaultdict(list)
        needed = self._cut.join_to_s * CLIP_RATE
        # In the order that decides which videos are held out, so that those joined stay on one side.
        for excerpt in sorted(files, key=lambda excerpt: hash_value(excerpt.video)):
            for item in self._cut_excerpt(excerpt, files[excerpt]):
                if isinstance(item, LeftOut) or len(item.samples) >= needed:
                    yield item
                    continue
                short[item.class_name].append(item)
                if sum(len(clip.samples) for clip in short[item.class_name]) > needed:
                    yield join(short.pop(item.class_name))
        for clips in short.values():
            yield from (LeftOut(c.name, c.class_name, "too short", "nothing left to join") for c in clips)

    def _cut_excerpt(self, excerpt: Excerpt, path: Path) -> Iterator[Clip | LeftOut]:
        segments = self.segments(excerpt)
        names = [f"{excerpt.video}_{excerpt.start_ms}@{s.span[0]:g}-{s.span[1]:g}" for s in segments]
        try:
            if shortfall := self.shortfall(excerpt, path):
                for name, segment in zip(names, segments, strict=True):
                    yield LeftOut(name, segment.class_name, "incomplete", shortfall)
                return
            audio = _read_excerpt(path, excerpt) if any(segment.alone for segment in segments) else None
        except SeldflowError as error:
            yield from (
                unreadable(n, s.class_name, path, error) for n, s in zip(names, segments, strict=True)
            )
            return
        for name, (class_name, (start_s, end_s), alone) in zip(names, segments, strict=True):
            if audio is None or not alone:
                yield LeftOut(name, class_name, "overlapped")
                continue
            samples = trim(audio[round(start_s * CLIP_RATE) : round(end_s * CLIP_RATE)], self._cut)
            if isinstance(samples, str):
                yield LeftOut(name, class_name, samples)
            else:
                yield Clip(name, class_name, (excerpt.video,), samples)


def _read_excerpt(path: Path, excerpt: Excerpt) -> np.ndarray:
    audio = read_mono(path, duration_s=CLIP_S + 2 * _SLACK_S)
    if len(audio) <= (CLIP_S + _SLACK_S) * CLIP_RATE:
        return audio
    if parse_clip_name(path.name)[1] is not None and excerpt.start_ms:
        raise SeldflowError(f"{path}: is named as an excerpt, but lasts over {CLIP_S + _SLACK_S} s.")
    return read_mono(path, excerpt.start_ms / 1000, CLIP_S)  # the whole video's sound
