"""What all settings share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

Location = Annotated[Path, AfterValidator(Path.expanduser), Field(exclude=True)]
OptionalLocation = Annotated[Annotated[Path, AfterValidator(Path.expanduser)] | None, Field(exclude=True)]
"""Paths are left out of dumps: a file's content belongs in keys and caches, and its place never does."""

Ambisonics = Literal["auto", "acn-sn3d", "acn-n3d", "fuma"]
Precision = Literal["auto", "float32", "bfloat16", "float16"]


class Settings(BaseModel):
    """Immutable and hashable. An unknown key is an error. Field descriptions become the reference page."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_section(cls, value: Any) -> Any:
        # What YAML makes of a section whose lines are all commented out.
        return {} if value is None else value

    def __hash__(self) -> int:
        return hash(repr(self))


def below(root: Path, value: Any) -> Any:
    """Settings whose relative paths start from `root`."""
    if isinstance(value, Path):
        return root / value
    if isinstance(value, BaseModel):
        return value.model_copy(update={name: below(root, item) for name, item in value})
    if isinstance(value, dict):
        return {name: below(root, item) for name, item in value.items()}
    return tuple(below(root, item) for item in value) if isinstance(value, tuple) else value
