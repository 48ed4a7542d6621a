"""`seldflow cache`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from seldflow.cli.options import CONFIG, ConfigFile
from seldflow.errors import SeldflowError

app = typer.Typer(
    help="List, verify and prune a cache.\n\nExample: seldflow cache list",
    rich_markup_mode=None,
    invoke_without_command=True,
)
Folder = Annotated[Path | None, typer.Argument(help="The cache. Default: this project's.")]


@app.callback()
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_files()


def _folder(given: Path | None) -> Path:
    from seldflow.config.loading import load_config

    return given or load_config(CONFIG).cache


@app.command("list")
def list_files(folder: Folder = None) -> None:
    """Show each stage's files, their size, and the settings that made them.

    Example: seldflow cache list
    """
    from seldflow.cache import store
    from seldflow.cache.maintenance import cache_files

    groups = defaultdict(list)
    for path in cache_files(cache := _folder(folder)):
        groups[path.parent].append(path)
    for place, paths in groups.items():
        with store.open_file(paths[0]) as file:
            settings = file.attrs.get("settings", "")
        size_mb = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{place.relative_to(cache)!s:32} {len(paths):6} files {size_mb:10.1f} MB  {settings}")


@app.command()
def verify(folder: Folder = None) -> None:
    """Read every array, and compare it with its checksum.

    Example: seldflow cache verify /mnt/colleague/cache
    """
    from seldflow.cache import maintenance
    from seldflow.checks.findings import Findings
    from seldflow.runtime.progress import track

    findings, paths = Findings(), maintenance.cache_files(_folder(folder))
    for path in track(paths, "Verifying"):
        with findings.collecting():
            maintenance.verify(path)
    if findings.errors:
        raise SeldflowError("\n".join(findings.errors))
    print(f"All {len(paths)} files match their checksums.")


@app.command()
def prune(
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete them. Otherwise they are only shown.")
    ] = False,
    others: Annotated[
        bool, typer.Option("--others", help="Include files that only other projects use.")
    ] = False,
    config: ConfigFile = CONFIG,
) -> None:
    """Show, or delete, the cache files that this project's config no longer uses.

    Example: seldflow cache prune --delete
    """
    from seldflow.cache.maintenance import claims, unused_files
    from seldflow.config.loading import read_config
    from seldflow.planning.inventory import IN_USE
    from seldflow.planning.memory import project_id
    from seldflow.planning.project import Plan

    plan = Plan(read_config(config), "features")
    cache, in_use = plan.graph.cache, set(plan.cache_files())
    for project, files in claims(cache, IN_USE).items():
        in_use.update(files if project != project_id() and not others else ())
    unused = unused_files(cache, in_use, plan.graph.inventory.protected)
    size_mb = sum(path.stat().st_size for path in unused) / 1e6
    for path in unused:
        print(path)
        if delete:
            path.unlink()
    outcome = "Deleted" if delete else "With --delete, this would delete"
    print(f"{outcome} {len(unused)} files, {size_mb:.1f} MB.")
