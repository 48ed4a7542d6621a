"""`seldflow predict`, `score` and `submit`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from seldflow.cli.options import CONFIG, Ambisonics, Classes, Dialect, class_names, output_paths
from seldflow.errors import SeldflowError


def predict(
    model: Annotated[
        Path,
        typer.Argument(help="A checkpoint, ours or an official baseline's, or a folder of adapted ones."),
    ],
    audio: Annotated[list[Path], typer.Argument(help="Recordings of any length, in the model's format.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.csv.")] = Path("predictions"),
    video: Annotated[
        list[Path] | None, typer.Option(help="One for each recording, in the same order.")
    ] = None,
    fusion: Annotated[bool, typer.Option("--fusion", help="Move directions to nearby keypoints.")] = False,
    threshold: Annotated[
        str | None, typer.Option(help="A number, or a thresholds.json. Default: the experiment's, else 0.5.")
    ] = None,
    average_swaps: Annotated[
        bool | None, typer.Option(help="Average over the 8 variants. Default: as the experiment does.")
    ] = None,
    time_offset: Annotated[float, typer.Option(help="The video's time at the audio's start, in s.")] = 0.0,
    yaw_offset: Annotated[float, typer.Option(help="The azimuth of the picture's centre, in degrees.")] = 0.0,
    ambisonics: Ambisonics = "auto",
    scaler: Annotated[Path | None, typer.Option(help="The `*_wts` file of an official checkpoint.")] = None,
    classes: Classes = None,
    config: Annotated[
        Path | None,
        typer.Option(help="For the video and fusion settings, and prediction where no usage.json is."),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Write a DCASE CSV for each recording: frame, class, 0, x, y, z, and the distance in metres or 0.

    Example: seldflow predict results/experiments/teacher/seed0/model.pt take1.wav --out predictions
    """
    import os

    from seldflow.config.loading import load_config
    from seldflow.config.project import Project
    from seldflow.inference.files import Predictor
    from seldflow.recordings.label_files import write_labels
    from seldflow.runtime.progress import track

    outputs, project = output_paths(audio, out, ".csv"), load_config(config) if config else Project()
    for path in filter(Path.exists, outputs):
        if (first := path.read_bytes().partition(b"\n")[0]) and first.count(b",") != 6:
            raise SeldflowError(f"{path}: exists, and is not an earlier prediction. Use another --out.")
    os.environ["SELDFLOW_DEVICE"] = device
    predictor = Predictor(model, class_names(classes), scaler=scaler)
    needs_video = predictor.settings.video or fusion
    if len(video or ()) != (len(audio) if needs_video else 0):
        advice = "needs one --video for each recording" if needs_video else "uses --video only with --fusion"
        raise SeldflowError(f"{model}: {advice}.")
    if fusion and not set(project.decoding.keypoints) & set(predictor.classes):
        raise SeldflowError(
            f"{model}: no class has a keypoint. Give a --config with decoding.fusion_keypoints."
        )
    if predictor.lacks_statistics:
        predictor.fit_statistics(audio, ambisonics)
    usage = predictor.usage(project.prediction, project.decoding)
    swapping = {} if average_swaps is None else {"average_swaps": average_swaps}
    options: dict[str, Any] = {
        "ambisonics": ambisonics,
        "prediction": usage.prediction.model_copy(update=swapping),
        "decoding": project.decoding.model_copy(update={"fusion": fusion, "unify_deg": usage.unify_deg}),
        "thresholds": usage.thresholds if threshold is None else _thresholds(threshold, predictor.classes),
    }
    for number, output in enumerate(track(outputs, "Predicting")):
        people = None
        if video:
            from seldflow.video.extraction import extract_people

            settings = project.video if config else predictor.video_settings()
            offsets = {"time_offset_s": time_offset, "yaw_offset_deg": yaw_offset}
            people = extract_people(video[number], settings, weights_folder=project.weights, **offsets)
        events = predictor.predict(audio[number], people, **options)
        write_labels(output, events, "baseline2024" if predictor.settings.distance else "baseline2023")


def _thresholds(text: str, classes: Sequence[str]) -> list[float]:
    try:
        by_name = (
            json.loads(Path(text).read_bytes()) if text.endswith(".json") else dict.fromkeys(classes, text)
        )
        values = [float(by_name[name]) for name in classes]
    except (ValueError, KeyError, TypeError):
        values = [0]
    if not all(0 < value < 1 for value in values):
        raise SeldflowError(
            f"--threshold {text}: give a number between 0 and 1, or this model's thresholds.json."
        )
    return values


def score(
    predictions: Annotated[Path, typer.Argument(help="A folder of CSVs, one for each recording.")],
    references: Annotated[Path, typer.Argument(help="The labels, such as metadata_dev.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON.")] = False,
    jackknife: Annotated[bool, typer.Option("--jackknife", help="Add 95% intervals.")] = False,
    subset: Annotated[
        bool, typer.Option("--subset", help="Score only the recordings that both sides have.")
    ] = False,
    metrics: Annotated[
        Literal["2022", "2023", "2024"], typer.Option(help="The edition; 2022 equals 2023.")
    ] = "2023",
    dialect: Dialect = None,
    reference_dialect: Annotated[str | None, typer.Option(help="The same for the references.")] = None,
    classes: Classes = None,
) -> None:
    """Score predictions as the official DCASE scorer does.

    Example: seldflow score predictions STARSS23/metadata_dev --jackknife
    """
    from seldflow.scoring.folders import score_folders

    result = score_folders(
        predictions,
        references,
        class_names(classes),
        edition=max(metrics, "2023"),
        jackknife=jackknife,
        subset=subset,
        dialect=dialect,
        reference_dialect=reference_dialect,
    )
    print(json.dumps(result, indent=1) if as_json else _score_table(result))


def _score_table(result: dict[str, Any]) -> str:
    names = ["F", "DOAE", "RDE", "SELD"] if result["metrics"] == "2024" else ["ER", "F", "LE", "LR", "SELD"]
    rows = [("macro", [result[name] for name in names])]
    if intervals := result.get("jackknife_95"):
        rows += [
            (f"  95% {end}", [intervals[name][n] for name in names]) for n, end in enumerate(("from", "to"))
        ]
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
    return "\n".join(lines)


def submit(
    predictions: Annotated[str, typer.Argument(help="An experiment of this project, or a folder of CSVs.")],
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("submission.zip"),
    year: Annotated[
        Literal["2022", "2023", "2024"], typer.Option(help="Whose scorer must read it.")
    ] = "2023",
    seed: Annotated[int | None, typer.Option(help="Of the experiment. Default: the first.")] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="The folder with foa_eval or mic_eval, outside a project.")
    ] = None,
    dialect: Dialect = None,
    classes: Classes = None,
) -> None:
    """Pack predictions for the evaluation set into a checked zip.

    Example: seldflow submit student-fusion --year 2023 --out submission.zip
    """
    from seldflow.config.loading import read_config
    from seldflow.planning.project import Plan
    from seldflow.recordings.discovery import find_recordings
    from seldflow.scoring.submission import write_submission

    folder, recordings = Path(predictions), {}
    if out.suffix.lower() != ".zip":
        raise SeldflowError(f"--out {out}: must end in .zip.")
    if dataset:
        names = class_names(classes)
        recordings = {
            r.name: r.foa or r.mic for r in find_recordings(dataset) if r.split == "eval" and (r.foa or r.mic)
        }
    else:
        plan = Plan(config := read_config(CONFIG))
        names = config.project.classes
        recordings = {r.name: a.path for _, r in plan.manifest if r.split == "eval" and (a := r.foa or r.mic)}
        if recordings and predictions in config.experiments:
            system = plan.systems.get((predictions, config.project.seeds[0] if seed is None else seed))
            if not system or not (task := system.predictions.get("eval")) or not task.is_done():
                raise SeldflowError(
                    f"{predictions} has no current predictions for that seed. Run `seldflow run all`."
                )
            folder = task.output
    if not recordings:
        raise SeldflowError(
            "There are no evaluation recordings: none in foa_eval, mic_eval or the split `eval`."
        )
    if not folder.is_dir():
        raise SeldflowError(f"{predictions}: is neither a folder nor an experiment of config.yaml.")
    silent = write_submission(out, folder, recordings, names, year=int(year), dialect=dialect)
    print(f"Wrote {out}: {len(recordings)} recordings, {silent} of them silent, for the {year} scorer.")
