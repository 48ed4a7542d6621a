"""What a plug-in depends on besides its code: the files that its options name."""

import os
import pickle
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from seldflow.files.hashing import Source
from seldflow.planning.inputs.inventory import Inventory


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def files_named_by(options: Any, inventory: Inventory, outputs: Sequence[Path]) -> dict[str, Any]:
    """The content of each file and folder that a text among `options` names, or named when the cache was
    filled. A folder that holds the workflow's `outputs` changes with every run, and is no input."""
    found: dict[str, Source | dict[str, Source]] = {}
    for text in filter(None, _texts(options)):
        # Unlike Path's methods, these take any text.
        path = Path(os.path.expanduser(text))  # noqa: PTH111
        if os.path.isdir(path):  # noqa: PTH112
            if not any(output.resolve().is_relative_to(path.resolve()) for output in outputs):
                found[text] = inventory.folder("options/folder", path)
        elif os.path.isfile(path) or inventory.recorded("options/file", path):  # noqa: PTH113
            found[text] = inventory.file("options/file", path)
        elif inventory.recorded("options/folder", path):
            found[text] = inventory.folder("options/folder", path)
    return found


class _PlainData(pickle.Unpickler):
    """Reads a checkpoint's plain data without PyTorch. It imports and calls nothing that the file names."""

    def find_class(self, module: str, name: str) -> Any:
        return _Ignored

    def persistent_load(self, identity: Any) -> None:
        return None


class _Ignored(dict[Any, Any]):
    def __init__(self, *arguments: Any) -> None:
        pass


def plug_in_of(checkpoint: Path) -> dict[str, Any] | None:
    """The `name` and `options` of a checkpoint's network, if that is a plug-in."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            model = _PlainData(archive.open(name)).load()["model"]
        return {key: model[key] for key in ("name", "options")} if ":" in model["name"] else None
    except Exception:
        return None  # an official checkpoint, or a file that training will refuse with the cause
