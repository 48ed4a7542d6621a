"""Faults that the user can mend."""

import sys
from collections.abc import Iterable
from pathlib import Path


class SeldflowError(Exception):
    """Names the file, the fault and the fix. Commands and rules print it without a traceback."""


class DamagedFile(SeldflowError):
    """A file that seldflow wrote no longer holds what was written."""

    def __init__(self, path: Path, fault: str = "is damaged") -> None:
        super().__init__(f"{path}: {fault}. Run `seldflow cache repair`, and it is made again.")
        self.path, self.fault = path, fault

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.path, self.fault)  # a DataLoader's workers send their errors back


def warn(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        print(f"Warning: {message}", file=sys.stderr)


def some(names: list[str], most: int = 10) -> str:
    rest = len(names) - most
    return "; ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")
