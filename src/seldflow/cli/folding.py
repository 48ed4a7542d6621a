"""Which references `seldflow score` folds."""

from collections.abc import Collection

import numpy as np

from seldflow.cli.context import Context
from seldflow.config.arrays import geometry_of, parse_array
from seldflow.config.features import TRAITS
from seldflow.config.project import Recipe
from seldflow.recordings.exports import Entry, LabelPlace, label_place
from seldflow.scoring.ambiguity import spans_of


def reference_spans(
    context: Context, references: Collection[LabelPlace], option: str | None
) -> dict[LabelPlace, np.ndarray]:
    """Those of flat arrays and lines: by `--array`, else as the project has them."""
    if option:
        return spans_of(dict.fromkeys(references, geometry_of(parse_array(option))))
    recordings = {r.name: r for r in context.recordings if r.mic}
    spans = {}
    for name, span in spans_of({name: geometry_of(r.array) for name, r in recordings.items()}).items():
        recording = recordings[name]
        # A model that hears FOA files can tell all directions apart.
        if recording.labels and (not recording.foa or context.setting(hears_microphones, "--array")):
            spans[_resolved(label_place(recording.labels, recording.label_entry))] = span
    return {place: spans[_resolved(place)] for place in references if spans and _resolved(place) in spans}


def _resolved(place: LabelPlace) -> LabelPlace:
    return place._replace(path=place.path.resolve()) if isinstance(place, Entry) else place.resolve()


def hears_microphones(recipe: Recipe) -> bool:
    if (kind := recipe.features.kind) in TRAITS:
        return TRAITS[kind].audio_format == "mic"
    from seldflow.audio.kinds.choice import kind_class

    return kind_class(kind).audio_format == "mic"
