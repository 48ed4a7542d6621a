"""The project that a command runs in, so that it reads and scores as that project's workflow does."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from seldflow.cli.options import CONFIG
from seldflow.errors import SeldflowError, warn
from seldflow.recordings.manifest import MEDIA, Recording

if TYPE_CHECKING:  # Outside a project, `score` has no need of pydantic.
    from seldflow.config.datasets import DatasetSettings
    from seldflow.config.loading import Config
    from seldflow.config.project import Project, Recipe

T = TypeVar("T")
_PUBLISHED = re.compile(r"(.*)/results/experiments/([^/]+)/seed\d+(?:/.*)?")
_STATE = ".seldflow"
_ONLY_OURS = {"datasets", "classes", "experiments"}


@dataclass
class Context:
    """Without a `config` there is no project, and the defaults apply."""

    config: "Config | None" = None
    folder: Path = Path()
    """Where the config's paths start."""
    experiment: str | None = None
    """The one whose result the command was given."""

    @classmethod
    def find(cls, config: Path | None = None, result: Path | None = None) -> "Context":
        """That of `config`, else the project that made `result`, else the one around the current folder."""
        published = _PUBLISHED.fullmatch(os.path.normpath(result.absolute())) if result else None
        if config:
            from seldflow.config.loading import read_config

            found = cls(read_config(config))
        else:
            folders = [Path(published[1])] if published else []
            folders += [Path(), *(folder for folder in Path.cwd().parents if (folder / _STATE).is_dir())]
            found = next((cls(read, folder) for folder in folders if (read := _config_in(folder))), cls())
        is_its_own = published and Path(published[1]).resolve() == found.folder.resolve()
        if published and is_its_own and found.config and published[2] in found.config.experiments:
            found.experiment = published[2]
        return found

    @cached_property
    def project(self) -> "Project":
        from seldflow.config.project import Project

        return self.config.project if self.config else Project()

    @property
    def recipes(self) -> "list[Recipe]":
        """The settings of the experiment in question, else of each."""
        if not self.config:
            return [self.project]
        return [
            self.config.experiments[name] for name in self.config.listed if self.experiment in (name, None)
        ]

    def setting(self, read: "Callable[[Recipe], T]", option: str, among: "Sequence[Recipe]" = ()) -> T:
        """The value that the experiments share, or the top-level one if any of them keeps it."""
        values = list(dict.fromkeys(map(read, among or self.recipes)))
        if len(values) > 1 and read(self.project) not in values:
            raise SeldflowError(f"{self.folder / CONFIG}: its experiments differ in this. Give {option}.")
        return read(self.project) if len(values) > 1 else values[0]

    def classes(self, option: str | None, data: Path | None = None) -> Sequence[str]:
        """By `--classes`, else the project's, else those that the dataset around `data` lists."""
        from seldflow.config.classes import STARSS_CLASSES
        from seldflow.recordings.layout import listed_classes

        if option is None and self.config:
            return self.project.classes
        if option is None:
            folders = [data.absolute(), *data.absolute().parents[:3]] if data else []
            return next(filter(None, map(listed_classes, folders)), STARSS_CLASSES)
        if not option.isdecimal():
            return Context.find(Path(option)).project.classes
        if not 0 < int(option) <= 10_000:
            raise SeldflowError("--classes must be from 1 to 10,000.")
        return [str(number) for number in range(int(option))]

    @cached_property
    def recordings(self) -> list[Recording[Path]]:
        """Under the workflow's names. A faulty dataset is left to `seldflow check`."""
        from seldflow.recordings.discovery import with_unique_names

        recordings, origins = [], []
        for dataset in self._datasets:
            with suppress(SeldflowError, OSError):
                found = _read_dataset(self.folder / dataset.path, dataset)
                recordings += found
                origins += [dataset.label] * len(found)
        return with_unique_names(recordings, origins)

    def recording(self, path: Path, media: Sequence[str] = MEDIA) -> Recording[Path] | None:
        """The project's recording that has `path` as one of those files."""
        same_name = self._by_file_name.get(path.name, []) if path.exists() else []
        return next(
            (r for medium, r in same_name if medium in media and path.samefile(getattr(r, medium))), None
        )

    def dataset(self, path: Path) -> "DatasetSettings | None":
        """The project's dataset whose folder holds `path`."""
        place = path.resolve()
        return next(
            (d for d in self._datasets if place.is_relative_to((self.folder / d.path).resolve())), None
        )

    def dialect(self, labels: Path) -> str | None:
        owner = self.recording(labels, ["labels"]) or self.dataset(labels)
        return owner.dialect if owner else None

    def ambisonics(self, audio: Path, remembered: Iterable[str] = ()) -> str:
        """The convention of an FOA file or folder. `remembered` are those of a model's own project."""
        if owner := self.recording(audio, ["foa"]) or self.dataset(audio):
            return owner.ambisonics
        conventions = sorted({name.replace("auto", "acn-sn3d") for name in (*remembered, *self._conventions)})
        if conventions in ([], ["acn-sn3d"]) or declares_ambisonics(audio):
            return "auto"
        if len(conventions) > 1:
            raise SeldflowError(
                f"{audio}: may be {' or '.join(conventions)}, as the recordings of the project or the model "
                "are. Give --ambisonics."
            )
        return conventions[0]

    def check_format(self, audio: Path, audio_format: str) -> None:
        """Four channels look alike, but the project knows which are which."""
        if self.recording(audio, ["foa", "mic"]) and not self.recording(audio, [audio_format]):
            raise SeldflowError(
                f"{audio}: is not {audio_format.upper()} audio in this project. Give that file."
            )

    def offsets(self, video: Path, time_s: float | None, yaw_deg: float | None) -> tuple[float, float]:
        """As given, else as the project's table has them for this video."""
        known = self.recording(video, ["video"]) or Recording("", "", "")
        return (
            known.time_offset_s if time_s is None else time_s,
            known.yaw_offset_deg if yaw_deg is None else yaw_deg,
        )

    @property
    def _datasets(self) -> "Sequence[DatasetSettings]":
        return self.project.datasets if self.config else ()

    @cached_property
    def _conventions(self) -> set[str]:
        recorded = {r.ambisonics for r in self.recordings if r.foa and not r.synthetic}
        return recorded or {dataset.ambisonics for dataset in self._datasets}

    @cached_property
    def _by_file_name(self) -> dict[str, list[tuple[str, Recording[Path]]]]:
        index = defaultdict(list)
        for recording in self.recordings:
            for medium in MEDIA:
                if path := getattr(recording, medium):
                    index[path.name].append((medium, recording))
        return index


def declares_ambisonics(audio: Path) -> bool:
    from seldflow.recordings.audio_files import open_audio
    from seldflow.recordings.containers.conventions import MICROPHONES, allowed_conventions

    if not audio.is_file():
        return False
    with open_audio(audio) as file:
        return bool(file.declared) and allowed_conventions(file.declared) != [MICROPHONES]


def _config_in(folder: Path) -> "Config | None":
    if not (path := folder / CONFIG).is_file():
        return None
    from seldflow.config.loading import read_config
    from seldflow.config.yaml_files import read_yaml

    try:
        return read_config(path)
    except SeldflowError:
        if (folder / _STATE).is_dir() or _ONLY_OURS & set(read_yaml(path)):
            raise
    warn([f"{path}: is no seldflow config, so the defaults apply."])
    return None


def _read_dataset(path: Path, dataset: "DatasetSettings") -> list[Recording[Path]]:
    from seldflow.recordings.arrays import declared_fields
    from seldflow.recordings.discovery import scan_folder
    from seldflow.recordings.table import read_recordings_table

    if path.is_dir():
        found = [
            replace(r, ambisonics=dataset.ambisonics) for r in scan_folder(path, dataset.splits).recordings
        ]
    else:
        found = read_recordings_table(path, dataset.ambisonics, [])
    declared = declared_fields(path, dataset.array)
    return [replace(recording, dialect=dataset.dialect, **declared) for recording in found]
