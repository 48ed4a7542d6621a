"""Seals: a hidden file beside an output, which says what was written and what it was made from.

By its seal, an output is known to be ours, to be undamaged, and to follow from its inputs as they are now.
"""

import os
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from seldflow.errors import DamagedFile
from seldflow.files.hashing import hash_file, hash_value
from seldflow.files.records import read_json, read_record, write_record

SEALS = ".*.seal"
UNFINISHED = "unfinished"
"""In place of a hash, for a file or folder that a job was writing."""
SNAKEMAKES_MARK = ".snakemake_timestamp"


class Seal(NamedTuple):
    key: str
    """Of the task that wrote the files."""
    files: dict[str, str]
    """The hash of each file, by its path from the seal's folder."""
    inputs: dict[str, str | None]
    """For each task before it, by key, the digest that its seal had."""

    @property
    def digest(self) -> str:
        return hash_value(self.files)


def seal_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.seal")


def sealed_output(seal: Path) -> Path:
    return seal.with_name(seal.name.removeprefix(".").removesuffix(".seal"))


def read_seal(output: Path) -> Seal | None:
    """Outputs of format 1 have none."""
    try:
        return Seal(**read_record(seal_path(output)))
    except FileNotFoundError:
        return None
    except TypeError as error:
        raise DamagedFile(seal_path(output)) from error


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Those that exist, with each folder replaced by its files."""
    found = []
    for path in paths:
        inside = sorted(path.rglob("*")) if path.is_dir() else [path]
        found += [file for file in inside if file.is_file() and file.name != SNAKEMAKES_MARK]
    return found


def hashes_of(
    output: Path, files: Sequence[Path], hash_all: Callable[[Sequence[Path]], list[str]] | None = None
) -> dict[str, str]:
    """In the form of `Seal.files`."""
    hashes = hash_all(files) if hash_all else map(hash_file, files)
    return dict(zip((os.path.relpath(file, output.parent) for file in files), hashes, strict=True))


def write_seal(output: Path, files: Sequence[Path], key: str, inputs: dict[str, str | None]) -> None:
    write_record(seal_path(output), Seal(key, hashes_of(output, files), inputs)._asdict())


def mark_unfinished(output: Path, parts: Sequence[Path]) -> None:
    """So that what a killed job leaves among users' files is still known to be ours."""
    names = (os.path.relpath(path, output.parent) for path in (output, *parts))
    write_record(seal_path(output), Seal("", dict.fromkeys(names, UNFINISHED), {})._asdict())


def sealed_files(output: Path, seal: Seal) -> dict[Path, str]:
    return {Path(os.path.normpath(output.parent / name)): digest for name, digest in seal.files.items()}


def verify(output: Path, only: Path | None = None) -> Seal | None:
    """Compare the sealed files, or those at and below `only`, with their hashes."""
    seal = read_seal(output)
    wanted = Path(os.path.normpath(only)) if only else None
    for path, digest in sealed_files(output, seal).items() if seal else ():
        if wanted and not path.is_relative_to(wanted):
            continue
        if not path.exists():
            raise DamagedFile(path, "is missing")
        if hash_file(path) != digest:
            raise DamagedFile(path)
    return seal


def verify_unsealed(path: Path) -> None:
    """What can be told of an output of format 1. PyTorch writes each tensor's CRC, but never compares it."""
    if path.suffix == ".json":
        read_json(path)
    elif path.suffix == ".pt":
        try:
            with zipfile.ZipFile(path) as archive:
                damaged = archive.testzip()
        except (zipfile.BadZipFile, EOFError, NotImplementedError, ValueError) as error:
            raise DamagedFile(path) from error
        if damaged:
            raise DamagedFile(path)
