"""Rule `tags`: the tagger's scores for one shard of clips."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from seldflow.cache import store
from seldflow.config.events import TaggerSettings
from seldflow.events.shards import read_clips
from seldflow.events.tagging import Tagger, load_tagger, tag_clips
from seldflow.files.hashing import Source, path_of

_File = Source | Path | None


def run(output: Path, *, tagger: TaggerSettings, weights: _File, labels: _File, clips: Path) -> None:
    network = _load(tagger, weights, labels)
    scores = tag_clips(network, read_clips(clips))
    with store.create(output, "tags", tagger=tagger.name, **getattr(network, "runs_on", {})) as file:
        store.add(file, "scores", scores, "clip,tag")
        store.add(file, "ids", np.array(network.ids, dtype="S"), "tag")


@lru_cache(maxsize=1)
def _load(tagger: TaggerSettings, weights: _File, labels: _File) -> Tagger:
    paths = [None if file is None else path_of(file) for file in (weights, labels)]
    return load_tagger(tagger.name, paths[0], paths[1], tagger.precision)
