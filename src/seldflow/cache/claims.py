"""Claims: what each config of each project uses in a folder, so that nobody else deletes it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seldflow.files.records import read_record, write_record

_RUNNING = ".running-"
_LONGEST_RUN_S = 30 * 24 * 3600


def claim_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(".claims/[!.]*.json"))


def claim(folder: Path, owner: str, paths: Sequence[str], run: str | None = None) -> Path:
    """`paths` start from `folder`. An owner's claim replaces its last; one for a `run` stands beside it."""
    file = folder / ".claims" / f"{owner}{f'{_RUNNING}{run}' if run else ''}.json"
    write_record(file, {"paths": list(paths)})
    return file


def withdraw(folder: Path, owner: str) -> None:
    with suppress(OSError):  # there may be none, or the folder may be read-only
        (folder / ".claims" / f"{owner}.json").unlink()


def claimed(folder: Path, *, but_for: str | None = None, only_running: bool = False) -> set[str]:
    """The paths that are claimed. The claim of a run that was killed lapses after a month."""
    paths: set[str] = set()
    for file in claim_files(folder):
        try:
            if _RUNNING in file.name:
                counts = file.stat().st_mtime > time.time() - _LONGEST_RUN_S
            else:
                counts = not only_running and file.stem != but_for
            paths.update(read_record(file)["paths"] if counts else ())
        except FileNotFoundError:
            continue  # its run has just ended
    return paths
