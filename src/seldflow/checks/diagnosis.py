"""One finding for a dataset whose labelled directions are not those in its audio."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from seldflow.checks import microphones
from seldflow.checks.directions import (
    AGREEING_DEG,
    HOPELESS_DEG,
    MIN_FRAMES,
    disagreement_deg,
    is_explained,
    likely_cause,
)
from seldflow.checks.findings import Findings
from seldflow.errors import some
from seldflow.recordings.exports import LabelPlace
from seldflow.spatial.arrays import MicrophoneArray

_MOST_WAVES = 400
_RARE_SHARE = 0.1


class Measured(NamedTuple):
    """Of one file, or of several together."""

    pairs: np.ndarray
    """Measured and labelled directions (2, frame, 3)."""
    waves: np.ndarray | None = None
    """For a microphone array, what they were measured from (frame, frequency, channel)."""


class _Cause(NamedTuple):
    text: str
    directions: np.ndarray
    """The measured ones (frame, 3), once the mistake is undone."""


def diagnose(
    dataset: str, groups: Mapping[MicrophoneArray | None, Mapping[LabelPlace, Measured]], findings: Findings
) -> None:
    """`groups` has the files' measurements by array, and under None those of FOA.

    FOA and MIC share their labels. So FOA's finding stands for both, and if FOA agrees, they are right.
    """
    labels_are_right = False
    for array in sorted(groups, key=lambda array: array is not None):
        files = {path: found for path, found in groups[array].items() if found.pairs.shape[1]}
        if sum(found.pairs.shape[1] for found in files.values()) < MIN_FRAMES:
            continue
        if finding := _Audio(files, array, labels_are_right).finding():
            text, is_error = finding
            (findings.errors if is_error else findings.warnings).append(f"Dataset {dataset}: {text}")
            return
        labels_are_right = array is None and all(set(group) <= set(files) for group in groups.values())


class _Audio:
    """A dataset's files in one format."""

    def __init__(
        self, files: Mapping[LabelPlace, Measured], array: MicrophoneArray | None, labels_are_right: bool
    ) -> None:
        self.files, self.array, self.labels_are_right = files, array, labels_are_right
        self.span = array.span if array else None
        self.format = "MIC" if array else "FOA"

    def finding(self) -> tuple[str, bool] | None:
        """The text, and whether it is an error."""
        everything = self._pooled(list(self.files))
        judged = [path for path, found in self.files.items() if found.pairs.shape[1] >= MIN_FRAMES]
        off = [path for path in judged if self._off_deg(self.files[path]) >= AGREEING_DEG]
        # A whole dataset has enough directions to tell the causes apart. One file may have a single one.
        if cause := self._cause(everything):
            spoilt = self._still_off(list(self.files), cause).intersection(judged).difference(off)
            if len(spoilt) <= _RARE_SHARE * len(judged):
                return f"{self._fact(everything)}. Most likely {cause.text}.", True
        shared = self._cause(self._pooled(off)) if off else None
        if shared and len(self._still_off(off, shared)) <= _RARE_SHARE * len(off):
            return f"{self._fact_about(off)} Most likely {shared.text}.", bool(cause)
        expected = "of the declared array" if self.array else "FOA"
        advice = f"Check that the audio is {expected} and that these are its labels."
        if doubtful := [path for path in off if self._is_doubtful(self.files[path])]:
            return f"{self._fact_about(doubtful)} No one mistake explains them. {advice}", bool(cause)
        if self._off_deg(everything) > HOPELESS_DEG:
            return f"{self._fact(everything)}. {advice}", False
        return None

    def _pooled(self, paths: Sequence[LabelPlace]) -> Measured:
        pairs = np.concatenate([self.files[path].pairs for path in paths], axis=1)
        return Measured(
            pairs, np.concatenate([self.files[path].waves for path in paths]) if self.array else None
        )

    def _off_deg(self, found: Measured) -> float:
        return disagreement_deg(found.pairs, self.span)

    def _is_doubtful(self, found: Measured) -> bool:
        return self._off_deg(found) > HOPELESS_DEG or bool(likely_cause(found.pairs, self.span))

    def _still_off(self, paths: Sequence[LabelPlace], cause: _Cause) -> set[LabelPlace]:
        ends = np.cumsum([self.files[path].pairs.shape[1] for path in paths])
        return {
            path
            for path, directions in zip(paths, np.split(cause.directions, ends[:-1]), strict=True)
            if disagreement_deg(np.stack([directions, self.files[path].pairs[1]]), self.span) >= AGREEING_DEG
        }

    def _fact(self, found: Measured) -> str:
        if (off_deg := self._off_deg(found)) < AGREEING_DEG:
            return "the MIC audio does not fit the array's geometry"
        return f"the labelled directions lie {off_deg:.0f} degrees from those in the {self.format} audio"

    def _fact_about(self, paths: Sequence[LabelPlace]) -> str:
        names = some([str(path) for path in paths])
        return f"in {len(paths)} of {len(self.files)} file(s), {self._fact(self._pooled(paths))}: {names}."

    def _cause(self, found: Measured) -> _Cause | None:
        of_channels, is_certain = self._channel_cause(found)
        if self._off_deg(found) < AGREEING_DEG or is_certain:
            return of_channels if is_certain else None
        of_labels = likely_cause(found.pairs, self.span, is_foa=not self.array)
        if not of_channels or not is_explained(found.pairs, of_channels.directions, self.span):
            return _Cause(*of_labels) if of_labels else None
        if not of_labels or self.labels_are_right:
            return of_channels
        # Numbering a symmetric array's microphones otherwise turns or mirrors what it hears.
        return _Cause(f"{of_labels[0]}. If the labels are right, {of_channels.text}", of_labels[1])

    def _channel_cause(self, found: Measured) -> tuple[_Cause | None, bool]:
        """The order that fits the labels best, and whether no other labels could explain the audio as well.

        Among many microphones, two that are swapped hardly move a direction, but they bend every wavefront.
        """
        if not self.array or found.waves is None:
            return None, False
        sample = slice(None, None, len(found.waves) // _MOST_WAVES + 1)
        waves, labelled = found.waves[sample], found.pairs[1, sample]
        order = microphones.best_order(waves, labelled, self.array)
        if order == sorted(order):
            return None, False
        cause = _Cause(
            microphones.describe_order(order), microphones.locate(found.waves[..., order], self.array)
        )
        return cause, microphones.fits_better(order, waves, labelled, self.array)
