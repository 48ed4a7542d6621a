"""Classes for which a model learns detection alone."""

import sys
from collections.abc import Sequence

from seldflow.cache.index import CachedRecording
from seldflow.cache.labels import load_labels
from seldflow.errors import some
from seldflow.models.checkpoint import Checkpoint


def undirected_classes(
    training: Sequence[CachedRecording], classes: Sequence[str], parent: Checkpoint | None
) -> list[str]:
    """Those that have labels, but get no direction from any of them, nor from the model before."""
    labelled: set[int] = set()
    directed: set[int] = set()
    for recording in training:
        if len(directed) == len(classes):
            break
        assert recording["labels"]
        labels = load_labels(recording["labels"])
        labelled.update(labels.class_index.tolist())
        directed.update(labels.class_index[labels.has_direction()].tolist())
    names = {classes[index] for index in labelled - directed}
    if parent:
        lacking = {parent.classes[index] for index in parent.network.undirected}
        names -= set(parent.classes) - lacking
        names |= lacking - {classes[index] for index in directed}
    found = [name for name in classes if name in names]
    if found:
        print(
            f"No training label gives a direction for {some(found)}, so none is predicted.", file=sys.stderr
        )
    return found
