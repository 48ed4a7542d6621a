"""Which files hold sound events, and how downloaders name AudioSet's clips."""

import re
from pathlib import PurePosixPath

from seldflow.files.listing import AUDIO_SUFFIXES, VIDEO_SUFFIXES

CONTAINER_SUFFIXES = VIDEO_SUFFIXES | {".m4a", ".aac"}
"""What video sites serve, and libsndfile does not read."""
EVENT_SUFFIXES = AUDIO_SUFFIXES | CONTAINER_SUFFIXES

# A YouTube id has 11 characters, and may hold "_" and "-" or start with "Y".
_VIDEO, _TIME = r"([\w-]{11})", r"\d+(?:\.\d+)?"
_BARE_NAME = re.compile(rf"Y?{_VIDEO}(?:_({_TIME})(?:[_-]{_TIME})?)?", re.ASCII)
_SPAN = rf"(?:[ _.-]+[\[(]?(?:start_?)?({_TIME})s?(?:[ ,_-]+(?:end_?|to_?)?{_TIME}s?)?[\])]?)?"
_REMARK = r"(?:[_.-](?:cut|trim|trimmed|clip|out|audio|wav|flac|mp3|m4a|mp4|webm|opus))*"
_DECORATED_NAMES = [
    re.compile(pattern + _SPAN + _REMARK, re.ASCII)
    for pattern in (
        rf"(?:Y|id_|yt_|ytid_|youtube_|audioset_)?{_VIDEO}",
        rf".*\[{_VIDEO}\]",  # yt-dlp: the title, and the id in brackets
        rf".*?-{_VIDEO}",  # youtube-dl
    )
]


def parse_clip_name(relative: str) -> tuple[str, float | None]:
    """The YouTube id (else the stem) and, if the name has one, the start in seconds or milliseconds."""
    stem = PurePosixPath(relative).stem
    for pattern in (_BARE_NAME, *_DECORATED_NAMES):
        if found := pattern.fullmatch(stem):
            return found[1], float(found[2]) if found[2] else None
    return stem, None


def is_bare_clip_name(relative: str) -> bool:
    """Whether the name holds nothing but the id and times."""
    return bool(_BARE_NAME.fullmatch(PurePosixPath(relative).stem))


def shard_key(relative: str) -> str:
    """Files of one video share a shard, where their names are bare."""
    return parse_clip_name(relative)[0] if is_bare_clip_name(relative) else PurePosixPath(relative).stem
