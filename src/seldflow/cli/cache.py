"""`seldflow cache`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from seldflow.cli.options import CONFIG, ConfigFile
from seldflow.errors import SeldflowError

app = typer.Typer(
    help="List, verify, repair and prune a cache.\n\nExample: seldflow cache list",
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
        with store.open_file(paths[0], verify=False) as file:
            settings = file.attrs.get("settings", "")
        size_mb = sum(path.stat().st_size for path in paths) / 1e6
        print(f"{place.relative_to(cache)!s:32} {len(paths):6} files {size_mb:10.1f} MB  {settings}")


@app.command()
def verify(folder: Folder = None) -> None:
    """Compare every file with its checksum: in a cache, or by default in all of this project.

    Example: seldflow cache verify /mnt/colleague/cache
    """
    from seldflow.checks.damage import find_damage

    faults, count = find_damage(_folder(folder), with_project=not folder)
    if faults:
        raise SeldflowError("\n".join(map(str, faults)))
    print(f"All {count} files match their checksums.")


@app.command()
def repair(config: ConfigFile = CONFIG) -> None:
    """Delete the damaged files, and all that may have come from them. The next run makes them again.

    Example: seldflow cache repair
    """
    from seldflow.checks.damage import repair
    from seldflow.config.loading import read_config

    deleted = repair(read_config(config))
    for path in deleted:
        print(path)
    print(f"Deleted {len(deleted)} files and folders. Run again." if deleted else "Nothing is damaged.")


@app.command()
def prune(
    delete: Annotated[
        bool, typer.Option("--delete", help="Delete them. Otherwise they are only shown.")
    ] = False,
    others: Annotated[
        bool, typer.Option("--others", help="Include files that only other projects and configs use.")
    ] = False,
    config: ConfigFile = CONFIG,
) -> None:
    """Show, or delete, what nobody uses any more in the cache, runs/ and scenes/.

    Example: seldflow cache prune --delete
    """
    from seldflow.cache import maintenance
    from seldflow.checks.unused import find_unused
    from seldflow.config.loading import read_config

    unused = find_unused(read_config(config), others=others)
    paths = [path for files in unused.values() for path in files]
    size_mb = sum(path.stat().st_size for path in paths) / 1e6
    for path in paths:
        print(path)
    for root, files in unused.items() if delete else ():
        maintenance.delete(root, files)
    outcome = "Deleted" if delete else "With --delete, this would delete"
    print(f"{outcome} {len(paths)} files, {size_mb:.1f} MB.")
