"""Rule `summary`: one experiment's scores, for all its seeds."""

from pathlib import Path
from typing import Any

from seldflow.reporting.tables import Result, write_summary
from seldflow.reporting.terminal import print_summary


def run(output: Path, *, rows: list[dict[str, Any]], after: list[Path]) -> None:
    """`after` is all else that the experiment publishes, so that this one target runs the whole of it."""
    write_summary(output, [Result(**row) for row in rows])
    print_summary(output, f"Its models and predictions are in {output.parent}.")
