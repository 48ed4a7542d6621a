"""Finding seldflow's own files in the cache, `runs/` and `scenes/`, by their names and their content."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from pathlib import Path

from seldflow.cache import store
from seldflow.errors import SeldflowError
from seldflow.files import seals
from seldflow.files.atomic import PARTIAL_PREFIX

_KEY = "[0-9a-f]{16}"
_SCENE = r"fold\d+_room\d+_mix\d+"
_OWN_NAMES = {
    "train": rf"(?P<key>{_KEY})(\.pt|/record\.json|/resume\.pt|/([^/]+/)?events\.out\.tfevents\.[^/]+)",
    "decode": rf"(?P<key>{_KEY})/([^/]+\.csv|thresholds\.json)",
    "score": rf"{_KEY}\.json",
    "report": rf"(?P<key>{_KEY})/(summary\.csv|report\.html|comparison\.(csv|md|tex))",
    "selection": rf"(?P<key>{_KEY})/(kept\.json|warnings\.txt|\w+\.csv)",
    "encode": rf"{_KEY}\.wav",
    "scenes": rf"records/{_SCENE}\.json|\w+_dev/dev-\w+-synthetic/{_SCENE}\.(wav|csv)",
}
"""Below `<stage>/<key>/`. Any other stage writes HDF5 files."""
_HDF5 = rf"{_KEY}\.h5"
_UNFINISHED = re.compile(rf"(.*/)?{re.escape(PARTIAL_PREFIX)}[0-9a-f]{{12}}[^/]*(/.*)?")
_ABANDONED_AFTER_S = 24 * 3600


def keyed_files(root: Path) -> Iterator[tuple[Path, str]]:
    """Each file below a `<stage>/<key>/`, as that folder and the rest. Links could lead out of `root`."""
    for folder in sorted(root.glob("*/*")):
        if re.fullmatch(_KEY, folder.name) and folder.resolve() == root.resolve() / folder.relative_to(root):
            for place, _, names in os.walk(folder):
                paths = (Path(place, name) for name in sorted(names))
                yield from ((folder, p.relative_to(folder).as_posix()) for p in paths if not p.is_symlink())


def cache_files(cache: Path) -> list[Path]:
    if not cache.is_dir():
        raise SeldflowError(f"{cache}: no such cache folder.")
    return [folder / name for folder, name in keyed_files(cache) if re.fullmatch(_HDF5, name)]


def verify(path: Path) -> None:
    store.open_file(path).close()


def unused_files(root: Path, in_use: Collection[str]) -> list[Path]:
    """Files that seldflow wrote, and that lie neither at nor below a path `in_use`."""
    long_ago, unused = time.time() - _ABANDONED_AFTER_S, []
    for folder, name in keyed_files(root):
        path, stage = folder / name, folder.parent.name
        match = re.fullmatch(_OWN_NAMES.get(stage, _HDF5), name)
        output = path
        if match and (key := match.groupdict().get("key")):
            output = folder / (f"{key}.pt" if stage == "train" else key)
        places = [output.relative_to(root), (inside := path.relative_to(root)), *inside.parents]
        if any(place.as_posix() in in_use for place in places):
            continue
        if _UNFINISHED.fullmatch(name):
            unused += [path] * (path.stat().st_mtime < long_ago)
        elif match and _is_ours(path, output):
            unused.append(path)
    return unused


def _is_ours(path: Path, output: Path) -> bool:
    try:
        if path.suffix == ".h5":
            store.open_file(path, verify=False).close()
        seal = seals.read_seal(output) if output.is_dir() else None
    except SeldflowError:
        return False
    return not seal or path.relative_to(output.parent).as_posix() in seal.files


def delete(root: Path, files: Collection[Path]) -> None:
    """With the seals and the folders that they leave empty."""
    for path in files:
        path.unlink(missing_ok=True)
        seals.seal_path(path).unlink(missing_ok=True)
    folders = {folder for path in files for folder in path.relative_to(root).parents[:-1]}
    for folder in sorted((root / folder for folder in folders), reverse=True):
        if folder.is_dir() and {path.name for path in folder.iterdir()} <= {seals.SNAKEMAKES_MARK}:
            shutil.rmtree(folder)
            seals.seal_path(folder).unlink(missing_ok=True)
