"""Rule `prepare`: download a public dataset, or have a generator write one."""

from pathlib import Path

from seldflow.config.datasets import DatasetSettings, DownloadSettings
from seldflow.errors import SeldflowError
from seldflow.files.atomic import atomic
from seldflow.recordings.zenodo import fetch_dataset
from seldflow.runtime.plugins import load_class

_MARK = ".generated"


def run(
    output: Path, *, download: DownloadSettings | None = None, dataset: DatasetSettings | None = None
) -> None:
    if download:
        fetch_dataset(download, output)
        return
    assert dataset and dataset.generator
    if output.exists():
        written = (output / _MARK).read_text("utf-8").splitlines() if (output / _MARK).exists() else []
        if foreign := sorted(set(_contents(output)) - {_MARK, *written}):
            raise SeldflowError(
                f"{output}: holds {foreign[0]}, which {dataset.generator} did not write. "
                "Remove `generator` to use your own recordings, or give it a folder of its own."
            )
    with atomic(output) as folder:
        folder.mkdir()
        load_class(dataset.generator, {}, role="generator")().write(folder)
        (folder / _MARK).write_text("\n".join(_contents(folder)), "utf-8")


def _contents(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir())
