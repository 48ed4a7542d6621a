"""Reading rows of cache files at full speed, with no file left open."""

import os
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from seldflow.errors import DamagedFile, SeldflowError


class Stored(NamedTuple):
    """Where a contiguous dataset lies in its file. Unlike an HDF5 handle, it can be forked and pickled."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> "Stored":
        path, offset = Path(dataset.file.filename), dataset.id.get_offset()
        if offset is None and dataset.size:
            raise SeldflowError(f"{path}: was repacked with chunks or compression. Use the original file.")
        return cls(path, offset or 0, dataset.shape, dataset.dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        """The rows from `start` to `stop`, or as many of them as there are."""
        rows = np.empty((max(0, min(stop, self.shape[0]) - start), *self.shape[1:]), self.dtype)
        if rows.size:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                count = os.preadv(descriptor, [rows.data], self.offset + start * rows.strides[0])
            finally:
                os.close(descriptor)
            if count != rows.nbytes:
                raise DamagedFile(self.path, "is truncated")
        return rows
