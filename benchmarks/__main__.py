"""`python -m benchmarks [NAME...]` prints the table of docs/performance.md, or the named parts of it."""

import sys
from importlib import import_module

from benchmarks.harness import print_table

PARTS = ("audio", "encoding", "scoring", "training", "synthesis", "video", "workflow")

if __name__ == "__main__":
    names = sys.argv[1:] or PARTS
    print_table(row for name in names for row in import_module(f"benchmarks.{name}").measure())
