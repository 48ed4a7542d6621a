"""The rules `publish_*`: copy keyed files to names that people and their own rules can use."""

import json
import shutil
from pathlib import Path
from typing import Any

from seldflow.files.atomic import atomic, write_json
from seldflow.files.seals import SNAKEMAKES_MARK


def run(
    output: Path,
    *,
    origins: dict[str, Path | list[Path]],
    usages: dict[str, dict[str, Any]] | None = None,
    tuned: Path | None = None,
) -> None:
    """Each key is a name beside `output`. `tuned` holds the thresholds that replace those in `usages`."""
    for name, usage in (usages or {}).items():
        if tuned:
            usage = usage | {
                "thresholds": list(json.loads((tuned / "thresholds.json").read_bytes()).values())
            }
        write_json(output.with_name(name), usage)
    for name, origin in origins.items():
        with atomic(output.with_name(name)) as partial:
            if isinstance(origin, list):
                partial.mkdir()
                for number, path in enumerate(origin):
                    shutil.copyfile(path, partial / f"{number:03}{path.suffix}")
            elif origin.is_dir():
                shutil.copytree(origin, partial, ignore=shutil.ignore_patterns(SNAKEMAKES_MARK))
            else:
                shutil.copyfile(origin, partial)
