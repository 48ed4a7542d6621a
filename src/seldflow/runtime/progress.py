"""Progress on standard error."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_LOG_EVERY_S = 20


@contextmanager
def naming_task(name: str) -> Iterator[None]:
    """Names are in no key, so like the device they travel in the environment, to child processes too."""
    os.environ["SELDFLOW_TASK"] = name
    try:
        yield
    finally:
        del os.environ["SELDFLOW_TASK"]


def task_name() -> str:
    return os.environ.get("SELDFLOW_TASK", "")


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """A moving bar on a terminal; elsewhere, as in rules and their logs, a bar on a new line now and then."""
    total = len(items) if total is None and isinstance(items, Sized) else total
    if sys.stderr.isatty():
        from rich import console, markup, progress

        terminal = console.Console(stderr=True)
        yield from progress.track(items, markup.escape(description), total, console=terminal, transient=True)
        return
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - reported > _LOG_EVERY_S:
            reported = time.monotonic()
            state = f"{done}"
            if total:
                left_min = (reported - started) * (total - done) / done / 60
                state = f"[{'#' * (20 * done // total):.<20}] {done} of {total}, {left_min:.1f} min left"
            print(f"{description}: {state}", file=sys.stderr, flush=True)
