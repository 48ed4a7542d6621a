"""Rule `scenes`: one scene's audio and labels, and last its record."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.config.synthesis import SceneRecipe
from seldflow.files.atomic import write_json
from seldflow.files.hashing import hash_file
from seldflow.recordings.audio_files import write_audio
from seldflow.recordings.label_files import write_labels
from seldflow.synthesis.composition import compose
from seldflow.synthesis.naming import DIALECT, SPLITS, scene_files
from seldflow.synthesis.pool import ClipPool
from seldflow.synthesis.rendering import label, render
from seldflow.synthesis.rooms import open_room


def run(
    output: Path,
    *,
    selection: Path,
    shards: list[Path],
    rooms: list[dict[str, Any]],
    classes: list[str],
    recipe: SceneRecipe,
    held_out_share: float,
    split: str,
    seed: int,
    index: int,
    excluded: Sequence[str] = (),
) -> None:
    pool = _pool(selection.absolute(), tuple(shards), held_out_share, split, tuple(excluded))
    chosen = rooms[index % len(rooms)]
    files = scene_files(output, split, chosen["formats"])
    with open_room(chosen["file"]) as room:
        scene = compose(
            pool, room, recipe, classes, np.random.default_rng([seed, SPLITS.index(split), index])
        )
        for name in chosen["formats"]:
            audio = render(
                scene.events,
                room,
                name,
                scene.samples,
                snr_db=scene.snr_db,
                ambience_start=scene.ambience_start,
            )
            write_audio(files[name], audio)
        write_labels(files["labels"], label(scene.events, room, scene.samples), DIALECT)
    about = {"seed": seed, "split": split, "index": index, "room": chosen["name"], "snr_db": scene.snr_db}
    about["files"] = {medium: hash_file(path) for medium, path in files.items()}
    write_json(output, {**about, "events": sorted(scene.notes, key=lambda note: note["onset_s"])})


@lru_cache(maxsize=2)
def _pool(
    selection: Path, shards: tuple[Path, ...], held_out_share: float, split: str, excluded: tuple[str, ...]
) -> ClipPool:
    return ClipPool(selection, shards, held_out_share=held_out_share, split=split, excluded=excluded)
