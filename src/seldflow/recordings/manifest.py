"""The manifest: one entry per recording, whatever dataset it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from seldflow.files.hashing import Source

if TYPE_CHECKING:  # `--help` loads this module, and has no need of pydantic.
    from seldflow.config.arrays import ArrayChoice

File = TypeVar("File")
MEDIA = ("foa", "mic", "video", "labels")
SPLITS = ("train", "validation", "test", "eval")


@dataclass(frozen=True)
class Recording(Generic[File]):
    """Files are Paths as found, Sources once hashed, and Parts where a stage synthesises them."""

    name: str
    split: str
    room: str
    foa: File | None = None
    mic: File | None = None
    video: File | None = None
    labels: File | None = None
    synthetic: bool = False
    ambisonics: str = "auto"
    dialect: str | None = None
    time_offset_s: float = 0.0
    """The video's time at the audio's first sample."""
    yaw_offset_deg: float = 0.0
    """The microphone azimuth at which the centre of the picture lies."""
    label_entry: str | None = None
    """Where `labels` holds many recordings, the address under which it has this one."""
    strict_labels: bool = False
    """A lenient reader would take its header, class names or numbers for something else."""
    samples: Sequence[str] | None = None
    """The hashes of all files with its samples: none if it is silent. None stands for its own."""
    also_in: Sequence[str] = ()
    """The datasets whose copies of it were left out."""
    array: "ArrayChoice | None" = None
    """What made its MIC audio. None where nothing tells."""
    array_implied: bool = False
    """Only the published layout tells its array. Such MIC audio is not encoded in place of missing FOA."""


Manifest = list[tuple[str, Recording[Source]]]
"""Each recording with the name of its dataset."""
