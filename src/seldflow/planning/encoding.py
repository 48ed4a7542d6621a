"""Tasks that give FOA features to a recording that has only MIC audio."""

from typing import Any

from seldflow.config.arrays import geometry_of
from seldflow.planning.graph import Graph
from seldflow.recordings.manifest import Recording

_COST_S_PER_MICROPHONE = 0.02


def is_encoded(recording: Recording[Any]) -> bool:
    """Whether its FOA has to come from its MIC audio, and can."""
    is_own = bool(recording.mic) and not recording.array_implied
    return not recording.foa and is_own and geometry_of(recording.array) is not None


def encoded_audio(graph: Graph, recording: Recording[Any]) -> dict[str, Any]:
    """The arguments of `audio_features` for a recording that `is_encoded`.

    The stage runs only for features that are missing, so a cache may be shared without its files.
    """
    geometry = geometry_of(recording.array)
    assert geometry is not None
    step = graph.step("encode", {"array": geometry}, suffix=".wav", on_demand=True)
    cost_s = _COST_S_PER_MICROPHONE * len(geometry.microphones_m)
    return {
        "audio": step.task(recording.name, {"audio": recording.mic}, cost_s=cost_s),
        "ambisonics": "acn-sn3d",
    }
