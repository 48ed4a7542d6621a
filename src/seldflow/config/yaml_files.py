"""Reading a YAML file of settings, within limits and with no key set twice."""

from pathlib import Path
from typing import Any

import yaml

from seldflow.errors import SeldflowError
from seldflow.files.tables import read_text

MAX_CONFIG_BYTES = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 200_000
_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_yaml(read_text(path, MAX_CONFIG_BYTES), path)


def parse_yaml(text: str, path: Path | str) -> dict[str, Any]:
    """`path` names the text's origin in errors."""
    try:
        _check_size(text, path)
        _check_keys(yaml.compose(text, _Loader), path)
        value = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        odd_space = "\t" in text or "\N{NO-BREAK SPACE}" in text
        hint = " Use plain spaces, not tabs or no-break spaces." if odd_space else ""
        raise SeldflowError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}.{hint}") from error
    if not isinstance(value, dict | None):
        raise SeldflowError(f"{path}: must be settings of the form `name: value`.")
    return value or {}


def _check_size(text: str, path: Path | str) -> None:
    """Works on parser events, so that neither deep nesting nor aliases of aliases are ever built."""
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            inside_itself = any(anchor == event.anchor for anchor, _ in open_nodes)
            count += MAX_VALUES if inside_itself else sizes.get(event.anchor or "", 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor or ""] = count - start
        count += 1
        if len(open_nodes) > MAX_DEPTH or count > MAX_VALUES:
            raise SeldflowError(f"{path}: exceeds the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values.")


def _check_keys(node: yaml.Node | None, path: Path | str) -> None:
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise SeldflowError(f"{path}, line {key.start_mark.line + 1}: `{key.value}` is set twice.")
            seen.add(str(key.value))
            _check_keys(value, path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item, path)
