"""The commands of the video branch."""

from contextlib import chdir
from pathlib import Path
from typing import Annotated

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
from seldflow.errors import SeldflowError

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")

_Dialect = Annotated[
    str | None, typer.Option(help="The labels' CSV dialect, where their values leave doubt.")
]


def keypoints(
    videos: Annotated[list[Path], typer.Argument(help="Equirectangular videos.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.keypoints.h5 and <stem>.gaussians.h5.")],
    config: OtherConfig = None,
    experiment: Annotated[
        str | None, typer.Option(help="Whose `video` settings apply, where the experiments differ.")
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(help="Where published weights are, or are saved. Default: the project's, else weights."),
    ] = None,
    every_frame: Annotated[
        bool,
        typer.Option("--every-frame", help="Run the networks on every sampled frame, as the paper does."),
    ] = False,
    time_offset: TimeOffset = None,
    yaw_offset: Yaw = None,
) -> None:
    """Find people in 360-degree video: boxes, keypoints and Gaussian vectors at 10 frames/s.

    Example: seldflow keypoints meeting.mp4 --out people
    """
    from seldflow.files.hashing import Source, hash_file
    from seldflow.files.ownership import Outputs
    from seldflow.video.extraction import obtain_networks
    from seldflow.video.frames import video_duration_s
    from seldflow.video.keypoints import write_keypoints
    from seldflow.video.slots import write_gaussians

    check_finite(time_offset=time_offset, yaw_offset=yaw_offset)
    paths = [output_paths(videos, out, f".{content}.h5") for content in ("keypoints", "gaussians")]
    outputs, context = Outputs([*paths[0], *paths[1]]), Context.find(config)
    context.experiment = experiment
    if experiment and not (context.config and context.recipes):
        raise SeldflowError(f"--experiment {experiment}: the project has none of that name.")
    watching = [recipe for recipe in context.recipes if recipe.model.video or recipe.decoding.fusion]
    chosen = context.setting(lambda recipe: recipe.video, "--experiment", watching)
    settings = chosen.keypoints
    if every_frame:
        settings = settings.model_copy(update={"schedule": "every-frame"})
    for video in videos:
        video_duration_s(video)  # refuses a bad file before hours go into the others
    weights = weights.absolute() if weights else context.project.weights
    with chdir(context.folder):
        networks = obtain_networks(settings, weights)
    for video, found, encoded in zip(videos, *paths, strict=True):
        time_s, yaw_deg = context.offsets(video, time_offset, yaw_offset)
        with outputs.writing(found):
            write_keypoints(found, Source(hash_file(video), video), networks, settings, time_offset_s=time_s)
        with outputs.writing(encoded):
            write_gaussians(encoded, found, chosen.gaussians, yaw_deg)
        print(found, encoded, sep="\n")


def augment(
    dataset: Annotated[Path, typer.Argument(help="A folder in the STARSS layout.")],
    out: Annotated[Path, typer.Option(help="A new folder outside the dataset.")],
    classes: Classes = None,
    dialect: _Dialect = None,
    ambisonics: Ambisonics = None,
    array: Array = None,
    config: OtherConfig = None,
) -> None:
    """Write the channel- and pixel-swapped variants as wav, csv and mp4; _acs3 is the original.

    Example: seldflow augment STARSS23 --out STARSS23-swapped
    """
    from seldflow.config.arrays import parse_array
    from seldflow.video.augmenting import augment_dataset

    context = Context.find(config)
    listed = context.dataset(dataset)
    counts = augment_dataset(
        dataset,
        out,
        context.classes(classes, dataset),
        dialect=dialect or context.dialect(dataset),
        ambisonics=ambisonics or context.ambisonics(dataset),
        array=parse_array(array) if array else listed.array if listed else None,
    )
    for variants, count in counts.items():
        print(f"Wrote {variants} variants of {count} recording(s) to {out}.")


def plot(
    video: Annotated[Path, typer.Argument(help="An equirectangular video.")],
    out: Annotated[Path, typer.Option(help="A .png or .jpg for one frame, or an .mp4 for all.")],
    keypoints: Annotated[Path | None, typer.Option(help="The video's keypoints file.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A CSV of labels or predictions.")] = None,
    predicted: Annotated[bool, typer.Option("--predicted", help="The CSV is a system's output.")] = False,
    time: Annotated[
        float | None, typer.Option(min=0, help="The picture's time in s. Default: the busiest frame.")
    ] = None,
    time_offset: Annotated[
        float | None, typer.Option(help="The video's time at the audio's start. Default: the keypoints'.")
    ] = None,
    yaw_offset: Yaw = None,
    classes: Classes = None,
    dialect: _Dialect = None,
    config: OtherConfig = None,
) -> None:
    """Draw boxes, keypoints and labelled directions, to see whether sound and picture agree.

    Example: seldflow plot talk.mp4 --keypoints talk.keypoints.h5 --labels talk.csv --out check.mp4
    """
    from dataclasses import replace

    from seldflow.files.hashing import hash_file
    from seldflow.files.ownership import Outputs
    from seldflow.recordings.label_files import read_label_files
    from seldflow.spatial.timing import LABEL_RATE
    from seldflow.video.drawing import Overlay, read_overlay
    from seldflow.video.people import People, read_people

    check_finite(time=time, time_offset=time_offset, yaw_offset=yaw_offset)
    if out.suffix.lower() not in (".mp4", *_PICTURE_SUFFIXES):
        raise SeldflowError(f"{out}: give --out a name that ends in .mp4, .png or .jpg.")
    if out.resolve() == video.resolve():
        raise SeldflowError(f"{out}: is the video itself. Give --out another name.")
    if not (keypoints or labels):
        raise SeldflowError("There is nothing to draw. Give --keypoints, --labels or both.")
    outputs, context = Outputs([out]), Context.find(config, labels)
    time_s, yaw_deg = context.offsets(video, time_offset, yaw_offset)
    overlay = read_overlay(video, keypoints) if keypoints else Overlay(video, People.join([]), time_s)
    if keypoints and read_people(keypoints)[1]["source_hash"] != hash_file(video):
        raise SeldflowError(f"{keypoints}: was made from another video than {video}.")
    if time_offset not in (None, overlay.time_offset_s):
        raise SeldflowError(
            f"{keypoints}: was made at a time offset of {overlay.time_offset_s:g} s. Use that."
        )
    if labels:
        names, dialect = context.classes(classes, labels), dialect or context.dialect(labels)
        predicted = predicted or context.experiment is not None
        [rows] = read_label_files(
            [labels], names, dialect=dialect, predictions=predicted, needs_distance=False
        )
        overlay = replace(overlay, labels=rows, classes=names, yaw_offset_deg=yaw_deg)
    with outputs.writing(out):
        if out.suffix.lower() == ".mp4":
            overlay.write_video(out)
        else:
            frame = overlay.busiest_frame() if time is None else int(time * LABEL_RATE + 1e-6)
            overlay.write_picture(out, frame)
    print(out)


def setup_openmmlab(
    conda: Annotated[str, typer.Option(help="The program that creates it, such as mamba.")] = "micromamba",
) -> None:
    """Create the environment of the mmdet and mmpose back ends in .envs/openmmlab, or $SELDFLOW_OPENMMLAB.

    Example: seldflow setup-openmmlab --conda mamba
    """
    from seldflow.runtime.packaged import packaged
    from seldflow.video.openmmlab_environment import create_environment

    print(f"{create_environment(packaged('envs/openmmlab.yaml'), conda)} is ready.")
