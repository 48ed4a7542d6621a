"""`seldflow predict`."""

import json
import os
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seldflow.cli.context import Context
from seldflow.cli.options import (
    Ambisonics,
    Array,
    Classes,
    OtherConfig,
    TimeOffset,
    Yaw,
    check_finite,
    output_paths,
)
from seldflow.errors import SeldflowError, warn

if TYPE_CHECKING:
    from seldflow.config.arrays import ArrayChoice
    from seldflow.config.video import VideoSettings
    from seldflow.inference.files import Predictor, Reading


def predict(
    model: Annotated[
        Path,
        typer.Argument(help="A checkpoint, ours or an official baseline's, or a folder of adapted ones."),
    ],
    audio: Annotated[list[Path], typer.Argument(help="Recordings of any length, as the model's own were.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.csv.")] = Path("predictions"),
    video: Annotated[
        list[Path] | None,
        typer.Option(help="One for each recording, in the same order. Default: the project's."),
    ] = None,
    fusion: Annotated[
        bool | None,
        typer.Option(help="Move directions to nearby keypoints. Default: as the experiment does."),
    ] = None,
    threshold: Annotated[
        str | None, typer.Option(help="A number, or a thresholds.json. Default: the experiment's, else 0.5.")
    ] = None,
    average_swaps: Annotated[
        bool | None, typer.Option(help="Average over the array's swaps. Default: as the experiment does.")
    ] = None,
    time_offset: TimeOffset = None,
    yaw_offset: Yaw = None,
    ambisonics: Ambisonics = None,
    array: Array = None,
    scaler: Annotated[Path | None, typer.Option(help="The `*_wts` file of an official checkpoint.")] = None,
    classes: Classes = None,
    config: OtherConfig = None,
    device: Annotated[
        str | None, typer.Option(help="auto, cpu, cuda or cuda:N. Default: the project's, else auto.")
    ] = None,
) -> None:
    """Write a DCASE CSV for each recording: frame, class, 0, x, y, z, and the distance in metres or 0.

    Example: seldflow predict results/experiments/teacher/seed0/model.pt take1.wav --out predictions
    """
    from seldflow.cli.arrays import given_array
    from seldflow.files.ownership import Outputs
    from seldflow.inference.files import Predictor
    from seldflow.recordings.label_files import write_labels
    from seldflow.runtime.progress import track

    check_finite(time_offset=time_offset, yaw_offset=yaw_offset)
    paths = output_paths(audio, out, ".csv")
    outputs = Outputs(paths)
    # The model may come from another project than the one that the command runs in.
    here, home = Context.find(config), Context.find(config, model)
    if not here.config:
        here = home
    os.environ["SELDFLOW_DEVICE"] = device or here.project.device
    predictor = Predictor(model, here.classes(classes), scaler=scaler)
    if here.config and not classes and list(here.project.classes) != predictor.classes:
        warn([f"{model}: numbers its own classes, which are not this project's."])
    usage = predictor.usage(home.project.prediction, home.project.decoding)
    decoding = usage.decoding or home.project.decoding
    fuses = decoding.fusion if fusion is None else fusion
    if fuses and not set(decoding.keypoints) & set(predictor.classes):
        decoding = home.project.decoding
        if not set(decoding.keypoints) & set(predictor.classes):
            raise SeldflowError(
                f"{model}: no class has a keypoint. Give a --config with decoding.fusion_keypoints."
            )

    choice, remembered = given_array(array, ambisonics), usage.ambisonics or predictor.ambisonics
    readings = {path: _reading(here, path, predictor, choice, ambisonics, remembered) for path in audio}
    videos = _videos(here, model, audio, video, uses=predictor.settings.video or fuses)
    if not all(videos) and (predictor.settings.video or fusion):
        raise SeldflowError(f"{model}: needs one --video for each recording.")
    if not all(videos) and fuses:
        warn([f"{model}: its experiment fuses with video. Recordings without a --video are not fused."])

    if predictor.lacks_statistics:
        predictor.fit_statistics(readings)
    swapping = {} if average_swaps is None else {"average_swaps": average_swaps}
    options: dict[str, Any] = {
        "prediction": usage.prediction.model_copy(update=swapping),
        "decoding": decoding.model_copy(update={"fusion": fuses, "unify_deg": usage.unify_deg}),
        "thresholds": usage.thresholds if threshold is None else _thresholds(threshold, predictor.classes),
    }
    for recording, film, path in track(list(zip(audio, videos, paths, strict=True)), "Predicting"):
        people = None
        if film:
            settings = _video_settings(home, predictor.video or usage.video, other_networks=bool(config))
            people = _people(home, film, settings, *here.offsets(film, time_offset, yaw_offset))
        events = predictor.predict(recording, people, reading=readings[recording], **options)
        with outputs.writing(path):
            write_labels(path, events, "baseline2024" if predictor.settings.distance else "baseline2023")


def _reading(
    context: Context,
    audio: Path,
    predictor: "Predictor",
    array: "ArrayChoice | None",
    ambisonics: str | None,
    conventions: Sequence[str],
) -> "Reading":
    """As given, else as the project has the file, else as the model's own recordings were."""
    from seldflow.cli.arrays import check_same_array, encoded_from, microphones_of
    from seldflow.inference.files import Reading

    if predictor.kind.audio_format == "mic":
        context.check_format(audio, "mic")
        if context.recording(audio) and not array:
            array = microphones_of(context, audio)
        check_same_array(audio, array, predictor.kind.array)
        return Reading()
    if array or ambisonics:
        context.check_format(audio, "mic" if array else "foa")
    else:
        array = encoded_from(context, audio, predictor.arrays)
    if array:
        return Reading(encoded_from=array)
    return Reading(ambisonics or context.ambisonics(audio, conventions))


def _videos(
    context: Context, model: Path, audio: Sequence[Path], given: Sequence[Path] | None, *, uses: bool
) -> Sequence[Path | None]:
    if given and not uses:
        raise SeldflowError(f"{model}: uses --video only with --fusion.")
    if given and len(given) != len(audio):
        raise SeldflowError(f"{model}: needs one --video for each recording.")
    known = [context.recording(path) if uses else None for path in audio]
    return given or [recording.video if recording else None for recording in known]


def _video_settings(
    context: Context, remembered: dict[str, Any] | None, *, other_networks: bool
) -> "VideoSettings":
    """Those that the model was trained or fused with. Only a config knows where their weights are."""
    from seldflow.config.video import VideoSettings

    if remembered is None:
        return context.setting(lambda recipe: recipe.video, "a --config with one `video` section")
    settings = VideoSettings.model_validate(remembered)
    for recipe in context.recipes:
        if recipe.video.model_dump() == settings.model_dump():
            return recipe.video
    return settings.model_copy(
        update={"keypoints": context.project.video.keypoints} if other_networks else {}
    )


def _people(
    context: Context, video: Path, settings: "VideoSettings", time_offset_s: float, yaw_offset_deg: float
) -> dict[str, Any]:
    from seldflow.video.extraction import extract_people

    video = video.absolute()
    with chdir(context.folder):
        return extract_people(
            video,
            settings,
            weights_folder=context.project.weights,
            time_offset_s=time_offset_s,
            yaw_offset_deg=yaw_offset_deg,
        )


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
