"""Rule `results`: copy the current report, models and predictions to names that people can find."""

import shutil
from pathlib import Path

from seldflow.files.atomic import atomic


def run(output: Path, *, report: Path, copies: dict[str, Path]) -> None:
    with atomic(output.with_name("experiments")) as folder:
        folder.mkdir()
        for place, origin in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copytree(origin, folder / place) if origin.is_dir() else shutil.copyfile(
                origin, folder / place
            )
    for origin in sorted(report.iterdir(), key=lambda path: path.name == output.name):
        with atomic(output.with_name(origin.name)) as partial:
            shutil.copyfile(origin, partial)
