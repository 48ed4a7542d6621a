"""What a Python file does and imports, apart from how it is written."""

import ast
import re
from pathlib import Path
from typing import Any

from seldflow.errors import SeldflowError
from seldflow.files.hashing import hash_value

_BUILT_IN = re.compile(r"(seldflow(?:\.\w+)+)(?::\w+)?")


def _canonical(node: Any) -> Any:
    """A syntax tree without comments, docstrings, layout, or anything that differs between Pythons."""
    if isinstance(node, list):
        return [_canonical(item) for item in node if not _is_prose(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    parts = {name: _canonical(value) for name, value in ast.iter_fields(node) if name != "ctx"}
    if isinstance(node, ast.JoinedStr):
        parts["values"] = [part for part in parts["values"] if part != "''"]
    return [type(node).__name__, {name: part for name, part in parts.items() if part not in (None, [])}]


def _is_prose(node: Any) -> bool:
    if isinstance(node, ast.keyword):
        return node.arg == "description" and isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def read_module(path: Path) -> list[Any]:
    """A module's digest, and the names that it may import; relative ones keep their dots."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise SeldflowError(f"{path}, line {error.lineno}: {error.msg}.") from error
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            names.update([base, *(f"{base}{'.' if node.module else ''}{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Constant) and (named := _BUILT_IN.fullmatch(str(node.value))):
            names.add(named[1])  # a built-in plug-in, which is imported by this name
    return [hash_value(_canonical(tree)), sorted(names)]
