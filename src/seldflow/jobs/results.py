"""Rule `results`: copy the current report, models and predictions to names that people can find."""

import json
import shutil
from pathlib import Path
from typing import Any

from seldflow.config.inference import DecodingSettings, Usage
from seldflow.files.atomic import atomic, write_json


def run(
    output: Path, *, report: Path, copies: dict[str, Path], usages: dict[str, Any], classes: list[str]
) -> None:
    with atomic(output.with_name("experiments")) as folder:
        folder.mkdir()
        for place, origin in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            if origin.is_dir():
                shutil.copytree(origin, folder / place)
            else:
                shutil.copyfile(origin, folder / place)
        for place, facts in usages.items():
            write_json(folder / place, _usage(classes, **facts).model_dump())
    for origin in sorted(report.iterdir(), key=lambda path: path.name == output.name):
        with atomic(output.with_name(origin.name)) as partial:
            shutil.copyfile(origin, partial)


def _usage(classes: list[str], decoding: DecodingSettings, decoded: Path | None, **facts: Any) -> Usage:
    used = json.loads((decoded / "thresholds.json").read_bytes()) if decoded else {}
    thresholds = tuple(used.get(name, decoding.untuned_threshold) for name in classes)
    return Usage(unify_deg=decoding.unify_deg, thresholds=thresholds, decoding=decoding, **facts)
