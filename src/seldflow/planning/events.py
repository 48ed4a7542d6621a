"""Tasks from event sources to selected clips."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from zlib import crc32

from seldflow.config.events import EventSettings, EventSource
from seldflow.errors import SeldflowError
from seldflow.events.classes import class_ids, match_class, resolve_classes
from seldflow.events.file_names import EVENT_SUFFIXES, shard_key
from seldflow.files.download import Published
from seldflow.files.hashing import Source
from seldflow.planning.graph import Graph, Task
from seldflow.planning.inputs.event_audit import audit_shards, warn_of_unused
from seldflow.planning.weights import plan_weights

CNN14_WEIGHTS = Published(
    "Cnn14_mAP=0.431.pth",
    "https://zenodo.org/records/3987831/files/Cnn14_mAP%3D0.431.pth?download=1",
    "md5:541141fa2ee191a88f24a3219fff024e",
)
CNN14_LABELS = Published(
    "class_labels_indices.csv",
    "https://raw.githubusercontent.com/qiuqiangkong/audioset_tagging_cnn/master/metadata/"
    "class_labels_indices.csv",
    "md5:68c0b5c199d6cc789852b144cc3ab500",
)
ONTOLOGY = Published(
    "ontology.json",
    "https://raw.githubusercontent.com/audioset/ontology/d417d32bf59c711abb5910fd2f76a0eb44697991/ontology.json",
    "md5:4880cd66e698acc00c5ee0757e23b993",
)
FILES_PER_SHARD = 256


class EventPlan(NamedTuple):
    selection: Task
    shards: list[Task]
    """In the order that the selection numbers them."""


def plan_events(
    graph: Graph,
    events: EventSettings,
    classes: Sequence[str],
    *,
    sources: Sequence[str],
    interference: Sequence[str],
    root: Path,
) -> EventPlan:
    """Clips go under `root`, as their audio may not be passed on; scores and the report go to the cache."""
    ids = class_ids(classes, events.class_ids)
    shards: list[dict[str, Any]] = []
    for name in sorted({*sources, *interference}):
        labelled = name not in interference
        for clips in _plan_clips(graph, events, name, ids if labelled else None, root):
            tags = _plan_tags(graph, events, clips) if labelled and events.sources[name].filtered else None
            shards.append({"source": name, "clips": clips, "tags": tags})
    arguments: dict[str, Any] = {"classes": list(classes), "shards": shards}
    if any(shard["tags"] for shard in shards):
        special = events.filter.classes
        by_class = dict(
            zip(resolve_classes(special, classes, "events.filter.classes"), special.values(), strict=True)
        )
        thresholds = events.filter.model_copy(update={"classes": by_class})
        arguments |= {"ids": ids, "thresholds": thresholds, "ontology": _ontology(graph, events)}
    selection = graph.step("selection", suffix="").task(
        "+".join(sources), arguments, cost_s=0.02 * len(shards)
    )
    return EventPlan(selection, [shard["clips"] for shard in shards])


def split_into_shards(names: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    """Whether a shard ends after a name depends on that name alone, so a new file changes one shard."""
    shards: list[list[str]] = [[]]
    for value, group in groupby(sorted((key(name), name) for name in names), key=lambda pair: pair[0]):
        shards[-1] += [name for _, name in group]
        if crc32(value.encode(errors="replace")) % FILES_PER_SHARD == 0:
            shards.append([])
    return [shard for shard in shards if shard]


def _plan_clips(
    graph: Graph, events: EventSettings, name: str, ids: dict[str, list[str]] | None, root: Path
) -> list[Task]:
    source = events.sources[name]
    files = graph.inventory.folder(f"events/{name}/audio", source.path, EVENT_SUFFIXES)
    if not files:
        raise SeldflowError(f"{source.path}: holds no audio ({', '.join(sorted(EVENT_SUFFIXES))}).")
    shared: dict[str, Any] = {"kind": source.kind, "cut": events.cut}
    class_names = None
    if source.kind == "folders":
        class_names = (
            dict.fromkeys(files, "")
            if ids is None
            else _folder_classes(graph, name, source, files, list(ids))
        )
        shards = split_into_shards(class_names, str)
    elif source.kind == "audioset":
        tables = [
            graph.inventory.file(f"events/{name}/table{n}", path) for n, path in enumerate(source.tables)
        ]
        shared |= {"tables": tables, "ids": ids}
        shards = split_into_shards(files, shard_key)
    else:
        shared |= {
            "tables": _fsd50k_tables(graph, name, source),
            "ids": ids,
            "ontology": _ontology(graph, events),
        }
        shards = split_into_shards(files, lambda relative: PurePosixPath(relative).stem)
    step = graph.step("clips", shared, root=root, on_demand=True)
    contents = [{relative: files[relative] for relative in shard} for shard in shards]
    audits = audit_shards(graph, source.path, shared, contents)
    unmatched = [relative for audit in audits for relative in audit.get("unmatched", ())]
    if class_names:
        unmatched = [relative for relative in files if "/" not in relative and relative not in class_names]
    warn_of_unused(graph, source.path, source.kind, unmatched)
    tasks = []
    for shard, content, audit in zip(shards, contents, audits, strict=True):
        own: dict[str, Any] = {"files": content}
        if "reading" in audit:
            own["reading"] = audit["reading"]
        if class_names:
            own["class_names"] = {relative: class_names[relative] for relative in shard}
        tasks.append(step.task(f"{name}/{shard[0]}", own, cost_s=0.01 * len(shard)))
    return tasks


def _folder_classes(
    graph: Graph, name: str, source: EventSource, files: Iterable[str], classes: list[str]
) -> dict[str, str]:
    folders = {relative: relative.partition("/")[0] for relative in files if "/" in relative}
    meaning = {folder: match_class(folder, classes) for folder in set(folders.values())}
    setting = f"events.sources.{name}.folders"
    if absent := sorted(set(source.folders) - set(meaning)):
        raise SeldflowError(f"`{setting}`: {source.path} has no subfolder {absent[0]!r} with audio.")
    meaning |= zip(source.folders, resolve_classes(source.folders.values(), classes, setting), strict=True)
    if not any(meaning.values()):
        raise SeldflowError(
            f"{source.path}: no subfolder is named after a class ({'; '.join(classes)}). "
            f"Rename them, or set `{setting}`."
        )
    if unused := sorted(folder for folder, found in meaning.items() if found is None):
        graph.inventory.warnings.append(
            f"{source.path}: not used, as no class has their name: {', '.join(unused)}."
        )
    return {relative: found for relative, folder in folders.items() if (found := meaning[folder])}


def _fsd50k_tables(graph: Graph, name: str, source: EventSource) -> list[Source]:
    folder = source.path / "FSD50K.ground_truth"
    found = graph.inventory.folder(f"events/{name}/tables", folder, {".csv"})
    if not (tables := [found[table] for table in ("dev.csv", "eval.csv") if table in found]):
        raise SeldflowError(f"{folder}: holds neither dev.csv nor eval.csv. Unpack FSD50K.ground_truth.zip.")
    return tables


def _given_or_published(
    graph: Graph, name: str, path: Path | None, default: Published | None
) -> Source | Task | None:
    if path:
        return graph.inventory.file(f"events/{name}", path)
    return plan_weights(graph, default) if default else None


def _ontology(graph: Graph, events: EventSettings) -> Source | Task | None:
    return _given_or_published(graph, "ontology", events.ontology, ONTOLOGY)


def _plan_tags(graph: Graph, events: EventSettings, clips: Task) -> Task:
    tagger = events.tagger
    panns = tagger.name == "cnn14"
    shared = {
        "tagger": tagger,
        "weights": _given_or_published(
            graph, "tagger-weights", tagger.weights, CNN14_WEIGHTS if panns else None
        ),
        "labels": _given_or_published(graph, "tagger-labels", tagger.labels, CNN14_LABELS if panns else None),
    }
    return graph.step("tags", shared).task(
        clips.name, {"clips": clips}, cost_s=clips.cost_s * (20 if panns else 1)
    )
