from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from seldflow.config.events import CutSettings, FilterSettings
from seldflow.events.classes import class_ids
from seldflow.events.clips import Clip, read_event_file
from seldflow.events.file_names import EVENT_SUFFIXES
from seldflow.events.filtering import class_rules
from seldflow.events.ontology import Ontology
from seldflow.events.selection import SWEEP
from seldflow.events.tagging import load_tagger, tag_clips
from seldflow.files.listing import list_files

YAMNET = Path(__file__).parents[2] / ".envs" / "yamnet"
DRAWS = 20


@pytest.mark.integration
def test_yamnet_rejects_swapped_labels_and_keeps_true_ones(reference_data):
    if not YAMNET.is_dir():
        pytest.skip("run .ci/events.sh")
    files = list_files(reference_data / "events", EVENT_SUFFIXES)
    # YAMNet has no outputs for female and male speech.
    names = ["Speech" if "speech" in path.parent.name else path.parent.name for path in files]
    read = [
        read_event_file(path.name, name, path, "", CutSettings())
        for path, name in zip(files, names, strict=True)
    ]
    clips, classes = [clip for clip in read if isinstance(clip, Clip)], sorted(set(names))
    [weights] = YAMNET.rglob("*.onnx")
    tagger = load_tagger("events.yamnet:Yamnet", weights, YAMNET / "yamnet_class_map.csv", "float32")
    scores = tag_clips(tagger, (clip.samples for clip in clips))
    ontology = Ontology(reference_data / "audioset/ontology.json")
    rules = class_rules(class_ids(classes, {"Speech": ["/m/09x0r"]}), tagger.ids, ontology, FilterSettings())

    pairs = list(product(SWEEP, SWEEP))
    keeps = np.zeros((len(pairs), len(clips), len(classes)), bool)
    for column, name in enumerate(classes):
        evidence = [rules[name].weigh(row) for row in scores]
        for row, (thd1, thd2) in enumerate(pairs):
            rule = replace(rules[name], thd1=thd1, thd2=thd2)
            keeps[row, :, column] = [not rule.objection(seen) for seen in evidence]

    truth, everyone = np.array([classes.index(clip.class_name) for clip in clips]), np.arange(len(clips))
    defaults = pairs.index((FilterSettings().thd1, FilterSettings().thd2))
    results, chosen = [], []
    for rng in map(np.random.default_rng, range(DRAWS)):
        wrong = rng.permutation(len(clips)) < len(clips) // 5
        claimed = (truth + wrong * rng.integers(1, len(classes), len(clips))) % len(classes)
        kept, first_half = keeps[:, everyone, claimed], rng.permutation(len(clips)) % 2 == 0
        verdicts = np.zeros(len(clips), bool)
        for tuning in (first_half, ~first_half):
            best = (kept[:, tuning & ~wrong].mean(axis=1) - kept[:, tuning & wrong].mean(axis=1)).argmax()
            verdicts[~tuning] = kept[best, ~tuning]
            chosen.append(pairs[best])
        results.append([[1 - used[wrong].mean(), used[~wrong].mean()] for used in (verdicts, kept[defaults])])
    (rejected, retained), untuned = np.mean(results, axis=0)
    print(f"{len(clips)} of {len(files)} clips; wrong rejected {rejected:.1%}, right kept {retained:.1%}")
    print(f"worst draws {np.min(results, axis=0)[0]}; median thresholds {np.median(chosen, axis=0)}")
    print(f"rejected and kept at the defaults: {untuned}")
    print(
        "kept at the defaults:",
        {name: keeps[defaults, truth == n, n].mean().round(2).item() for n, name in enumerate(classes)},
    )
    assert rejected >= 0.9
    assert retained >= 0.6
