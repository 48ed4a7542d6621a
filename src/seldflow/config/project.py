"""The whole of `config.yaml`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from seldflow.config.base import Location, Settings
from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.datasets import DatasetSettings, DownloadSettings
from seldflow.config.events import EventSettings
from seldflow.config.features import FeatureSettings
from seldflow.config.inference import DecodingSettings, PredictionSettings
from seldflow.config.model import ModelSettings
from seldflow.config.synthesis import SynthesisSettings
from seldflow.config.training import DataSettings, TrainingSettings
from seldflow.config.video import VideoSettings


class Recipe(Settings):
    """What an experiment may override."""

    features: FeatureSettings = FeatureSettings()
    video: VideoSettings = VideoSettings()
    events: EventSettings = EventSettings()
    synthesis: SynthesisSettings = SynthesisSettings()
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    prediction: PredictionSettings = PredictionSettings()
    decoding: DecodingSettings = DecodingSettings()
    metrics: Literal[2023, 2024] = Field(2023, description="The edition of the DCASE metrics.")


class Experiment(Recipe):
    extends: str | None = Field(None, description="Start from that experiment's settings, but for `paper`.")
    teacher: str | None = Field(None, description="Learn from that experiment's model of the same seed.")
    adapt: str | None = Field(
        None, description="Adapt that experiment's model to each class, and merge them."
    )
    ensemble: tuple[str, ...] = Field(
        (), description="Train nothing, and average those experiments' outputs."
    )
    paper: dict[str, tuple[float, float, float, float, float | None]] = Field(
        {}, description="Published figures to print beside ours, as `Table I: [ER, F, LE, LR, SELD]`."
    )

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(name for name in (self.teacher, self.adapt, *self.ensemble) if name)


class ClusterSettings(Settings):
    gpu_partition: str | None = Field(
        None, description="The Slurm partition of the jobs that use a GPU. By default, any that has GPUs."
    )
    max_minutes: PositiveInt = Field(1440, description="The most time that any attempt at a job asks for.")


class Project(Recipe):
    datasets: tuple[DatasetSettings, ...] = Field((), description="The recordings.")
    downloads: tuple[DownloadSettings, ...] = Field((), description="Public data to fetch before all else.")
    classes: tuple[str, ...] = Field(
        STARSS_CLASSES, min_length=1, description="Class names in the order of their numbers; STARSS's 13."
    )
    experiments: dict[str, dict[str, Any] | None] = Field(
        {}, description="Named overrides of the sections above. Without any, there is one, `default`."
    )
    seeds: tuple[NonNegativeInt, ...] = Field(
        (0,), min_length=1, description="Each experiment runs with each."
    )
    compare: tuple[str, str] | None = Field(
        None, description="The two experiments that the report compares; by default the first and the last."
    )
    cache: Location = Field(Path("cache"), description="The cache folder, which projects may share.")
    weights: Location = Field(Path("weights"), description="Where published weights are, or are saved.")
    snapshot: str | None = Field(
        None, description="The project in a shared cache whose record stands for inputs that are absent."
    )
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N.")
    gpus: PositiveInt = Field(1, description="GPUs for each training job. On the CPU, processes.")
    cluster: ClusterSettings = ClusterSettings()
