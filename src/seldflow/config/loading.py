"""Reading `config.yaml`, and resolving its experiments."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from seldflow.config.base import below
from seldflow.config.features import TRAITS
from seldflow.config.model import BUILT_IN, passed_on
from seldflow.config.project import Experiment, Project, Recipe
from seldflow.config.yaml_files import read_yaml
from seldflow.errors import SeldflowError

_EXPERIMENT_NAME = re.compile(r"[^\W_][\w+. -]{0,79}")
_OF_MEMBERS = {"features", "events", "synthesis", "data", "model", "training", "prediction"}
_HARDWARE = {"device", "gpus", "cluster"}
Model = TypeVar("Model", bound=BaseModel)


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Sections merge key by key; lists and single values are replaced."""
    merged = dict(base)
    for key, value in overrides.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_sections else value
    return merged


def validate(model: type[Model], values: Mapping[str, Any], origin: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            place = fault["loc"]
            if fault["type"] == "too_short" and fault["input"]:
                continue  # its items were refused, and have lines of their own
            if fault["type"] == "extra_forbidden":
                near = get_close_matches(str(place[-1]).lower(), _keys_at(model, place[:-1]), 1)
                message = "unknown key" + (f". Did you mean `{near[0]}`?" if near else "")
            else:
                given = "" if isinstance(fault["input"], dict) else f" (got {str(fault['input'])[:60]!r})"
                message = fault["msg"].removeprefix("Value error, ").replace("valid tuple", "list") + given
            lines.append(f"{origin}{'.'.join(map(str, place))}: {message}")
        raise SeldflowError("\n".join(lines)) from error


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The settings class in a field's type, also inside a tuple, a dict or a union."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_of, get_args(annotation))), None)


def _keys_at(model: type[BaseModel], place: tuple[Any, ...]) -> list[str]:
    for name in place:
        if name in model.model_fields:
            model = section_of(model.model_fields[name].annotation) or model
    return list(model.model_fields)


class Config:
    """A validated project, with its experiments in full. Each comes after those that it builds on.

    `root` is the project folder. A project's configs are told apart by their `files`, and by the `departures`
    from those that the command line or a Snakefile makes.
    """

    def __init__(
        self,
        values: Mapping[str, Any],
        origin: str = "config",
        *,
        root: Path = Path(),
        files: Sequence[str] = (),
        departures: str = "",
    ) -> None:
        self._origin, self.root, self.files, self.departures = origin, root, list(files), departures
        self.project = self._validate(Project, values, f"{origin}: ")
        self._shared = {key: value for key, value in values.items() if key in Recipe.model_fields}
        self._overrides = {name: own or {} for name, own in self.project.experiments.items()} or {
            "default": {}
        }
        self.listed = list(self._overrides)
        self.experiments: dict[str, Experiment] = {}
        for name in self.listed:
            self._resolve(name, ())
        for what, names in (
            ("classes", self.project.classes),
            ("seeds", self.project.seeds),
            ("experiments", self.listed),
            ("datasets", [dataset.label for dataset in self.project.datasets]),
        ):
            name, times = max(
                Counter(str(name).casefold() for name in names).items(), key=lambda p: p[1], default=("", 0)
            )
            if times > 1:
                raise SeldflowError(f"{origin}: {what}: {name!r} appears twice. Give each its own name.")
        for name in self.project.compare or ():
            self._require(name, "compare", ())

    def _validate(self, model: type[Model], values: Mapping[str, Any], origin: str) -> Model:
        settings = validate(model, values, origin)
        return settings if self.root == Path() else below(self.root, settings)

    def _require(self, name: str, asker: str, chain: tuple[str, ...]) -> None:
        if name not in self._overrides:
            raise SeldflowError(f"{self._origin}: {asker}: there is no experiment {name!r}.")
        if name in chain:
            raise SeldflowError(f"{self._origin}: experiments form a circle: {' -> '.join([*chain, name])}.")

    def _values(self, name: str, chain: tuple[str, ...] = ()) -> dict[str, Any]:
        own = self._overrides[name]
        if own.get("extends") is None:
            return merge(passed_on(self._shared, own, self._overrides.values()), own)
        self._require(base := str(own["extends"]), f"experiments.{name}.extends", (*chain, name))
        inherited = passed_on(self._values(base, (*chain, name)), own, self._overrides.values())
        return merge(inherited | {"paper": {}}, own)

    def _resolve(self, name: str, chain: tuple[str, ...]) -> None:
        if name in self.experiments:
            return
        origin = f"{self._origin}: experiments.{name}"
        if not _EXPERIMENT_NAME.fullmatch(name):
            raise SeldflowError(f"{origin}: names a folder, so use letters, digits, spaces and _ + . - only.")
        experiment = self._validate(Experiment, self._values(name), f"{origin}.")
        for parent in experiment.parents:
            self._require(parent, f"experiments.{name}", (*chain, name))
            self._resolve(parent, (*chain, name))
        if fault := _without_effect(self._overrides[name], experiment) or self._conflict(experiment):
            raise SeldflowError(f"{origin}: {fault}.")
        self.experiments[name] = experiment

    def _conflict(self, experiment: Experiment) -> str | None:
        model, training, decoding = experiment.model, experiment.training, experiment.decoding
        members = [self.experiments[name] for name in experiment.ensemble] or [experiment]
        origins = [experiment.teacher, experiment.adapt, experiment.ensemble, training.start_from]
        parent = self.experiments.get(experiment.teacher or experiment.adapt or "")
        datasets = {dataset.label for dataset in self.project.datasets}
        if model.name not in BUILT_IN and ":" not in model.name:
            return f"model.name {model.name!r} is none of {', '.join(BUILT_IN)} or module:Class"
        if model.options and model.name in BUILT_IN:
            return "model.options is only for a module:Class"
        if sum(map(bool, origins)) > 1:
            return "set only one of teacher, adapt, ensemble and training.start_from"
        if training.scaler and not training.start_from:
            return "training.scaler belongs with training.start_from"
        if not training.steps and not any(origins):
            return "with 0 steps the network would be untrained"
        if parent and (parent.ensemble or parent.adapt):
            return "its teacher or generic model must be a single network"
        if parent and (parent.features != experiment.features or parent.model.video > model.video):
            return "its teacher or generic model must take the same features"
        if parent and experiment.adapt and parent.model != model:
            return f"needs the model settings of {experiment.adapt!r}. Add `extends: {experiment.adapt}`"
        # A plug-in is not loaded here. The network checks it when it is built.
        kind = experiment.features.kind
        steered = model.steered and not (experiment.ensemble or training.start_from)
        if kind in TRAITS and (fault := TRAITS[kind].conflict(kind, video=model.video, steered=steered)):
            return fault
        if experiment.metrics == 2024 and not self._gives_distance(experiment):
            lacking = [
                name for name in experiment.ensemble if not self._gives_distance(self.experiments[name])
            ]
            return "the 2024 metrics need `model: {distance: true}`" + (
                f" in {lacking[0]!r}" if lacking else ""
            )
        if decoding.fusion and not set(decoding.keypoints) & set(self.project.classes):
            return "no class has a keypoint to be fused with. Set decoding.fusion_keypoints"
        if decoding.tune_thresholds and any(member.training.validation == "none" for member in members):
            return "decoding.tune_thresholds needs validation"
        if unknown := set(decoding.fusion_keypoints or ()) - set(self.project.classes):
            return f"decoding.fusion_keypoints: {min(unknown)!r} is not among the classes"
        if unknown := set(experiment.data.datasets or ()) - datasets:
            return f"data.datasets: {min(unknown)!r} is none of {', '.join(sorted(datasets))}"
        return None

    def _gives_distance(self, experiment: Experiment) -> bool:
        members = [self.experiments[name] for name in experiment.ensemble]
        return all(map(self._gives_distance, members)) if members else experiment.model.distance


def _without_effect(own: Mapping[str, Any], experiment: Experiment) -> str | None:
    """Of an experiment's own lines. What it inherits may be meant for the others."""
    if experiment.ensemble and (idle := sorted(_OF_MEMBERS & set(own))):
        return f"an ensemble runs no network, so `{idle[0]}` would have no effect. Set it in the members"
    if experiment.training.start_from and (
        idle := sorted(set(own.get("model") or ()) - {"video", "distance"})
    ):
        return f"training.start_from decides the architecture, so model.{idle[0]} would have no effect"
    if idle := sorted(set(own.get("model") or ()) & experiment.model.unused):
        return f"model.{idle[0]} would have no effect on {experiment.model.name}"
    return None


def read_config(*paths: Path, overrides: Mapping[str, Any] | None = None, root: Path = Path()) -> Config:
    """Later files override earlier ones. Paths in them are relative to the project folder, `root`."""
    values: dict[str, Any] = {}
    for path in paths:
        if not path.exists():
            raise SeldflowError(
                f"{path}: not found. Work in a project folder; `seldflow init DIR` makes one."
            )
        values = merge(values, read_yaml(path))
    merged, names = merge(values, overrides or {}), [os.path.relpath(path) for path in paths]
    differing = {
        key: merged[key] for key in sorted(merged.keys() - _HARDWARE) if merged[key] != values.get(key)
    }
    return Config(merged, " + ".join(names) or "config", root=root, files=names, departures=repr(differing))


def load_config(path: Path) -> Project:
    return read_config(path).project
