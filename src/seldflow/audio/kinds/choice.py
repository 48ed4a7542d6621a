"""From a kind's name to its object."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from seldflow.audio.kinds.base import FeatureKind
from seldflow.audio.kinds.gcc import Gcc
from seldflow.audio.kinds.intensity import Intensity
from seldflow.audio.kinds.salsa import SalsaLite
from seldflow.config.arrays import STARSS, ArrayChoice, array_from, geometry_of
from seldflow.errors import SeldflowError
from seldflow.runtime.plugins import load_class
from seldflow.spatial.channels import N_CHANNELS
from seldflow.spatial.swaps import Swap

BUILT_IN = {kind.name: kind for kind in (Intensity, Gcc, SalsaLite)}


def kind_class(name: str) -> type[FeatureKind]:
    found = BUILT_IN.get(name) or load_class(name, dict.fromkeys(BUILT_IN, ""), role="feature kind")
    if not issubclass(found, FeatureKind) or found.audio_format not in ("foa", "mic"):
        raise SeldflowError(
            f'The feature kind {name} must be a seldflow.FeatureKind, with the `audio_format` "foa" or "mic".'
        )
    return found


def kind_of(
    name: str | FeatureKind,
    array: ArrayChoice | dict[str, Any] | None = None,
    n_channels: int = N_CHANNELS,
    options: dict[str, Any] | None = None,
) -> FeatureKind:
    """Without an array, MIC features are STARSS's. `n_channels` counts only for an unknown array."""
    if isinstance(name, FeatureKind):
        return name
    choice = array_from(array, "array") if array else None
    if kind_class(name).audio_format == "foa":
        n_channels = N_CHANNELS
    elif geometry := geometry_of(choice := choice or STARSS):
        n_channels = len(geometry.microphones_m)
    return _build(name, choice, n_channels, json.dumps(options or {}, sort_keys=True))


def stored_kind(attributes: Mapping[str, Any]) -> FeatureKind:
    """From the attributes of a features file."""
    return kind_of(attributes["kind"], **json.loads(attributes.get("details", "{}")))


def shared_swaps(kinds: Iterable[FeatureKind]) -> list[Swap]:
    """FOA that was encoded from different arrays may have different swaps."""
    first, *others = dict.fromkeys(kinds)
    return [swap for swap in first.swaps if all(swap in other.swaps for other in others)]


@cache
def _build(name: str, array: ArrayChoice | None, n_channels: int, options: str) -> FeatureKind:
    try:
        kind = kind_class(name)(array, n_channels, **json.loads(options))
    except TypeError as error:
        raise SeldflowError(f"The feature kind {name} does not take features.options: {error}.") from error
    if not hasattr(kind, "shape"):
        raise SeldflowError(f"The feature kind {name} needs an attribute `shape`, its (channels, bins).")
    kind.name, kind.options = name, json.loads(options)
    return kind
