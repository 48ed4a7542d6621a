"""Rule `labels`: one label file, in whatever dialect, into the cache."""

from pathlib import Path

from seldflow.cache.labels import save_labels
from seldflow.files.hashing import Source, hash_of, path_of
from seldflow.recordings.exports import label_place
from seldflow.recordings.label_files import read_labels


def run(
    output: Path,
    *,
    classes: list[str],
    labels: Source | Path,
    dialect: str | None,
    strict: bool = False,
    entry: str | None = None,
) -> None:
    """`strict` is for the key alone: it keeps a file apart from a cached, more lenient reading of it.

    `entry` picks one recording from a file of many.
    """
    rows = read_labels(label_place(path_of(labels), entry), classes, dialect=dialect)
    save_labels(output, rows, classes=classes, settings={"dialect": dialect}, source_hash=hash_of(labels))
