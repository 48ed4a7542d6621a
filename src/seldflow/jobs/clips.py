"""Rule `clips`: cut or read one shard of a source's files."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from seldflow.config.events import CutSettings
from seldflow.events.audioset import Catalogue
from seldflow.events.clips import Clip, LeftOut, read_event_file
from seldflow.events.fsd50k import read_ground_truth
from seldflow.events.ontology import Ontology
from seldflow.events.shards import write_shard
from seldflow.files.hashing import Source, path_of

_Ids = tuple[tuple[str, tuple[str, ...]], ...]


def run(
    output: Path,
    *,
    kind: str,
    cut: CutSettings,
    files: dict[str, Source],
    class_names: dict[str, str] | None = None,
    tables: list[Source] | None = None,
    ids: dict[str, list[str]] | None = None,
    ontology: Source | Path | None = None,
    reading: dict[str, str] | None = None,
) -> None:
    """Folders come with each file's class in `class_names`; the other kinds, with `tables` and `ids`.

    `reading` serves the key alone: see `planning.inputs.readings`.
    """
    frozen = tuple((name, tuple(tags)) for name, tags in (ids or {}).items())
    census: dict[str, Any] = {}
    if kind == "audioset":
        catalogue = _catalogue(tuple(tables or ()), frozen, cut)
        matched = catalogue.match(files)
        found = Counter(
            name for e in matched for name in sorted({s.class_name for s in catalogue.segments(e)})
        )
        census = {"listed": catalogue.listed, "found": found}
        items = catalogue.cut({excerpt: files[name].file for excerpt, name in matched.items()})
    elif kind == "fsd50k":
        assert ontology is not None
        truth = _ground_truth(tuple(tables or ()), frozen, ontology)
        stems = {PurePosixPath(name).stem: name for name in files}
        wanted = {name: truth[stem] for stem, name in stems.items() if stem in truth}
        listed = Counter(name for name, _ in truth.values())
        census = {"listed": listed, "found": Counter(name for name, _ in wanted.values())}
        items = _read_files(files, wanted, cut)
    else:
        items = _read_files(files, {name: (label, True) for name, label in (class_names or {}).items()}, cut)
    write_shard(output, items, silence_db=cut.silence_db, census=census)


def _read_files(
    files: dict[str, Source], wanted: dict[str, tuple[str, bool]], cut: CutSettings
) -> Iterator[Clip | LeftOut]:
    for name, (class_name, alone) in wanted.items():
        if alone:
            yield read_event_file(name, class_name, files[name].file, files[name].hash, cut)
        else:
            yield LeftOut(name, class_name, "overlapped")


@lru_cache(maxsize=1)
def _catalogue(tables: tuple[Source, ...], ids: _Ids, cut: CutSettings) -> Catalogue:
    return Catalogue([table.file for table in tables], dict(ids), cut)


@lru_cache(maxsize=1)
def _ground_truth(
    tables: tuple[Source, ...], ids: _Ids, ontology: Source | Path
) -> dict[str, tuple[str, bool]]:
    return read_ground_truth([table.file for table in tables], dict(ids), Ontology(path_of(ontology)))
