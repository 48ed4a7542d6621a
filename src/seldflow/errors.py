"""Faults that the user can mend."""

import sys
from collections.abc import Iterable


class SeldflowError(Exception):
    """Names the file, the fault and the fix. Commands and rules print it without a traceback."""


def warn(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        print(f"Warning: {message}", file=sys.stderr)


def some(names: list[str], most: int = 10) -> str:
    rest = len(names) - most
    return "; ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")
