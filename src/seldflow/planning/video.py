"""The video branch: keypoints, which are costly, and then Gaussian vectors, which are not."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seldflow.config.keypoints import NetworkSettings
from seldflow.config.video import VideoSettings
from seldflow.errors import SeldflowError
from seldflow.files.hashing import Source, hash_file, hash_value
from seldflow.planning.graph import Graph, Task
from seldflow.planning.inputs.readings import video_arguments
from seldflow.planning.weights import plan_weights
from seldflow.recordings.manifest import Recording
from seldflow.video.published import PUBLISHED

_MODEL_FOLDER_SUFFIXES = (".json", ".safetensors", ".bin")


def plan_keypoints(
    graph: Graph, settings: VideoSettings, recordings: Sequence[Recording[Source]]
) -> dict[str, Task]:
    """The keypoints task of each recording that has video, by the recording's name."""
    filmed = [recording for recording in recordings if recording.video]
    if not filmed:
        return {}
    chosen = settings.keypoints
    networks = {"detector": chosen.detector, "pose": chosen.pose}
    files = {role: _network_files(graph, role, network) for role, network in networks.items()}
    step = graph.step("keypoints", {"settings": chosen, "files": files})
    # A recording lasts minutes, and so does a built-in network on it. Nothing is known of plug-ins.
    cost_s = 1.0 if all(":" in network.name for network in networks.values()) else 600.0
    readings = video_arguments(graph, [recording.video for recording in filmed if recording.video])
    return {
        recording.name: step.task(
            recording.name,
            {"video": recording.video, "time_offset_s": float(recording.time_offset_s), **reading},
            cost_s=cost_s,
        )
        for recording, reading in zip(filmed, readings, strict=True)
    }


def plan_video(
    graph: Graph, settings: VideoSettings, recordings: Sequence[Recording[Source]]
) -> dict[str, Task]:
    """The gaussians task of each recording that has video, by the recording's name."""
    keypoints = plan_keypoints(graph, settings, recordings)
    if not keypoints:
        return {}
    step = graph.step("gaussians", {"settings": settings.gaussians})
    return {
        recording.name: step.task(
            recording.name,
            {"keypoints": keypoints[recording.name], "yaw_offset_deg": float(recording.yaw_offset_deg)},
            cost_s=0.05,
        )
        for recording in recordings
        if recording.name in keypoints
    }


def _network_files(graph: Graph, role: str, network: NetworkSettings) -> dict[str, Any]:
    """All that a network reads, so that the key follows its content."""
    files: dict[str, Any] = {}
    if network.weights and network.name == "huggingface":
        files["folder"] = graph.inventory.folder(
            _name(network.weights), network.weights, _MODEL_FOLDER_SUFFIXES
        )
    elif network.weights:
        if network.weights.is_dir():
            raise SeldflowError(f"{network.weights}: is a folder. Set the {role}'s `weights` to a file.")
        files["weights"] = graph.inventory.file(_name(network.weights), network.weights)
    elif network.name in PUBLISHED:
        files["published"] = plan_weights(graph, PUBLISHED[network.name])
    if network.config:
        files["config"] = graph.inventory.file(_name(network.config), network.config)
        files["bases"] = graph.inventory.derived(
            f"{_name(network.config)}/bases", network.config, _base_hashes
        )
    return files


def _name(path: Path) -> str:
    """Tells apart the files of different experiments, without revealing where they are."""
    return f"video/{hash_value(path.parts[-2:])}/{path.name}"


def _base_hashes(config: Path, within: tuple[Path, ...] = ()) -> list[str]:
    """The hashes of the files that an OpenMMLab config inherits from, other than OpenMMLab's own."""
    if config.resolve() in within:
        raise SeldflowError(f"{config}: inherits from itself. Correct `_base_`.")
    try:
        bases = [config.parent / name for name in _base_names(ast.parse(config.read_bytes()))]
        above = (*within, config.resolve())
        return [digest for base in bases for digest in (hash_file(base), *_base_hashes(base, above))]
    except (SyntaxError, ValueError, OSError) as error:
        raise SeldflowError(f"{config}: it or its `_base_` cannot be read ({error}).") from error


def _base_names(tree: ast.Module) -> list[str]:
    names: list[str] = []
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "_base_":
            value = ast.literal_eval(node.value)
            names += [value] if isinstance(value, str) else value
        elif isinstance(node, ast.With):  # the newer form, `with read_base(): from .base import *`
            relative = [line for line in node.body if isinstance(line, ast.ImportFrom) and line.level]
            names += [f"{'../' * (n.level - 1)}{(n.module or '').replace('.', '/')}.py" for n in relative]
    return [name for name in names if "::" not in name]
