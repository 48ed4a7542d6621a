"""The `seldflow` command."""

import sys

import typer

from seldflow.cli import audio, cache, encode, predict, project, results, synthesis, video
from seldflow.errors import SeldflowError
from seldflow.runtime.tuning import tune_pytorch

app = typer.Typer(
    help="Sound event localization and detection, from raw recordings to scores.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(project.init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(project.run)
app.command()(project.check)
app.command()(project.status)
app.add_typer(cache.app, name="cache")
for command in (
    audio.features,
    encode.encode,
    video.keypoints,
    synthesis.synthesize,
    video.augment,
    predict.predict,
    results.score,
    video.plot,
    results.submit,
    video.setup_openmmlab,
):
    app.command()(command)


def main() -> None:
    tune_pytorch()
    try:
        app()
    except SeldflowError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}."
            if error.filename and error.strerror
            else f"Error: {error}"
        )
