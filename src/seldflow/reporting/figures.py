"""The report's figures, each as a data URL."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seldflow.recordings.labels import Labels
from seldflow.spatial.timing import LABEL_RATE

# Names are the user's text, in which a dollar sign is no formula.
STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}
_COLOURS = [matplotlib.colormaps["tab20"]((2 * n + n // 10) % 20) for n in range(20)]


def _figure(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((10, height), dpi=110, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def _url(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _legend(figure: Figure, names: Mapping[int, str]) -> None:
    marks = [Line2D([], [], color=_COLOURS[number % 20], linewidth=3) for number in names]
    figure.legend(
        marks, list(names.values()), loc="outside right upper", frameon=False, ncols=1 + len(names) // 15
    )


def training_curves(records: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    """A colour for each experiment, and a line for each of its networks."""
    figure, axes = _figure(1, 2, 3.2)
    for number, runs in enumerate(records.values()):
        for run in runs:
            for axis, curve, marker in zip(axes, ("losses", "validation_scores"), ("", "."), strict=True):
                axis.plot(
                    *np.reshape(run[curve], (-1, 2)).T,
                    color=_COLOURS[number % 20],
                    linewidth=1,
                    marker=marker,
                )
    axes[0].set(xlabel="step", title="Training loss", yscale="log")
    axes[0].yaxis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
    axes[0].yaxis.set_major_formatter("{x:g}")
    axes[0].yaxis.set_minor_formatter(matplotlib.ticker.NullFormatter())
    measures = {run.get("validation_measure", "SELD") for runs in records.values() for run in runs}
    axes[1].set(xlabel="step", title=f"Validation {' or '.join(sorted(measures))}", ylim=(0, None))
    _legend(figure, dict(enumerate(records)))
    return _url(figure)


def timeline(truth: Labels, predicted: Labels, classes: Sequence[str]) -> str:
    """Events without a direction get a panel of their own, with a row for each class."""
    shown = np.union1d(truth.class_index, predicted.class_index)
    has_undirected = not (truth.has_direction().all() and predicted.has_direction().all())
    heights = (3, 2, 2) if has_undirected else (3, 2)
    figure, axes = _figure(len(heights), 1, 0.68 * sum(heights), sharex=True, height_ratios=heights)
    for labels, size, alpha in ((truth, 70, 0.12), (predicted, 5, 1)):
        colours = np.array(_COLOURS)[labels.class_index % 20]
        for axis, angles in zip(axes, (labels.azimuth_deg, labels.elevation_deg), strict=False):
            axis.scatter(
                labels.frame / LABEL_RATE, angles, size, colours, marker="s", alpha=alpha, linewidths=0
            )
        if has_undirected:
            undirected = ~labels.has_direction()
            times, rows = (
                labels.frame[undirected] / LABEL_RATE,
                np.searchsorted(shown, labels.class_index[undirected]),
            )
            axes[2].scatter(times, rows, size, colours[undirected], marker="s", alpha=alpha, linewidths=0)
    if has_undirected:
        axes[2].set(ylabel="no direction", ylim=(len(shown), -1), yticks=())
    axes[-1].set(xlabel="time (s)")
    axes[0].set(ylabel="azimuth (°)", ylim=(-190, 190), yticks=range(-180, 181, 90))
    axes[1].set(ylabel="elevation (°)", ylim=(-90, 90), yticks=(-90, 0, 90))
    _legend(figure, {n: classes[n] for n in shown.tolist()})
    return _url(figure)


def class_balance(minutes: Mapping[str, np.ndarray], classes: Sequence[str]) -> str:
    """`minutes` has an array (class,) for each origin of data."""
    figure, axis = _figure(1, 1, 1 + 0.3 * len(classes))
    for number, values in enumerate(minutes.values()):
        places = np.arange(len(classes)) + (number - (len(minutes) - 1) / 2) * 0.4
        axis.bar_label(
            axis.barh(places, values, 0.4, color=_COLOURS[number]), fmt="%.1f", padding=2, fontsize=8
        )
    axis.set_yticks(range(len(classes)), classes)
    axis.set(xlabel="labelled minutes", ylim=(len(classes) - 0.5, -0.5))
    _legend(figure, dict(enumerate(minutes)))
    return _url(figure)


def photograph(rgb: np.ndarray) -> str:
    from PIL import Image

    image = Image.fromarray(rgb)
    image.thumbnail((1280, 1280))
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
