"""Finding a user's files among the litter of archivers, file managers and spreadsheets."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from seldflow.errors import SeldflowError

_LIBSNDFILE = (
    "wav wave bwf amb rf64 bw64 w64 caf ambix aif aiff aifc au snd sph nist flac ogg oga opus mp2 mp3"
)
_FFMPEG = "m4a m4b aac mka weba wma wv ape tta ac3 eac3 amr"
_VIDEO = "mp4 m4v mov qt 3gp 3g2 mkv webm avi wmv asf flv f4v ogv mpg mpeg ts mts m2ts mxf y4m"
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_LIBSNDFILE} {_FFMPEG}".split())
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _VIDEO.split())
_SYSTEM_FOLDERS = ("__MACOSX", "lost+found", "System Volume Information", "$RECYCLE.BIN")


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Every file below `folder` with one of the lower-case `suffixes`, sorted. Links are followed."""
    return [parent / name for parent, names in _walk(folder) for name in names if _suffix(name) in suffixes]


def list_other_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files that `list_files` leaves out."""
    return [
        parent / name for parent, names in _walk(folder) for name in names if _suffix(name) not in suffixes
    ]


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def _walk(folder: Path, above: tuple[str, ...] = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. Whatever might hide files is an error."""
    if (real := os.path.realpath(folder)) in above:
        raise SeldflowError(f"{folder}: leads back to {real}, which holds it. Remove the link that loops.")
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not is_litter(entry.name)]
    except OSError as error:
        if not above and isinstance(error, FileNotFoundError | NotADirectoryError):
            return
        raise SeldflowError(
            f"{folder}: cannot be listed ({error.strerror}). Make it readable, or move it away."
        ) from error
    files: list[str] = []
    folders: list[str] = []
    for entry in entries:
        if entry.is_symlink():
            _check_link(entry)
        (folders if entry.is_dir() else files).append(entry.name)
    yield folder, sorted(files)
    for name in sorted(folders):
        yield from _walk(folder / name, (*above, real))


def _check_link(link: os.DirEntry[str]) -> None:
    try:
        link.stat()
    except OSError as error:
        raise SeldflowError(
            f"{link.path}: is a link to {Path(link.path).readlink()}, which cannot be reached "
            f"({error.strerror}). Mount its disk, or remove the link."
        ) from error
