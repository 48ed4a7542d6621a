"""Rule `results`: publish the report, and tidy what no config publishes any more."""

from pathlib import Path

from seldflow.cache.claims import claimed
from seldflow.jobs import publish
from seldflow.reporting.published import REPORT_FILES, remove_unclaimed
from seldflow.reporting.terminal import print_summary


def run(output: Path, *, report: Path, after: list[Path]) -> None:
    """`after` is each experiment's summary."""
    publish.run(output, origins={name: report / name for name in REPORT_FILES})
    remove_unclaimed(output.parent, claimed(output.parent))
    print_summary(output, f"The report is {output.with_name('report.html')}.")
