"""A command replaces only files that it wrote, and that nobody has changed since.

What it wrote is noted in the user's state folder. A note beside the files would break the official
scorers, which read every file in a folder of predictions.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from seldflow.errors import SeldflowError, some, warn
from seldflow.files.hashing import hash_file, hash_value


class Outputs:
    """The files that a command is about to write. Someone else's are refused before work starts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._written: dict[Path, set[str]] = defaultdict(set)
        for folder in {path.parent for path in paths}:
            with suppress(OSError):
                self._written[folder] = set(_notes(folder).read_text("utf-8").splitlines())
        self._refuse_foreign(paths)

    @contextmanager
    def writing(self, path: Path) -> Iterator[None]:
        self._refuse_foreign([path])  # hours may have passed
        yield
        if (line := _line(path)) in self._written[path.parent]:
            return
        self._written[path.parent].add(line)
        notes = _notes(path.parent)
        try:
            notes.parent.mkdir(parents=True, exist_ok=True)
            with notes.open("a", encoding="utf-8") as stream:  # appending lets commands run side by side
                stream.write(f"{line}\n")
        except OSError as error:
            warn([f"{notes}: {error.strerror}. To write {path} again, you will have to delete it."])

    def _refuse_foreign(self, paths: Sequence[Path]) -> None:
        if foreign := [str(path) for path in paths if os.path.lexists(path) and not self._is_ours(path)]:
            raise SeldflowError(
                f"{some(foreign)}: exists, and this command did not write it, or it has changed since. "
                "Give another --out, or move it away."
            )

    def _is_ours(self, path: Path) -> bool:
        return path.is_file() and not path.is_symlink() and _line(path) in self._written[path.parent]


def _notes(folder: Path) -> Path:
    return user_state_path("seldflow") / "written" / hash_value(os.fspath(folder.resolve()))


def _line(path: Path) -> str:
    return json.dumps([path.name, hash_file(path)])
