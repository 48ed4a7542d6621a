"""Rule `index`: list a project's recordings in the cache, once their files are there."""

from pathlib import Path

from seldflow.cache.index import View, write_index


def run(output: Path, *, views: list[View]) -> None:
    write_index(output, views)
