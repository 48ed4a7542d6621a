"""The public datasets on Zenodo."""

import json
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from stream_unzip import UnzipError, stream_unzip

from seldflow.config.datasets import DownloadSettings
from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.files.download import Published, download, obtain

RECORDS = {"starss22": 6387880, "starss23": 7880637, "synthetic": 6406873, "tau-srir": 6408611}
_ARCHIVE = re.compile(r"(.+)\.(zip|z\d\d+)")
_SPLIT_MARK = b"PK\x07\x08"


def fetch_dataset(settings: DownloadSettings, folder: Path) -> None:
    """Archives wait beside `folder` until all are unpacked, so a broken run keeps those that are whole."""
    waiting, number = folder.with_name(f".{folder.name}-download"), RECORDS[settings.dataset]
    download(url := f"{settings.server.rstrip('/')}/api/records/{number}", waiting / "record.json", None)
    try:
        record = json.loads((waiting / "record.json").read_bytes())
        files = [Published(file["key"], file["links"]["self"], file["checksum"]) for file in record["files"]]
        licence = record["metadata"].get("license", {}).get("id", "not stated")
    except (ValueError, KeyError, TypeError) as error:
        raise SeldflowError(f"{url}: did not answer with a Zenodo record ({error!r}).") from error
    terms = f"{record['metadata'].get('title')}\nLicence: {licence}\nhttps://zenodo.org/records/{number}\n"
    print(terms, file=sys.stderr)
    archives: dict[str, list[Path]] = defaultdict(list)
    plain: list[Path] = []
    for file in files:
        if not file.filename.startswith(settings.skip):
            _inside(waiting, file.filename, url)
            path, part = obtain(file, waiting), _ARCHIVE.fullmatch(file.filename)
            (archives[part[1]] if part else plain).append(path)
    with atomic(folder) as partial:
        partial.mkdir()
        (partial / "SOURCE.txt").write_text(terms, "utf-8")
        for path in plain:
            shutil.copyfile(path, partial / path.name)
        for parts in archives.values():
            # The parts of a split archive are .z01, .z02 and so on, and .zip is the last.
            unpack(
                sorted(parts, key=lambda path: (path.suffix == ".zip", len(path.suffix), path.suffix)),
                partial,
            )
    shutil.rmtree(waiting)


def unpack(parts: Sequence[Path], folder: Path) -> None:
    """Every entry becomes a plain file inside `folder`, never a link."""
    try:
        for raw_name, _, chunks in stream_unzip(_joined(parts)):
            path = _inside(folder, name := raw_name.decode(errors="replace"), str(parts[-1]))
            if name.endswith("/"):
                path.mkdir(parents=True, exist_ok=True)
                list(chunks)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as stream:
                stream.writelines(chunks)
    except UnzipError as error:
        raise SeldflowError(f"{parts[-1]}: is damaged, or lacks a part ({type(error).__name__}).") from error


def _joined(parts: Sequence[Path]) -> Iterator[bytes]:
    for number, part in enumerate(parts):
        with part.open("rb") as stream:
            if number == 0:
                yield stream.read(len(_SPLIT_MARK)).removeprefix(_SPLIT_MARK)
            while block := stream.read(1 << 20):
                yield block


def _inside(folder: Path, name: str, origin: str) -> Path:
    relative = PurePosixPath(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:
        raise SeldflowError(f"{origin}: its entry {name!r} points outside the folder. Nothing was unpacked.")
    return folder / relative
