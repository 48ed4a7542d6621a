"""Self-describing HDF5 files."""

import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from seldflow.errors import DamagedFile, SeldflowError
from seldflow.files.atomic import atomic
from seldflow.files.hashing import hash_value, signature

FORMAT_VERSION = 1
_CHECKSUM_BLOCK = 1 << 20
DESCRIPTION = "description_xxh3"
_intact: set[tuple[Any, ...]] = set()


class _Output(io.FileIO):
    """Raises write errors at the end. HDF5 itself ignores those that it meets while closing a dataset."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return size

    def __exit__(self, *exception: Any) -> None:
        self.close()
        if self.failure:
            raise self.failure


@contextmanager
def create(path: Path, content: str, **attributes: Any) -> Iterator[h5py.File]:
    """Write a cache file atomically. Lists and dicts among `attributes` are stored as JSON.

    Datasets that `add` did not write, such as ones grown piece by piece, get their checksum at the end.
    """
    with atomic(path) as partial, _Output(partial, "w+") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(seldflow_format=FORMAT_VERSION, content=content)
        # Unless a network overrides them below, arrays come from NumPy.
        for name, value in {"device": "cpu", "precision": "float32", **attributes}.items():
            file.attrs[name] = json.dumps(value) if isinstance(value, dict | list | tuple) else value
        yield file
        for dataset in file.values():
            if "xxh3" not in dataset.attrs:
                dataset.attrs["xxh3"] = checksum(dataset)
        file.attrs[DESCRIPTION] = _describe(file)


def add(file: h5py.File, name: str, array: np.ndarray, axes: str, **attributes: Any) -> None:
    """Store an array, contiguous and uncompressed. `axes` names its axes, as in "time,channel,bin"."""
    dataset = file.create_dataset(name, data=array)
    dataset.attrs.update(axes=axes, xxh3=checksum(array), **attributes)


def checksum(array: np.ndarray | h5py.Dataset) -> str:
    """XXH3-64 of the values in C order, read in blocks. Store text as fixed-width bytes."""
    digest = xxhash.xxh3_64()
    rows = max(1, _CHECKSUM_BLOCK // max(1, int(np.prod(array.shape[1:]))))
    for start in range(0, len(array), rows):
        digest.update(np.ascontiguousarray(array[start : start + rows]).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _describe(file: h5py.File) -> str:
    """A checksum of what the arrays' own checksums leave out: names, shapes, types and file attributes."""
    attributes = {name: str(value) for name, value in file.attrs.items() if name != DESCRIPTION}
    return hash_value([attributes, {name: [data.shape, data.dtype.str] for name, data in file.items()}])


def _check(file: h5py.File, path: Path) -> None:
    """Once for each file and process, as most files are opened several times."""
    seen = (path, *signature(path))
    if seen in _intact:
        return
    for name, data in file.items():
        if checksum(data) != data.attrs["xxh3"]:
            raise DamagedFile(path, f"{name} is damaged")
    if DESCRIPTION in file.attrs and file.attrs[DESCRIPTION] != _describe(file):
        raise DamagedFile(path, "its description is damaged")
    _intact.add(seen)


def open_file(path: Path, *, verify: bool = True) -> h5py.File:
    """Open a cache file to read, once all its checksums agree.

    Finished files never change, so no lock is taken (NFS, Lustre).
    """
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(h5py.File(path, "r", locking=False))
            _require_known_format(file, path)
            if verify:
                _check(file, path)
        except (FileNotFoundError, PermissionError) as error:
            raise SeldflowError(f"{path}: {os.strerror(error.errno or 0)}.") from error
        except (OSError, KeyError, RuntimeError, AttributeError, TypeError, ValueError) as error:
            raise DamagedFile(path, f"cannot be read ({error})") from error
        on_failure.pop_all()
    return file


def _require_known_format(file: h5py.File, path: Path) -> None:
    version = file.attrs.get("seldflow_format")
    if version is None:
        raise SeldflowError(f"{path}: not a seldflow cache file.")
    if version > FORMAT_VERSION:
        raise SeldflowError(
            f"{path}: has cache format {version}, and this seldflow reads up to {FORMAT_VERSION}. "
            "Upgrade seldflow."
        )


def read(path: Path) -> Mapping[str, np.ndarray]:
    """All arrays of a small cache file."""
    with open_file(path) as file:
        return {name: dataset[()] for name, dataset in file.items()}
