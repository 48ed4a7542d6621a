"""`seldflow synthesize`: scenes straight from a folder of sounds."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from seldflow.cli.options import Array
from seldflow.errors import SeldflowError

_SIMULATED_ROOMS = 20


def synthesize(
    events: Annotated[
        Path, typer.Option(help="One subfolder of sounds per class; sorted by name, they count from 0.")
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder to write to.")],
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 10,
    seconds: Annotated[
        float | None, typer.Option(min=1, max=3600, help="The length of each. Default: 60.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Decides the simulated rooms and every scene.")] = 0,
    rooms: Annotated[
        list[str] | None,
        typer.Option(
            help="A number of simulated rooms, a SOFA file, TAU-SRIR's folder, or a folder of FOA responses "
            f"with directions.csv. May be repeated. Default: {_SIMULATED_ROOMS}."
        ),
    ] = None,
    ambisonics: Annotated[
        str, typer.Option(help="Of measured rooms: auto, acn-sn3d, acn-n3d or fuma.")
    ] = "auto",
    polyphony: Annotated[int | None, typer.Option(help="The most events at one time. Default: 2.")] = None,
    split: Annotated[
        str, typer.Option(help="train, validation or test; each has its own simulated rooms.")
    ] = "train",
    held_out: Annotated[
        float | None,
        typer.Option(
            help="The share of files that only validation and test get; at 0, this split gets all. Default: "
            "0.1, or 0 beside training scenes that were made from other sounds."
        ),
    ] = None,
    formats: Annotated[list[str] | None, typer.Option("--format", help="foa or mic. Default: both.")] = None,
    array: Array = None,
    interference: Annotated[
        Path | None, typer.Option(help="A folder of sounds to mix in without labels.")
    ] = None,
    settings: Annotated[
        Path | None,
        typer.Option(help="A YAML file with `scene` and `rooms`, as under `synthesis` in a config."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=0, help="How many processes; 0 is one per core.")] = 0,
) -> None:
    """Make spatial scenes with labels, in FOA and MIC and in the STARSS layout, from your own sounds.

    With an --array other than starss they are in MIC alone, as that array hears simulated rooms.

    Example: seldflow synthesize --events sounds --count 100 --seconds 60 --seed 1 --out synthetic
    """
    from seldflow.config.arrays import parse_array
    from seldflow.config.events import EventSettings, EventSource
    from seldflow.config.loading import validate
    from seldflow.config.synthesis import SynthesisSettings
    from seldflow.planning.scene_dataset import write_scenes
    from seldflow.synthesis.naming import SPLITS

    if split not in SPLITS:
        raise SeldflowError(f"Unknown --split {split!r}. Use {', '.join(SPLITS)}.")
    folders = {"events": events, **({"interference": interference} if interference else {})}
    for folder in folders.values():
        if not folder.is_dir():
            raise SeldflowError(f"{folder}: no such folder.")
    values = _read_settings(settings) if settings else {}
    scene = values.get("scene", {}) | _without_blanks({"duration_s": seconds, "polyphony": polyphony})
    values |= {"scenes": count, "seed": seed, "scene": scene} | _without_blanks({"held_out_share": held_out})
    values |= {"interference": list(folders)[1:], "formats": formats or ("foa", "mic")}
    if array:
        values["array"] = parse_array(array)
    if rooms:
        if "rooms" in values:
            raise SeldflowError(f"{settings}: lists `rooms`, and so does --rooms. Give them in one place.")
        values["rooms"] = [_room_source(text, ambisonics) for text in rooms]
    synthesis = validate(SynthesisSettings, values, f"{settings} or the options: " if settings else "")
    if synthesis.own_array and "foa" in (formats or ()):
        raise SeldflowError("Scenes for an --array are in MIC alone. For their FOA, run `seldflow encode`.")
    sources = {name: EventSource(path=folder) for name, folder in folders.items()}
    write_scenes(
        out, EventSettings(sources=sources), synthesis, _class_folders(events), split=split, jobs=jobs
    )
    typer.echo(f"Wrote {count} scene(s) to {out}.")


def _class_folders(folder: Path) -> list[str]:
    from seldflow.events.file_names import EVENT_SUFFIXES
    from seldflow.files.listing import is_litter, list_files

    names = sorted(path.name for path in folder.iterdir() if path.is_dir() and not is_litter(path.name))
    # An empty class folder keeps its number, but one such as _licences holds no class.
    classes = [name for name in names if name[0] != "_" or list_files(folder / name, EVENT_SUFFIXES)]
    if not classes:
        raise SeldflowError(f"{folder}: has no subfolders. Put the sounds of each class into one.")
    numbers = [int(found[0]) for name in classes if (found := re.match(r"\d+", name))]
    if len(numbers) == len(classes) and numbers != sorted(numbers):
        raise SeldflowError(
            f"{folder}: sorted by name, 10 comes before 2. Pad the folders' numbers with zeros."
        )
    return classes


def _read_settings(path: Path) -> dict[str, Any]:
    from seldflow.config.yaml_files import read_yaml

    values = _without_blanks(read_yaml(path))
    for key, value in values.items():
        if not isinstance(value, {"scene": dict, "rooms": list}.get(key, ())):
            raise SeldflowError(
                f"{path}: `{key}`: the file may hold only the mapping `scene` and the list `rooms`."
            )
    return values


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _room_source(text: str, ambisonics: str) -> dict[str, Any]:
    path = Path(text).expanduser()
    if text.isdecimal():
        return {"kind": "simulated", "count": int(text)}
    if path.is_file() and path.suffix.lower() == ".sofa":
        return {
            "kind": "sofa",
            "mic" if path.stem.endswith("_mic") else "foa": path,
            "ambisonics": ambisonics,
        }
    if (path / "rirdata.mat").is_file():
        return {"kind": "tau-srir", "path": path}
    if (path / "directions.csv").is_file():
        return {"kind": "folder", "foa": path, "ambisonics": ambisonics}
    raise SeldflowError(
        f"--rooms {text}: is no number, SOFA file, or folder with rirdata.mat or directions.csv."
    )
