"""The checksums within zip files, which checkpoints are."""

import zipfile
from pathlib import Path

from seldflow.errors import DamagedFile


def verify_archive(path: Path) -> None:
    """PyTorch writes each tensor's CRC, but does not compare it when it loads."""
    try:
        with zipfile.ZipFile(path) as archive:
            damaged = archive.testzip()
    except (zipfile.BadZipFile, EOFError, NotImplementedError, ValueError) as error:
        raise DamagedFile(path) from error
    if damaged:
        raise DamagedFile(path)
