"""The commands of the video branch."""

import math
from pathlib import Path
from typing import Annotated

import typer

from seldflow.cli.options import Classes, class_names, output_paths
from seldflow.errors import SeldflowError

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")

_Dialect = Annotated[
    str | None, typer.Option(help="The labels' CSV dialect, where their values leave doubt.")
]
_Yaw = Annotated[
    float, typer.Option(min=-360, max=360, help="The microphone azimuth of the picture's centre, in degrees.")
]


def _check_finite(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not math.isfinite(value):
            raise SeldflowError(f"--{name.replace('_', '-')} is {value}. Give a number.")


def keypoints(
    videos: Annotated[list[Path], typer.Argument(help="Equirectangular videos.")],
    out: Annotated[Path, typer.Option(help="The folder for <stem>.keypoints.h5 and <stem>.gaussians.h5.")],
    config: Annotated[Path | None, typer.Option(help="A config whose `video` and `weights` apply.")] = None,
    weights: Annotated[
        Path | None, typer.Option(help="Where published weights are, or are saved. Default: weights.")
    ] = None,
    every_frame: Annotated[
        bool,
        typer.Option("--every-frame", help="Run the networks on every sampled frame, as the paper does."),
    ] = False,
    time_offset: Annotated[float, typer.Option(help="The video's time at the audio's start, in s.")] = 0.0,
    yaw_offset: _Yaw = 0.0,
) -> None:
    """Find people in 360-degree video: boxes, keypoints and Gaussian vectors at 10 frames/s.

    Example: seldflow keypoints meeting.mp4 --out people
    """
    from seldflow.config.loading import load_config
    from seldflow.config.project import Project
    from seldflow.files.hashing import Source, hash_file
    from seldflow.video.extraction import obtain_networks
    from seldflow.video.frames import video_duration_s
    from seldflow.video.keypoints import write_keypoints
    from seldflow.video.slots import write_gaussians

    _check_finite(time_offset=time_offset, yaw_offset=yaw_offset)
    outputs = [output_paths(videos, out, f".{content}.h5") for content in ("keypoints", "gaussians")]
    project = load_config(config) if config else Project()
    settings = project.video.keypoints
    if every_frame:
        settings = settings.model_copy(update={"schedule": "every-frame"})
    for video in videos:
        video_duration_s(video)  # refuses a bad file before hours go into the others
    networks = obtain_networks(settings, weights or project.weights)
    for video, found, encoded in zip(videos, *outputs, strict=True):
        write_keypoints(found, Source(hash_file(video), video), networks, settings, time_offset_s=time_offset)
        write_gaussians(encoded, found, project.video.gaussians, yaw_offset)
        print(found, encoded, sep="\n")


def augment(
    dataset: Annotated[Path, typer.Argument(help="A folder in the STARSS layout.")],
    out: Annotated[Path, typer.Option(help="A new folder outside the dataset.")],
    classes: Classes = None,
    dialect: _Dialect = None,
) -> None:
    """Write the eight channel- and pixel-swapped variants as wav, csv and mp4; _acs3 is the original.

    Example: seldflow augment STARSS23 --out STARSS23-swapped
    """
    from seldflow.video.augmenting import augment_dataset

    count = augment_dataset(dataset, out, class_names(classes), dialect=dialect)
    print(f"Wrote 8 variants of {count} recording(s) to {out}.")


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
    yaw_offset: _Yaw = 0.0,
    classes: Classes = None,
    dialect: _Dialect = None,
) -> None:
    """Draw boxes, keypoints and labelled directions, to see whether sound and picture agree.

    Example: seldflow plot talk.mp4 --keypoints talk.keypoints.h5 --labels talk.csv --out check.mp4
    """
    from dataclasses import replace

    from seldflow.files.hashing import hash_file
    from seldflow.recordings.label_files import read_label_files
    from seldflow.spatial.timing import LABEL_RATE
    from seldflow.video.drawing import Overlay, read_overlay
    from seldflow.video.people import People, read_people

    _check_finite(time=time, time_offset=time_offset, yaw_offset=yaw_offset)
    if out.suffix.lower() not in (".mp4", *_PICTURE_SUFFIXES):
        raise SeldflowError(f"{out}: give --out a name that ends in .mp4, .png or .jpg.")
    if out.resolve() == video.resolve():
        raise SeldflowError(f"{out}: is the video itself. Give --out another name.")
    if not (keypoints or labels):
        raise SeldflowError("There is nothing to draw. Give --keypoints, --labels or both.")
    overlay = (
        read_overlay(video, keypoints) if keypoints else Overlay(video, People.join([]), time_offset or 0)
    )
    if keypoints and read_people(keypoints)[1]["source_hash"] != hash_file(video):
        raise SeldflowError(f"{keypoints}: was made from another video than {video}.")
    if time_offset not in (None, overlay.time_offset_s):
        raise SeldflowError(
            f"{keypoints}: was made at a time offset of {overlay.time_offset_s:g} s. Use that."
        )
    if labels:
        names = class_names(classes)
        [rows] = read_label_files(
            [labels], names, dialect=dialect, predictions=predicted, needs_distance=False
        )
        overlay = replace(overlay, labels=rows, classes=names, yaw_offset_deg=yaw_offset)
    if out.suffix.lower() == ".mp4":
        overlay.write_video(out)
    else:
        overlay.write_picture(out, overlay.busiest_frame() if time is None else int(time * LABEL_RATE + 1e-6))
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
