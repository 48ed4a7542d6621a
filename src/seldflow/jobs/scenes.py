"""Rule `scenes`: one scene's audio and labels, and last its record."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from seldflow.config.synthesis import SceneRecipe
from seldflow.files.atomic import write_json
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
) -> None:
    pool = _pool(selection.absolute(), tuple(shards), held_out_share, split)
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
    write_json(output, {**about, "events": sorted(scene.notes, key=lambda note: note["onset_s"])})


@lru_cache(maxsize=2)
def _pool(selection: Path, shards: tuple[Path, ...], held_out_share: float, split: str) -> ClipPool:
    return ClipPool(selection, shards, held_out_share=held_out_share, split=split)
