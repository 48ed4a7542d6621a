"""Wang et al.'s equation 1: a clip's class scores above thd1, and every foreign tag below thd2."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seldflow.config.events import ClassFilter, FilterSettings
from seldflow.events.ontology import Ontology


class Evidence(NamedTuple):
    """All that the thresholds need to know about a clip."""

    own: float
    foreign: float
    foreign_tag: str


@dataclass(frozen=True)
class ClassRule:
    thd1: float
    thd2: float
    own: np.ndarray
    """The tagger's outputs that stand for the class."""
    foreign: np.ndarray
    """Those that speak against it."""
    tag_names: Sequence[str]

    def weigh(self, scores: np.ndarray) -> Evidence:
        """From one clip's scores (tags,)."""
        own = float(scores[self.own].max(initial=0))
        if not len(self.foreign):
            return Evidence(own, 0.0, "")
        strongest = self.foreign[scores[self.foreign].argmax()]
        return Evidence(own, float(scores[strongest]), self.tag_names[strongest])

    def objection(self, evidence: Evidence) -> str:
        """Why the clip is rejected; empty if it is kept."""
        if not len(self.own):
            return "class unknown to the tagger"
        if evidence.own <= self.thd1:
            return "own score too low"
        return "foreign tag too high" if evidence.foreign >= self.thd2 else ""


def class_rules(
    ids: Mapping[str, Sequence[str]], tags: Sequence[str], ontology: Ontology, settings: FilterSettings
) -> dict[str, ClassRule]:
    """Relatives of a class fire along with it, so they are not foreign, unless they are another target."""
    neutral = {*settings.neutral, *ontology.descendants(settings.neutral)}
    targets = {tag for own in ids.values() for tag in own}
    names = [ontology.names.get(tag, tag) for tag in tags]
    rules = {}
    for name, own in ids.items():
        special = settings.classes.get(name, ClassFilter())
        related = ontology.ancestors(own) | ontology.descendants(own) | neutral
        exempt = (related - targets) | {*own, *special.allow}
        rules[name] = ClassRule(
            settings.thd1 if special.thd1 is None else special.thd1,
            settings.thd2 if special.thd2 is None else special.thd2,
            np.flatnonzero([tag in own for tag in tags]),
            np.flatnonzero([tag not in exempt for tag in tags]),
            names,
        )
    return rules
