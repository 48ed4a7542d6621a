"""`seldflow init`, `run`, `check` and `status`."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from seldflow.cli.options import CONFIG, Array, ConfigFile
from seldflow.errors import SeldflowError, some, warn
from seldflow.runtime.packaged import packaged

_TARGETS = ("all", "features", "download")
_TAKING_TARGETS = {"--cores", "-c", "--jobs", "-j", "--forcerun", "-R", "--until", "-U", "--omit-from", "-O"}
_TAKING_TARGETS |= {"--prioritize", "-P", "--report"}


def init(
    folder: Annotated[Path, typer.Argument(help="The project folder.")],
    dataset: Annotated[
        Path | None, typer.Option(help="A folder in the STARSS layout, or a table of recordings.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="demo, small, jiang or wang. Default: small with a dataset, else demo.")
    ] = None,
    array: Array = None,
) -> None:
    """Start a project: a folder with a commented config.yaml.

    Example: seldflow init my-project --dataset STARSS23
    """
    from seldflow.config.arrays import parse_array
    from seldflow.files.atomic import write_text
    from seldflow.planning.presets import starting_config

    if (folder / CONFIG).exists():
        raise SeldflowError(f"{folder / CONFIG}: exists already. Edit it, or name another folder.")
    preset = preset or ("small" if dataset else "demo")
    write_text(folder / CONFIG, starting_config(preset, dataset, parse_array(array) if array else None))
    print(f"Wrote {folder / CONFIG}. In that folder: seldflow run --cores {os.cpu_count()} all")


def run(context: typer.Context) -> None:
    """Run the workflow in this folder. The targets are all, features, download, and paths in results/.

    All arguments go to Snakemake. `--profile slurm` names the packaged Slurm profile, and `--snakefile` a
    Snakefile of your own.

    Example: seldflow run --cores 8 all
    """
    # Options such as --configfile and --config would take a target that follows them as one more value.
    targets, options = [], ["--snakefile", str(packaged("Snakefile"))]
    for before, argument in zip([None, *context.args], context.args, strict=False):
        if (argument in _TARGETS or argument.startswith("results/")) and before not in _TAKING_TARGETS:
            targets.append(argument)
        elif (before, argument) == ("--profile", "slurm"):
            options.append(str(packaged("profiles/slurm")))
        else:
            options.append(argument)
    given = {option.partition("=")[0] if option.startswith("--") else option[:2] for option in options}
    if not given & {"--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e"}:
        options += ["--cores", "all"]
    if "--workflow-profile" not in given:
        options += ["--workflow-profile", str(packaged("profiles/default"))]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *targets, *options])


def check(config: ConfigFile = CONFIG) -> None:
    """Read all inputs, and report every problem with its fix.

    Example: seldflow check
    """
    from seldflow.checks.project import check_everything
    from seldflow.config.loading import read_config

    findings, manifest = check_everything(read_config(config))
    for level, messages in (("Error", findings.errors), ("Warning", findings.warnings)):
        for message in messages:
            print(f"{level}: {message}")
    print(
        f"Checked {len(manifest)} recordings: "
        f"{len(findings.errors)} error(s), {len(findings.warnings)} warning(s)."
    )
    raise typer.Exit(bool(findings.errors))


def status(
    target: Annotated[str, typer.Argument(help="all or features.")] = "all", config: ConfigFile = CONFIG
) -> None:
    """Say what a run would do, and which setting, file or code is the reason.

    Example: seldflow status
    """
    from seldflow.config.loading import read_config
    from seldflow.planning.changes import changes
    from seldflow.planning.project import Plan, missing_raw_data
    from seldflow.planning.stages import STAGES

    if target not in _TARGETS[:2]:
        raise SeldflowError(f"Unknown target {target!r}. Use all or features.")
    if waiting := missing_raw_data(loaded := read_config(config)):
        print(f"Would first download or generate {some([str(task.output) for task in waiting])}.")
        return
    plan = Plan(loaded, "all" if target == "all" else "features")
    warn(plan.graph.inventory.warnings)
    if not plan.missing:
        print("Everything is up to date.")
        return
    stages = defaultdict(list)
    for task in sorted(plan.missing, key=lambda task: list(STAGES).index(task.step.stage)):
        stages[task.step.stage].append(task.name)
    print("Would run:")
    for stage, names in stages.items():
        print(f"  {stage:15}{len(names):6}  {some(names, 3)}")
    print("Because:")
    files = (plan.missing[0].output, *plan.missing[0].parts)
    gone = next((f"{path} is missing" for path in files if not path.exists()), f"{files[0]} is out of date")
    for reason in changes(plan) or [gone]:
        print(f"  {reason}")
