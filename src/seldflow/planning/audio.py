"""Tasks for audio features: which audio each recording gives a kind, and which array made it."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from seldflow.config.arrays import STARSS, UNKNOWN, ArrayChoice, title_of
from seldflow.config.features import TRAITS, FeatureSettings, Traits, details_of
from seldflow.errors import SeldflowError
from seldflow.planning.encoding import encoded_audio, is_encoded
from seldflow.planning.graph import Graph, Step
from seldflow.planning.inputs.facts import Facts
from seldflow.planning.inputs.readings import audio_arguments, file_facts
from seldflow.recordings.arrays import ask_for_array
from seldflow.recordings.manifest import Recording


def traits_of(graph: Graph, kind: str) -> Traits:
    """A plug-in is loaded only when its code is new."""
    if kind in TRAITS:
        return TRAITS[kind]
    facts = Facts("feature-formats")
    audio_format = facts.get(f"{kind} {graph.code.plug_in(kind.partition(':')[0])}", _audio_format, kind)
    facts.save()
    return Traits(audio_format)


def _audio_format(kind: str) -> str:
    from seldflow.audio.kinds.choice import kind_class

    return kind_class(kind).audio_format


def can_give(recording: Recording[Any], audio_format: str) -> bool:
    return bool(getattr(recording, audio_format)) or (audio_format == "foa" and is_encoded(recording))


def plan_features(
    graph: Graph, experiment: str, features: FeatureSettings, recordings: Sequence[Recording[Any]]
) -> list[dict[str, Any]]:
    """For each recording, the `features` and any `details` of its CachedRecording."""
    audio_format, cost_s = traits_of(graph, features.kind)[:2]
    n_channels = None
    if audio_format == "mic":
        n_channels = _require_one_array(graph, experiment, recordings)

    @cache
    def step_for(array: ArrayChoice | None) -> tuple[Step, dict[str, str]]:
        details = details_of(audio_format, array, n_channels, features.options)
        arguments: dict[str, Any] = {"features": features}
        if "array" in details:
            arguments |= {"array": array, "encoded": audio_format == "foa"}
        return graph.step("audio_features", arguments), {"details": json.dumps(details)} if details else {}

    direct = [recording for recording in recordings if getattr(recording, audio_format)]
    read = iter(audio_arguments(graph, direct, audio_format))
    planned = []
    for recording in recordings:
        is_direct = bool(getattr(recording, audio_format))
        step, details = step_for(None if is_direct and audio_format == "foa" else recording.array)
        arguments = next(read) if is_direct else encoded_audio(graph, recording)
        planned.append({"features": step.task(recording.name, arguments, cost_s=cost_s), **details})
    return planned


def _require_one_array(graph: Graph, experiment: str, recordings: Sequence[Recording[Any]]) -> int | None:
    """Returns the number of channels, if only the files tell it."""
    first = recordings[0]
    for recording in recordings:
        if not recording.array:
            raise SeldflowError(ask_for_array(recording.mic.path))  # type: ignore[union-attr]
    for recording in recordings:
        if recording.array is not first.array and recording.array != first.array:
            both = (f"{r.name} is of the array {title_of(r.array or STARSS)}" for r in (first, recording))
            raise SeldflowError(
                f"Experiment {experiment}: {', and '.join(both)}. MIC features serve one array. Use foa-iv, "
                "which encodes each array whose dataset declares it, or give each array a project. "
                "The array of scenes is `synthesis.array`."
            )
    if first.array != UNKNOWN:
        return None
    facts = file_facts(graph, "channels", [recording.mic for recording in recordings])
    # A file that cannot be read has no count. The checks say why.
    names = {facts[r.mic.hash].get("channels"): r.name for r in recordings if r.mic and r.mic.hash in facts}
    names.pop(None, None)
    if len(names) > 1:
        counts = ", and ".join(f"{name} has {count} channels" for count, name in names.items())
        raise SeldflowError(f"Experiment {experiment}: {counts}. MIC features serve one array.")
    return next(iter(names), None)
