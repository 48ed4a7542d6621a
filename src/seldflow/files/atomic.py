"""Outputs appear whole or not at all."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling with the same suffix to write a file or folder to, then rename it to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{path.suffix}")
    try:
        yield partial
        if partial.is_dir() and path.is_dir():
            # A folder cannot be renamed over another. Move the old one aside, so that no half-deleted
            # folder ever carries the real name.
            old = partial.with_name(partial.name + "-old")
            path.replace(old)
            partial.replace(path)
            partial = old
        else:
            partial.replace(path)
    except OSError as error:
        if error.errno and (error.filename is None or os.fspath(partial) in str(error.filename)):
            error.filename = os.fspath(path)
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True) if partial.is_dir() else partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")
