"""The workflow's own files, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def packaged(relative: str) -> Path:
    """`relative` is a path from the checkout's root, such as "Snakefile"."""
    # An editable install also leaves a copy in site-packages, which goes stale. This finds the live one.
    inside = _PACKAGE / "packaged"
    return (inside if inside.is_dir() else _PACKAGE.parents[1]) / relative


def snakefile() -> str:
    """The workflow's path, for `include:` and `module` in your own Snakefile."""
    return str(packaged("Snakefile"))
