"""Rule `report`: the summary, the comparison with the papers, and the HTML page."""

from pathlib import Path
from typing import Any

from seldflow.files.atomic import atomic, write_text
from seldflow.files.hashing import Source
from seldflow.reporting.page import render
from seldflow.reporting.tables import Result, write_comparison, write_summary


def run(output: Path, *, rows: list[dict[str, Any]], template: Source, **context: Any) -> None:
    results = [Result(**row) for row in rows]
    with atomic(output) as folder:
        write_summary(folder / "summary.csv", results)
        write_comparison(folder, results)
        write_text(folder / "report.html", render(template.file, results, **context))
