"""Rule `weights`: download a network's weights, or check the copy that the user put there."""

from pathlib import Path

from seldflow.files.download import Published, obtain


def run(output: Path, *, url: str, checksum: str) -> None:
    obtain(Published(output.name, url, checksum), output.parent)
