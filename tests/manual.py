"""The code blocks of the README and the manual."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    filename: str
    language: str
    text: str


def blocks(page):
    return [
        Block(*found)
        for found in re.findall(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    ]
