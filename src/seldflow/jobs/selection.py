"""Rule `selection`: which clips scenes may use, and a report of why."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from seldflow.cache import store
from seldflow.config.events import FilterSettings
from seldflow.events.clips import CLIP_RATE
from seldflow.events.filtering import ClassRule, class_rules
from seldflow.events.ontology import Ontology
from seldflow.events.selection import Verdict, write_report
from seldflow.events.shards import read_index
from seldflow.files.atomic import atomic, write_text
from seldflow.files.hashing import Source, path_of


def run(
    output: Path,
    *,
    classes: list[str],
    shards: list[dict[str, Any]],
    ids: dict[str, list[str]] | None = None,
    thresholds: FilterSettings | None = None,
    ontology: Source | Path | None = None,
) -> None:
    """Each of `shards` has its `source`'s name, its `clips`, and its `tags` or None."""
    rules: dict[str, ClassRule] = {}
    verdicts, kept = [], []
    listed: dict[str, dict[str, int]] = {}
    missing: Counter[str] = Counter()
    for number, shard in enumerate(shards):
        source, index = shard["source"], read_index(shard["clips"])
        listed[source] = index["census"].get("listed", {})
        missing.subtract(index["census"].get("found", {}))
        verdicts += [Verdict(source, **entry) for entry in index["left_out"]]
        tags = store.read(shard["tags"]) if shard["tags"] else None
        if tags and not rules:
            assert ids and thresholds and ontology
            rules = class_rules(
                ids, tags["ids"].astype(str).tolist(), Ontology(path_of(ontology)), thresholds
            )
        for row, clip in enumerate(index["clips"]):
            name = clip["class_name"]
            evidence = rules[name].weigh(tags["scores"][row]) if tags else None
            reason = rules[name].objection(evidence) if evidence else ""
            verdicts.append(
                Verdict(source, clip["name"], name, reason, "", clip["samples"] / CLIP_RATE, evidence)
            )
            if not reason:
                place = {key: clip[key] for key in ("name", "class_name", "origins", "start", "frames")}
                kept.append({"source": source, "shard": number, **place})
    for counts in listed.values():
        missing.update(counts)
    with atomic(output) as folder:
        write_report(folder, verdicts, missing, classes, rules)
        write_text(folder / "kept.json", json.dumps(kept))
