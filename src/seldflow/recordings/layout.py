"""The STARSS folder layout."""

from collections.abc import Sequence
from pathlib import Path

from seldflow.files.atomic import write_text
from seldflow.files.tables import read_text

CLASS_LIST = "classes.txt"

FOLDERS = {"foa": "foa", "mic": "mic", "video": "video", "labels": "metadata"}
_SUFFIXES = {"foa": ".wav", "mic": ".wav", "video": ".mp4", "labels": ".csv"}
_SUBSETS = {"train": "dev-train", "validation": "dev-validation", "test": "dev-test"}


def layout_path(root: Path, medium: str, split: str, stem: str, *, site: str = "synthetic") -> Path:
    """Where a recording's "foa", "mic", "video" or "labels" goes, as in `foa_dev/dev-train-<site>/`."""
    folder = (
        f"{FOLDERS[medium]}_eval" if split == "eval" else f"{FOLDERS[medium]}_dev/{_SUBSETS[split]}-{site}"
    )
    return root / folder / f"{stem}{_SUFFIXES[medium]}"


def listed_classes(root: Path) -> list[str]:
    """The class names that a synthesised dataset carries, in the order of their numbers. Others have none."""
    lines = read_text(root / CLASS_LIST).splitlines() if (root / CLASS_LIST).is_file() else []
    return [line.strip() for line in lines if line.strip()]


def write_class_list(root: Path, classes: Sequence[str]) -> None:
    write_text(root / CLASS_LIST, "".join(f"{name}\n" for name in classes))
