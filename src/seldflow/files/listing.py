"""Finding a user's files among the litter of archivers, file managers and spreadsheets."""

import os
from collections.abc import Collection
from pathlib import Path

AUDIO_SUFFIXES = frozenset({".wav", ".flac", ".rf64", ".w64", ".ogg", ".opus", ".mp3", ".aif", ".aiff"})
VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".mkv", ".avi", ".webm"})


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Every file below `folder` with one of the lower-case `suffixes`, sorted. Links are followed."""
    found: list[Path] = []
    for root, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not is_litter(name))
        parent = Path(root)
        wanted = (name for name in names if name[name.rfind(".") :].lower() in suffixes)
        found.extend(parent / name for name in sorted(wanted) if not is_litter(name))
    return found
