"""Rule `keypoints`: sample a video, detect people and estimate their poses, all in one decoding."""

from pathlib import Path
from typing import Any

from seldflow.config.keypoints import KeypointSettings
from seldflow.files.hashing import Source
from seldflow.video.keypoints import write_keypoints
from seldflow.video.networks import load_networks


def run(
    output: Path,
    *,
    settings: KeypointSettings,
    files: dict[str, dict[str, Any]],
    video: Source,
    time_offset_s: float,
    reading: str = "",
) -> None:
    """`files` holds what each network reads. The settings know where the user's own files are.

    `reading` serves the key alone: see `planning.inputs.readings`.
    """
    networks = load_networks(settings, files["detector"].get("published"), files["pose"].get("published"))
    write_keypoints(output, video, networks, settings, time_offset_s=time_offset_s)
