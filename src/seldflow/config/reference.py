"""For maintainers: `python -m seldflow.config.reference` writes docs/settings.md and the JSON schema."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from seldflow.config.project import Experiment, Project, Recipe
from seldflow.files.atomic import write_text
from seldflow.runtime.packaged import packaged

_INTRODUCTION = """# Settings

Every key of `config.yaml`. Any other key is an error. Paths are relative to the project folder. An
experiment may override `metrics` and the sections from `features` to `decoding`; sections merge key by key,
and lists are replaced. `[]` marks the entries of a list, and `*` a name of your choice.
`workflow/config.schema.json` says the same to editors.
"""


def _nested(annotation: Any, suffix: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield suffix, annotation
    for argument in get_args(annotation):
        yield from _nested(argument, suffix + {tuple: "[]", dict: ".*"}.get(get_origin(annotation), ""))


def _rows(fields: dict[str, FieldInfo], prefix: str = "") -> Iterator[str]:
    for name, field in fields.items():
        inner = list(_nested(field.annotation))
        if not inner or inner[0][0]:
            value = (
                None
                if field.is_required()
                else to_jsonable_python(field.get_default(call_default_factory=True))
            )
            default = json.dumps(value).replace('"', "")
            shown = (
                "required"
                if field.is_required()
                else ""
                if value is None or len(default) > 40
                else f"`{default}`"
            )
            literals = [
                a for a in (field.annotation, *get_args(field.annotation)) if get_origin(a) is Literal
            ]
            choices = ", ".join(f"`{choice}`" for literal in literals for choice in get_args(literal))
            meaning = f"{field.description} Values: {choices}." if choices else field.description
            yield f"| `{prefix}{name}` | {shown} | {meaning} |"
        for suffix, section in inner:
            yield from _rows(section.model_fields, f"{prefix}{name}{suffix}.")


def generated_files() -> dict[Path, str]:
    sections = {name: field for name, field in Recipe.model_fields.items() if name != "metrics"}
    tables = {"The project": _rows({n: f for n, f in Project.model_fields.items() if n not in sections})}
    own = {name: field for name, field in Experiment.model_fields.items() if name not in Recipe.model_fields}
    tables["An experiment"] = _rows(own, "experiments.*.")
    tables |= {f"`{name}`": _rows({name: field}) for name, field in sections.items()}
    header = "| Key | Default | Meaning |\n|---|---|---|\n"
    page = "".join(
        f"\n## {title}\n\n{header}" + "\n".join(dict.fromkeys(rows)) + "\n" for title, rows in tables.items()
    )
    schema = json.dumps(Project.model_json_schema(), indent=1) + "\n"
    return {
        packaged("docs/settings.md"): _INTRODUCTION + page,
        packaged("workflow/config.schema.json"): schema,
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        write_text(path, text)
