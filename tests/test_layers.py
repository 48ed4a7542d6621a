"""The table of packages in docs/architecture.md, held against the imports."""

import re
from pathlib import Path

from seldflow.files.modules import read_module

ROOT = Path(__file__).parents[1]


def test_a_package_imports_only_those_listed_before_it():
    table = (ROOT / "docs/architecture.md").read_text("utf-8").split("## Packages")[1].split("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    order = ["errors", *re.findall(r"`(\w+)`", " ".join(first_cells))]
    backward = []
    for path in (ROOT / "src/seldflow").rglob("[!_]*.py"):
        own = path.relative_to(ROOT / "src/seldflow").parts[0].removesuffix(".py")
        later = tuple(f"seldflow.{name}." for name in order[order.index(own) + 1 :])
        backward += [
            (path.name, name) for name in read_module(path)[1] if name.startswith((*later, "snakemake"))
        ]
    assert not backward
