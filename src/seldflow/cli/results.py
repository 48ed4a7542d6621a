"""`seldflow score` and `submit`."""

import json
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from seldflow.cli.context import Context
from seldflow.cli.options import Array, Classes, Dialect, OtherConfig
from seldflow.errors import SeldflowError, some
from seldflow.scoring.notes import caveats

if TYPE_CHECKING:
    from seldflow.recordings.exports import LabelPlace


def score(
    predictions: Annotated[Path, typer.Argument(help="A folder of CSVs, one for each recording.")],
    references: Annotated[Path, typer.Argument(help="The labels, such as metadata_dev.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    jackknife: Annotated[bool, typer.Option("--jackknife", help="Add 95% intervals.")] = False,
    subset: Annotated[
        bool, typer.Option("--subset", help="Score only the recordings that both sides have.")
    ] = False,
    metrics: Annotated[
        Literal["2022", "2023", "2024"] | None,
        typer.Option(help="The edition; 2022 equals 2023. Default: the project's, else 2023."),
    ] = None,
    dialect: Dialect = None,
    reference_dialect: Annotated[str | None, typer.Option(help="The same for the references.")] = None,
    classes: Classes = None,
    array: Array = None,
    config: OtherConfig = None,
) -> None:
    """Score predictions as the official DCASE scorer does.

    Example: seldflow score predictions STARSS23/metadata_dev --jackknife
    """
    from seldflow.recordings.exports import file_at
    from seldflow.scoring.folders import score_pairs
    from seldflow.scoring.pairing import pair_files

    context = Context.find(config, predictions)
    pairs = _project_pairs(context, predictions, references, subset) or pair_files(
        predictions, references, subset
    )
    spans = None
    if array or context.config:
        from seldflow.cli.folding import reference_spans

        spans = reference_spans(context, pairs.values(), array)
    result = score_pairs(
        pairs,
        context.classes(classes, references),
        edition=max(metrics or _edition(context, "--metrics"), "2023"),
        jackknife=jackknife,
        dialect=dialect or _own_dialect(context),
        reference_dialects={
            path: reference_dialect or context.dialect(file_at(path)) for path in pairs.values()
        },
        spans=spans,
    )
    print(json.dumps(result, indent=1) if as_json else _score_table(result))


def _edition(context: Context, option: str) -> str:
    return str(context.setting(lambda recipe: recipe.metrics, option)) if context.config else "2023"


def _own_dialect(context: Context) -> str | None:
    """The workflow's distances are distances even where all of them are 0."""
    return "baseline2024" if context.experiment and context.recipes[0].metrics == 2024 else None


def _project_pairs(
    context: Context, predictions: Path, references: Path, subset: bool
) -> "dict[Path, LabelPlace]":
    """Each prediction's labels, by the project's names and splits. Nothing if those do not apply."""
    from seldflow.recordings.exports import label_place
    from seldflow.scoring.pairing import csv_files, refuse_missing

    if not context.config or not predictions.is_dir():
        return {}
    from seldflow.cli.folding import hears_microphones  # which loads the settings' library

    files, place = csv_files(predictions), references.resolve()
    predicted = {path.stem: path for path in files}
    if len(predicted) < len(files) or not set(predicted) <= {r.name for r in context.recordings}:
        return {}
    labelled = [r for r in context.recordings if r.labels and r.labels.resolve().is_relative_to(place)]
    pairs = {
        predicted[r.name]: label_place(r.labels, r.label_entry)
        for r in labelled
        if r.labels and r.name in predicted
    }
    outside = [
        r for r in context.recordings if r.labels and r.name in predicted and predicted[r.name] not in pairs
    ]
    if outside and not subset:
        return {}
    # An experiment validates on some rooms only, and leaves out copies. Its scores say which recordings.
    scores = predictions.absolute().with_name(f"{predictions.absolute().name}_scores.json")
    if context.experiment and scores.is_file():
        due = list(json.loads(scores.read_bytes())["counts"])
        pairs = {path: labels for path, labels in pairs.items() if path.stem in due}
    else:
        from seldflow.planning.audio import can_give

        splits = {r.split for r in labelled if r.name in predicted}
        formats = {"mic" if hears_microphones(recipe) else "foa" for recipe in context.recipes}
        due = [r.name for r in labelled if r.split in splits and any(can_give(r, name) for name in formats)]
    if not subset:
        refuse_missing(predictions, [f"{name}.csv" for name in due if name not in predicted])
    return pairs


def _score_table(result: dict[str, Any]) -> str:
    names = ["F", "DOAE", "RDE", "SELD"] if result["metrics"] == "2024" else ["ER", "F", "LE", "LR", "SELD"]
    rows = [("macro", [result[name] for name in names])]
    if intervals := result.get("jackknife_95"):
        rows += [
            (f"  95% {end}", [intervals[name][n] for name in names]) for n, end in enumerate(("from", "to"))
        ]
    if absent := result["absent_classes"]:
        rows.append(("macro, present classes", [result["present_classes"][name] for name in names]))
    rows.append(("micro", [result["micro"][name] for name in names]))
    rows += [
        (title, [result["per_class"][name][n] for name in names]) for n, title in enumerate(result["classes"])
    ]
    width = max(len(title) for title, _ in rows)
    lines = [f"DCASE {result['metrics']} metrics on {result['recordings']} recording(s)"]
    lines.append(" " * width + "".join(f"{name:>10}" for name in names))
    for title, values in rows:
        lines.append(
            title.ljust(width) + "".join(("-" if v is None else f"{v:.4f}").rjust(10) for v in values)
        )
    if absent:
        lines.append(
            f"{len(absent)} class(es) have no scored reference, and the official macro mean counts them as "
            f"missed: {some(absent)}."
        )
    return "\n".join([*lines, *(f"Note: {note}." for note in caveats(result))])


def submit(
    predictions: Annotated[str, typer.Argument(help="An experiment of this project, or a folder of CSVs.")],
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("submission.zip"),
    year: Annotated[
        Literal["2022", "2023", "2024"] | None,
        typer.Option(help="Whose scorer must read it. Default: the project's `metrics`, else 2023."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the experiment. Default: the first.")] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="The folder with foa_eval or mic_eval, outside a project.")
    ] = None,
    dialect: Dialect = None,
    classes: Classes = None,
    config: OtherConfig = None,
) -> None:
    """Pack predictions for the evaluation set into a checked zip.

    Example: seldflow submit student-fusion --year 2023 --out submission.zip
    """
    from seldflow.files.ownership import Outputs
    from seldflow.recordings.discovery import find_recordings
    from seldflow.scoring.submission import write_submission

    if out.suffix.lower() != ".zip":
        raise SeldflowError(f"--out {out}: must end in .zip.")
    outputs, folder = Outputs([out]), Path(predictions)
    context = Context.find(config, folder)
    if dataset:
        found = [r for r in find_recordings(dataset) if r.split == "eval"]
        recordings = {r.name: r.foa or r.mic for r in found if r.foa or r.mic}
    else:
        if context.config and predictions in context.config.experiments:
            context.experiment = predictions
        recordings, folder = _planned(context, predictions, seed)
    if not recordings:
        raise SeldflowError(
            "There are no evaluation recordings: none in foa_eval, mic_eval or the split `eval`."
        )
    if not folder.is_dir():
        raise SeldflowError(f"{predictions}: is neither a folder nor an experiment of config.yaml.")
    scorer = int(year or _edition(context, "--year"))
    names, dialect = context.classes(classes, dataset), dialect or _own_dialect(context)
    with outputs.writing(out):
        silent = write_submission(out, folder, recordings, names, year=scorer, dialect=dialect)
    print(f"Wrote {out}: {len(recordings)} recordings, {silent} of them silent, for the {scorer} scorer.")


def _planned(context: Context, predictions: str, seed: int | None) -> tuple[dict[str, Path | None], Path]:
    """The project's evaluation recordings with any audio at hand, and the predictions' folder."""
    from seldflow.planning.project import Plan

    if not context.config:
        raise SeldflowError("config.yaml: not found. Work in a project folder, or give --dataset.")
    with chdir(context.folder):
        plan = Plan(context.config)
        audio = {r.name: r.foa or r.mic for _, r in plan.manifest if r.split == "eval"}
        recordings = {name: file.path and context.folder / file.path for name, file in audio.items() if file}
        if not recordings or predictions != context.experiment:
            return recordings, Path(predictions)
        system = plan.systems.get((predictions, context.project.seeds[0] if seed is None else seed))
        if not system or not (task := system.predictions.get("eval")) or task in plan.missing:
            raise SeldflowError(
                f"{predictions} has no current predictions for that seed. Run `seldflow run all`."
            )
    return recordings, context.folder / task.output
