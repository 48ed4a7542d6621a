"""Progress on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")
_LOG_EVERY_S = 30


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """A bar on a terminal; elsewhere, as in logs and on clusters, a line every half minute."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    if sys.stderr.isatty():
        from rich import console, markup, progress

        terminal = console.Console(stderr=True)
        yield from progress.track(items, markup.escape(description), total, console=terminal, transient=True)
        return
    reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - reported > _LOG_EVERY_S:
            reported = time.monotonic()
            print(f"{description}: {done} of {total or '?'}", file=sys.stderr, flush=True)
