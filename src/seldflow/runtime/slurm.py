"""What Slurm says about its partitions. Under another scheduler there are none."""

import re
import subprocess
from functools import cache
from typing import NamedTuple


class Nodes(NamedTuple):
    """One kind of node in one partition."""

    partition: str
    is_default: bool
    has_gpus: bool
    cores: int
    longest_minutes: int | None


@cache
def all_nodes() -> list[Nodes]:
    try:
        text = subprocess.run(
            ["sinfo", "-h", "-e", "-o", "%P|%G|%c|%l"], capture_output=True, text=True
        ).stdout
    except FileNotFoundError:
        return []
    rows = (line.split("|") for line in text.splitlines() if line.count("|") == 3)
    return [
        Nodes(name.rstrip("*"), name.endswith("*"), "gpu" in gres, int(cores.rstrip("+")), _minutes(limit))
        for name, gres, cores, limit in rows
    ]


def nodes_in(partitions: str | None) -> list[Nodes]:
    """Of the partitions in a list with commas, or of the default one."""
    names = (partitions or "").split(",")
    return [nodes for nodes in all_nodes() if (nodes.partition in names if partitions else nodes.is_default)]


def _minutes(limit: str) -> int | None:
    """From [[days-]hours:]minutes:seconds. Anything else, such as "infinite", is no limit."""
    if not (match := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", limit)):
        return None
    days, hours, minutes = map(int, match.groups("0"))
    return (days * 24 + hours) * 60 + minutes
