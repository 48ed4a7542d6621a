"""JSON files that seldflow keeps for itself, and in which damage shows."""

import json
from pathlib import Path
from typing import Any

import xxhash

from seldflow.errors import DamagedFile
from seldflow.files.atomic import write_text

_CHECKSUM = b'{"xxh3": "'
_CONTENT_START = len(_CHECKSUM) + 16


def write_record(path: Path, value: dict[str, Any]) -> None:
    """The first entry is the checksum of the text after it. A file that is already so is left alone."""
    rest = '"' + (", " if value else "") + json.dumps(value)[1:]
    text = f"{_CHECKSUM.decode()}{xxhash.xxh3_64_hexdigest(rest.encode())}{rest}"
    if not (path.exists() and path.read_bytes() == text.encode()):
        write_text(path, text)


def read_record(path: Path) -> dict[str, Any]:
    """Records of format 1 have no checksum."""
    content = path.read_bytes()
    stated, rest = content[len(_CHECKSUM) : _CONTENT_START], content[_CONTENT_START:]
    if content.startswith(_CHECKSUM) and stated != xxhash.xxh3_64_hexdigest(rest).encode():
        raise DamagedFile(path)
    value = read_json(path, content)
    if not isinstance(value, dict):
        raise DamagedFile(path)
    value.pop("xxh3", None)
    return value


def read_json(path: Path, content: bytes | None = None) -> Any:
    try:
        return json.loads(path.read_bytes() if content is None else content)
    except ValueError as error:
        raise DamagedFile(path) from error
