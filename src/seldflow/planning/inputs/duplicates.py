"""Recordings with the same samples: a leak between splits, and a double count within one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from seldflow.errors import SeldflowError, some
from seldflow.files.hashing import Source, hash_value
from seldflow.planning.inputs.facts import Facts
from seldflow.recordings.exports import LabelPlace, label_place
from seldflow.recordings.manifest import MEDIA, SPLITS, Manifest, Recording


def same_samples(sources: Iterable[Source], *, remember: bool = True) -> dict[str, list[str]]:
    """By the hash of a file: those of all files with its samples, or none if it has no sound.

    The usual file, whose samples no other content has, is left out.
    """
    paths = {source.hash: source.path for source in sources if source.path}
    if not paths:
        return {}
    verdicts = Facts("same-samples" if remember else None)
    found = verdicts.get(hash_value(sorted(paths)), _compare, paths, remember)
    verdicts.save()
    return found


def _compare(paths: dict[str, Path], remember: bool) -> dict[str, list[str]]:
    from seldflow.recordings.samples import fingerprint, have_same_samples, likely_copies

    facts = Facts("fingerprints" if remember else None)
    prints = {digest: facts.get(digest, fingerprint, path) for digest, path in paths.items()}
    groups: dict[str, list[str]] = {digest: [] for digest, values in prints.items() if not values}
    for one, other in likely_copies({digest: values for digest, values in prints.items() if values}):
        known = other in groups.get(one, ())
        if not known and facts.get(f"{one} {other}", have_same_samples, paths[one], paths[other]):
            members = sorted({*groups.get(one, [one]), *groups.get(other, [other])})
            groups |= dict.fromkeys(members, members)
    facts.save()
    return groups


def with_sample_ids(manifest: Manifest) -> Manifest:
    """Set `samples` where a recording's own hashes do not say which others have its sound."""
    groups = same_samples(audio for _, recording in manifest for audio in _audio(recording))

    def identified(recording: Recording[Source]) -> Recording[Source]:
        hashes = [audio.hash for audio in _audio(recording) if audio.path]
        if not any(digest in groups for digest in hashes):
            return recording
        return replace(
            recording, samples=[same for digest in hashes for same in groups.get(digest, [digest])]
        )

    return [(dataset, identified(recording)) for dataset, recording in manifest] if groups else manifest


def without_copies(
    manifest: Manifest, classes: Sequence[str], problems: list[str], warnings: list[str]
) -> Manifest:
    """Of the copies within a split, the one with most files stays. Each `eval` file needs its prediction."""
    recordings = [recording for _, recording in manifest]
    owners: dict[str, list[int]] = defaultdict(list)
    for number, recording in enumerate(recordings):
        own = [audio.hash for audio in _audio(recording)] if recording.samples is None else recording.samples
        for digest in dict.fromkeys(own):
            owners[digest].append(number)
    stands_for: dict[int, int] = {}
    for group in dict.fromkeys(tuple(numbers) for numbers in owners.values() if len(numbers) > 1):
        first: dict[str, int] = {}
        for number in sorted(group, key=lambda number: _rank(recordings, number)):
            best = first.setdefault(recordings[number].split, number)
            if best != number and recordings[number].split != "eval":
                stands_for[number] = best
        _report_leaks([recordings[first[split]] for split in SPLITS if split in first], problems, warnings)
    _report_copies(
        [(recordings[n], recordings[best]) for n, best in stands_for.items()], classes, problems, warnings
    )
    for number in sorted(stands_for, key=lambda number: _rank(recordings, number), reverse=True):
        best = stands_for[number]
        datasets = (*recordings[best].also_in, manifest[number][0], *recordings[number].also_in)
        recordings[best] = replace(recordings[best], also_in=datasets)
    return [(dataset, recordings[n]) for n, (dataset, _) in enumerate(manifest) if n not in stands_for]


def _audio(recording: Recording[Source]) -> list[Source]:
    return [audio for audio in (recording.foa, recording.mic) if audio]


def _rank(recordings: Sequence[Recording[Source]], number: int) -> tuple[bool, int, int]:
    recording = recordings[number]
    return not recording.labels, sum(not getattr(recording, medium) for medium in MEDIA), number


def _place(recording: Recording[Source]) -> str:
    return str(_audio(recording)[0].path or recording.name)


def _report_leaks(by_split: Sequence[Recording[Source]], problems: list[str], warnings: list[str]) -> None:
    for seen, unseen in combinations(by_split, 2):
        both = f"{_place(seen)} ({seen.split}) and {_place(unseen)} ({unseen.split}) are the same recording."
        if unseen.split != "eval":
            problems.append(f"{both} Keep it in one split.")
        elif seen.split != "test":
            warnings.append(f"{both} Its prediction says nothing about new recordings.")


def _labels_agree(
    one: Recording[Source], other: Recording[Source], classes: Sequence[str], facts: Facts
) -> bool:
    """Labels that only the cache knows were compared by the project that filled it."""
    if not (one.labels and one.labels.path and other.labels and other.labels.path):
        return True
    readings = [[one.labels.hash, one.dialect], [other.labels.hash, other.dialect]]
    if one.label_entry or other.label_entry:
        readings = [[*reading, r.label_entry] for reading, r in zip(readings, (one, other), strict=True)]
    files = [
        (label_place(one.labels.path, one.label_entry), one.dialect),
        (label_place(other.labels.path, other.label_entry), other.dialect),
    ]
    return readings[0] == readings[1] or facts.get(
        hash_value([readings, classes]), _say_the_same, files, classes
    )


def _say_the_same(files: Sequence[tuple[LabelPlace, str | None]], classes: Sequence[str]) -> bool:
    from seldflow.recordings.label_files import format_labels, read_labels

    try:
        both = [read_labels(path, classes, dialect=dialect) for path, dialect in files]
    except SeldflowError:
        return False
    first, second = (sorted(format_labels(labels, "polar2024").splitlines()) for labels in both)
    return first == second


def _report_copies(
    pairs: Sequence[tuple[Recording[Source], Recording[Source]]],
    classes: Sequence[str],
    problems: list[str],
    warnings: list[str],
) -> None:
    if not pairs:
        return
    facts = Facts("same-labels")
    agreeing: list[str] = []
    differing: list[str] = []
    for copy, kept in pairs:
        differ = not _labels_agree(copy, kept, classes, facts)
        (differing if differ else agreeing).append(f"{_place(copy)} and {_place(kept)}")
    facts.save()
    if differing:
        problems.append(
            f"{len(differing)} pair(s) are the same recording with different labels: "
            f"{some(differing, 5)}. Keep the one with the right labels, or one edition of a dataset."
        )
    if agreeing:
        warnings.append(
            f"{len(agreeing)} pair(s) are the same recording, so the first of each is left out as a "
            f"duplicate: {some(agreeing, 5)}."
        )
