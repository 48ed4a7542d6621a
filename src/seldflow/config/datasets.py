"""Settings of the recordings."""

from typing import Literal

from pydantic import Field

from seldflow.config.arrays import CHOICES, ArrayChoice
from seldflow.config.base import Ambisonics, Location, Settings


class DatasetSettings(Settings):
    path: Location = Field(description="A folder in the STARSS layout, or a table of recordings.")
    name: str | None = Field(
        None,
        description="What `data.datasets` and a shared cache call it. By default, the last part of the path.",
    )
    ambisonics: Ambisonics = Field(
        "auto",
        description="Of its FOA files. `auto` is what a file declares, else acn-sn3d.",
    )
    array: ArrayChoice | None = Field(
        None, description=f"What made its MIC files: {CHOICES}. The published datasets need none."
    )
    dialect: str | None = Field(None, description="The columns of its label files, where values cannot tell.")
    splits: dict[str, Literal["train", "validation", "test", "eval"]] = Field(
        {}, description="The split of folders or folds by name, as `{holdout: test, fold5: validation}`."
    )
    generator: str | None = Field(
        None, description="A `module:Class` whose `write(folder)` creates the dataset, as the demo's does."
    )

    @property
    def label(self) -> str:
        return self.name or self.path.absolute().stem


class DownloadSettings(Settings):
    dataset: Literal["starss22", "starss23", "synthetic", "tau-srir"] = Field(
        description="What to fetch from Zenodo."
    )
    path: Location = Field(description="The folder to unpack it into. One that exists is left alone.")
    skip: tuple[str, ...] = Field((), description="Leave out files whose names start like this, as `video`.")
    server: str = Field("https://zenodo.org", description="Zenodo, or a mirror with the same interface.")
