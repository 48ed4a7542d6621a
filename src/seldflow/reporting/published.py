"""The folder `results`, in which users keep files too. Only what a seal lists is ever replaced or deleted."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from seldflow.errors import SeldflowError, warn
from seldflow.files import seals
from seldflow.files.hashing import hash_file

REPORT_FILES = ("summary.csv", "report.html", "comparison.csv", "comparison.md", "comparison.tex")
_SUMMARY_START = b"experiment,seed,ER,F,LE,LR,SELD,RDE,validation_SELD,"
_FORMAT_1_FILES = ["model.pt", "model/[0-9][0-9][0-9].pt", "usage.json", "training.json"] + [
    f"{split}{ending}"
    for split in ("test", "validation", "eval")
    for ending in ("_scores.json", "/*.csv", "/thresholds.json")
]


def _written_in(folder: Path) -> dict[Path, set[str]]:
    """The files that the seals in `folder` list, with the hashes that they give."""
    written: dict[Path, set[str]] = {}
    for output in map(seals.sealed_output, folder.glob(seals.SEALS)):
        if seal := seals.read_seal(output):
            for path, digest in seals.sealed_files(output, seal).items():
                written.setdefault(path, set()).add(digest)
    return written


def refuse_foreign(places: Sequence[Path]) -> None:
    """`places` are the files and folders that one job publishes."""
    present = [place for place in places if seals.files_in([place])]
    written = _written_in(places[0].parent) if present else {}
    for place in present:
        if not any(path.is_relative_to(place) for path in written):
            raise SeldflowError(f"{place}: was not written by seldflow, which needs that name. Move it.")


def set_aside_changes(places: Sequence[Path]) -> None:
    """Before `places` are replaced, move what users edited or added in them to `<name>.kept-N`."""
    written = _written_in(places[0].parent)
    for place in places:
        if seals.UNFINISHED in written.get(place, ()):
            continue
        changed = [file for file in seals.files_in([place]) if hash_file(file) not in written.get(file, ())]
        if not changed:
            continue
        names = (place.with_name(f"{place.stem}.kept-{number}{place.suffix}") for number in count(1))
        kept = next(name for name in names if not name.exists())
        for file in changed:
            (kept / file.relative_to(place)).parent.mkdir(parents=True, exist_ok=True)
            file.rename(kept / file.relative_to(place))
        warn([f"{place}: was changed after it was written. The changes are now in {kept}."])


def remove_unclaimed(results: Path, claimed: Collection[str]) -> None:
    """Delete what was published for experiments, seeds and splits that no config has any more."""

    def is_claimed(path: Path) -> bool:
        inside = path.relative_to(results)
        return any(place.as_posix() in claimed for place in (inside, *inside.parents))

    for output in map(seals.sealed_output, sorted(results.glob(f"experiments/**/{seals.SEALS}"))):
        if is_claimed(output) or not (seal := seals.read_seal(output)) or not seal.key:
            continue
        for path, digest in seals.sealed_files(output, seal).items():
            if path.is_file() and not is_claimed(path) and hash_file(path) == digest:
                path.unlink()
        seals.seal_path(output).unlink()
        with suppress(OSError):
            (output / seals.SNAKEMAKES_MARK).unlink()
        for folder in (output, output.parent, output.parents[1]):
            with suppress(OSError):
                folder.rmdir()


def is_of_format_1(results: Path) -> bool:
    summary = results / "summary.csv"
    if not summary.is_file() or seals.seal_path(summary).exists():
        return False
    with summary.open("rb") as stream:
        return stream.read(len(_SUMMARY_START)) == _SUMMARY_START


def adopt_format_1(results: Path) -> None:
    """Seal what a release without seals published. With no key, it may be replaced but is never tidied."""
    for folder in results.glob("experiments/*/seed[0-9]*"):
        if not any(folder.glob(seals.SEALS)):
            files = [file for pattern in _FORMAT_1_FILES for file in folder.glob(pattern)]
            seals.write_seal(folder / "format-1", files, "", {})
    seals.write_seal(results / "summary.csv", seals.files_in(results / name for name in REPORT_FILES), "", {})
