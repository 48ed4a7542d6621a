"""Settings of the training data and of training."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from seldflow.config.base import OptionalLocation, Precision, Settings


class DataSettings(Settings):
    datasets: tuple[str, ...] | None = Field(None, description="Train on these datasets only, by name.")
    synthetic: bool = Field(
        True, description="Train on synthetic recordings in the datasets (folds 1 and 2)."
    )
    scenes: bool = Field(True, description="Train on the scenes that `synthesis` makes.")


class LossSettings(Settings):
    sed_weight: NonNegativeFloat = Field(0.1, description="Beta 1 of Jiang's equation 1.")
    doa_weight: NonNegativeFloat = Field(1.0, description="Beta 2. The authors' code amounts to 0.3333.")
    distance_weight: NonNegativeFloat = Field(1.0, description="Of a squared metre against a squared axis.")
    student_weight: NonNegativeFloat = Field(1.0, description="Gamma 1 of Jiang's equation 4.")
    teacher_weight: NonNegativeFloat = Field(0.5, description="Gamma 2 of Jiang's equation 4.")


class TrainingSettings(Settings):
    steps: NonNegativeInt = Field(
        100_000, description="Optimiser steps. With 0, `start_from` is used as it is."
    )
    minutes: PositiveFloat | None = Field(
        None,
        description="Also stop after this long, with the schedule fitted to it. "
        "The result then depends on the machine.",
    )
    batch_size: PositiveInt = Field(32, description="Clips per step, over all GPUs together.")
    clip_s: float = Field(
        10.0, ge=0.2, le=120, description="The length of a clip, and of a prediction window."
    )
    random_crops: bool = Field(True, description="Start clips anywhere. Otherwise they are fixed slices.")
    learning_rate: PositiveFloat | None = Field(
        None, description="The peak: 0.001, or 0.0001 with a teacher."
    )
    schedule: Literal["tri-stage", "constant"] = Field(
        "tri-stage", description="Tri-stage warms up for 10% of the steps, holds for 60% and decays for 30%."
    )
    acs: bool = Field(True, description="Train on the array's channel swaps, with video swapped to match.")
    mixup_alpha: NonNegativeFloat = Field(
        0.0, description="Mix pairs of clips by Beta(alpha, alpha); 0 is off."
    )
    frequency_shift: int = Field(
        0, ge=0, le=32, description="Move each clip up or down by up to this many bins."
    )
    equalizer_db: NonNegativeFloat = Field(
        0.0, description="Colour each clip by a random curve within these dB."
    )
    time_masks: NonNegativeInt = Field(0, description="Masks per clip, each over up to 5% of its frames.")
    frequency_masks: NonNegativeInt = Field(0, description="Masks per clip, each over up to 20% of its bins.")
    weight_average: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="Keep a moving average of the weights with this decay, as 0.999; 0 is off.",
    )
    loss: LossSettings = LossSettings()
    validation: Literal["held-out", "none", "test"] = Field(
        "held-out",
        description="What chooses the checkpoint: the validation split or else held-out training rooms; "
        "nothing, so the last step counts; or the test split, which flatters the scores.",
    )
    validation_share: float = Field(0.15, gt=0, lt=1, description="About how much of the data to hold out.")
    validations: PositiveInt = Field(20, description="How often to validate, at even intervals.")
    precision: Precision = Field("auto", description="Auto uses mixed precision where the hardware has it.")
    start_from: OptionalLocation = Field(None, description="A seldflow or official baseline checkpoint.")
    scaler: OptionalLocation = Field(
        None, description="The `*_wts` file that goes with an official checkpoint."
    )
