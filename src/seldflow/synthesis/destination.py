"""What `seldflow synthesize` may replace in its folder: only files that are still as it wrote them."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seldflow.config.arrays import ARRAY_FILE, STARSS, ArrayChoice, array_from, geometry_of
from seldflow.config.yaml_files import read_yaml
from seldflow.errors import SeldflowError
from seldflow.files.hashing import hash_file
from seldflow.recordings.layout import CLASS_LIST, listed_classes
from seldflow.synthesis.ingredients import INGREDIENTS, report_folder
from seldflow.synthesis.naming import FORMATS, scene_files


def check_folder(out: Path, classes: Sequence[str], inputs: Sequence[Path]) -> None:
    if out.exists() and not out.is_dir():
        raise SeldflowError(f"{out}: is a file. Give --out a folder.")
    for raw in inputs:
        if out.resolve().is_relative_to(raw.resolve()):
            raise SeldflowError(f"{out}: lies within the input {raw}. Choose another --out.")
    if not os.path.lexists(out / CLASS_LIST):
        if any(out.glob("*_dev")):
            raise SeldflowError(
                f"{out}: holds a dataset that this command did not make. Choose another --out."
            )
    elif listed_classes(out) != [name.strip() for name in classes]:
        raise SeldflowError(
            f"{out / CLASS_LIST}: lists other classes than the subfolders of --events. Choose another --out."
        )


def check_array(out: Path, array: ArrayChoice | None) -> None:
    """A dataset has one array. Scenes that were made without naming one are STARSS's."""
    if (path := out / ARRAY_FILE).exists():
        made_for = array_from(read_yaml(path), path)
    elif any(out.glob("*_dev")):
        made_for = STARSS
    else:
        return
    if geometry_of(made_for) != geometry_of(array or STARSS):
        option = path if path.exists() else made_for
        raise SeldflowError(
            f"{out}: holds scenes for another array. Give --array {option}, or another --out."
        )


def check_scenes(records: Sequence[Path], split: str, seed: int) -> None:
    """Scenes are replaced only by those of the same seed."""
    for record in records:
        noted = _read_notes(record, {"seed", "events"})
        for medium, path in scene_files(record, split, FORMATS).items():
            _check_file(path, record, noted, medium)
        if noted and noted["seed"] != seed:
            raise SeldflowError(
                f"{record.parents[1]}: holds scenes of seed {noted['seed']}, which would be lost. For more "
                "scenes, keep that seed and raise --count, or choose another --out."
            )


def check_report(out: Path, split: str, names: Sequence[str]) -> None:
    folder = report_folder(out, split)
    noted = _read_notes(folder / INGREDIENTS, {"files"})
    if not noted and (folder / "kept.json").is_file():
        return  # a report with no list of hashes
    for name in names:
        _check_file(folder / name, folder / INGREDIENTS, noted, name)


def _read_notes(path: Path, keys: set[str]) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    try:
        noted = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _foreign(path) from error
    if not isinstance(noted, dict) or not keys <= set(noted):
        raise _foreign(path)
    return noted


def _check_file(path: Path, notes: Path, noted: dict[str, Any], name: str) -> None:
    if not os.path.lexists(path):
        return
    if not noted or path.is_symlink() or not path.is_file():
        raise _foreign(path)
    if "files" in noted:
        unchanged = noted["files"].get(name) == hash_file(path)
    else:
        unchanged = path.stat().st_mtime_ns <= notes.stat().st_mtime_ns  # a record is written last
    if not unchanged:
        raise SeldflowError(f"{path}: is not as this command wrote it. Move it, or choose another --out.")


def _foreign(path: Path) -> SeldflowError:
    return SeldflowError(
        f"{path}: exists, and is no finished scene of this command. Move it, or choose another --out."
    )
