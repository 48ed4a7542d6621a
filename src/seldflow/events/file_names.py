"""Which files hold sound events, and how downloaders name AudioSet's clips."""

import re
from pathlib import PurePosixPath

from seldflow.files.listing import AUDIO_SUFFIXES

CONTAINER_SUFFIXES = frozenset({".m4a", ".aac", ".webm", ".mp4"})
"""What video sites serve, and libsndfile does not read."""
EVENT_SUFFIXES = AUDIO_SUFFIXES | CONTAINER_SUFFIXES

# A YouTube id has 11 characters, and may hold "_" and "-" or start with "Y".
_CLIP_NAME = re.compile(r"Y?([\w-]{11})(?:_(\d+(?:\.\d+)?)(?:[_-]\d+(?:\.\d+)?)?)?", re.ASCII)


def parse_clip_name(relative: str) -> tuple[str, float | None]:
    """The YouTube id (else the stem) and, if the name has one, the start in seconds or milliseconds."""
    stem = PurePosixPath(relative).stem
    if found := _CLIP_NAME.fullmatch(stem):
        return found[1], float(found[2]) if found[2] else None
    return stem, None
