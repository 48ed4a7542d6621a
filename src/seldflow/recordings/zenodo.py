"""The public datasets on Zenodo."""

import json
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from seldflow.config.datasets import DownloadSettings
from seldflow.errors import SeldflowError, warn
from seldflow.files.archives import inside, unpack
from seldflow.files.atomic import atomic
from seldflow.files.download import Published, download, matches, obtain

RECORDS = {"starss22": 6600531, "starss23": 7880637, "synthetic": 6406873, "tau-srir": 6408611}
_ARCHIVE = re.compile(r"(.+)\.(zip|z\d\d+)", re.IGNORECASE)


def fetch_dataset(settings: DownloadSettings, folder: Path) -> None:
    """Archives wait beside `folder` until all are unpacked, so a broken run keeps those that are whole."""
    waiting, number = folder.with_name(f".{folder.name}-download"), RECORDS[settings.dataset]
    url, listing = f"{settings.server.rstrip('/')}/api/records/{number}", waiting / "record.json"
    try:
        download(url, listing, None)
    except SeldflowError:
        if not listing.exists():
            raise
        warn([f"{url}: does not answer, so {listing} stands for it."])
    try:
        record = json.loads(listing.read_bytes())
        files = [Published(file["key"], file["links"]["self"], file["checksum"]) for file in record["files"]]
        licence = record["metadata"].get("license", {}).get("id", "not stated")
    except (ValueError, KeyError, TypeError) as error:
        raise SeldflowError(f"{url}: {listing} is no Zenodo record ({error!r}).") from error
    if str(record.get("id", number)) != str(number):
        raise SeldflowError(f"{listing}: is of record {record['id']}. Replace it with {url}.")
    terms = f"{record['metadata'].get('title')}\nLicence: {licence}\nhttps://zenodo.org/records/{number}\n"
    print(terms, file=sys.stderr)
    archives: dict[str, list[Path]] = defaultdict(list)
    plain: list[Path] = []
    for file in files:
        if not file.filename.startswith(settings.skip):
            inside(waiting, file.filename, url)
            beside = folder.parent / file.filename
            path = beside if beside.is_file() and matches(beside, file.checksum) else obtain(file, waiting)
            part = _ARCHIVE.fullmatch(file.filename)
            (archives[part[1]] if part else plain).append(path)
    with atomic(folder) as partial:
        partial.mkdir()
        (partial / "SOURCE.txt").write_text(terms, "utf-8")
        for path in plain:
            shutil.copyfile(path, partial / path.name)
        for parts in archives.values():
            # The parts of a split archive are .z01, .z02 and so on, and .zip is the last.
            parts.sort(key=lambda path: (path.suffix.lower() == ".zip", len(path.suffix), path.suffix))
            unpack(parts, partial)
    shutil.rmtree(waiting)
