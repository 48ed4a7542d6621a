"""References without a direction."""

from pathlib import Path

import numpy as np
import pytest
from factories import labels

from seldflow.inference.thresholds import tune_thresholds
from seldflow.reporting.figures import timeline
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import summarize
from seldflow.scoring.notes import caveats
from seldflow.video.drawing import Overlay
from seldflow.video.people import People

NONE = np.nan, np.nan


def score(found, wanted, edition="2023"):
    counts = count(labels(found), labels(wanted), 3, edition, length=20)
    return summarize(np.array([counts, counts]), ["a", "b", "c"], edition, jackknife=True)


@pytest.mark.parametrize("edition", ["2023", "2024"])
@pytest.mark.parametrize("direction", [(123, 45), NONE])
def test_class_and_time_decide_and_no_angle_is_reported(edition, direction):
    scores = score(
        [(0, 0, *direction, 1), (10, 1, *direction, 1)], [(0, 0, *NONE, 1), (10, 0, *NONE, 1)], edition
    )
    assert scores["per_class"]["F"] == pytest.approx([2 / 3, 0, 0])
    assert [scores["LE"], scores["micro"]["LE"], *scores["per_class"]["LE"]] == [None] * 5
    assert scores["jackknife_95"]["LE"] == [None, None]
    assert "detection alone" in caveats(scores)[0]
    if edition == "2023":
        assert scores["per_class"]["SELD"][0] == pytest.approx((1 / 2 + 1 / 3 + 1 / 2) / 3)


def test_only_references_with_a_direction_make_up_the_angle():
    wanted = [(0, 0, 0, 0), (1, 0, *NONE), (10, 0, *NONE), (10, 1, *NONE)]
    scores = score([(0, 0, 30, 0), (1, 0, 0, 0), (10, 0, 0, 0), (10, 1, 0, 0)], wanted)
    assert scores["per_class"]["LE"] == [pytest.approx(30), None, 180]
    assert scores["per_class"]["F"] == [0.5, 1, 0]
    assert scores["undirected"] == {"share": 0.75, "classes": ["b"]}


def test_a_reference_without_a_direction_does_not_take_another_ones_hit():
    scores = score([(0, 0, 10, 0)], [(0, 0, *NONE), (0, 0, 0, 0)])
    assert scores["per_class"]["LE"][0] == pytest.approx(10)


def test_a_prediction_without_a_direction_does_not_locate():
    scores = score([(0, 0, *NONE)], [(0, 0, 0, 0)])
    assert [scores["per_class"][name][0] for name in ("F", "LR", "LE")] == [0, 1, pytest.approx(180)]


def test_thresholds_are_tuned_for_detection():
    outputs = np.zeros((40, 1, 1, 5), np.float32)
    outputs[:20, 0, 0, :2] = 0.32
    truth = labels([(frame, 0, *NONE) for frame in range(20)])
    assert tune_thresholds([(outputs, truth)], 0.5, 15) == [0.3]


def test_the_timeline_shows_them():
    pictures = {
        timeline(labels([(0, 0, *NONE), (n, 0, *NONE), (9, 0, *NONE)]), labels([]), ["a"]) for n in (3, 6)
    }
    assert len(pictures) == 2


def test_a_picture_names_them_in_its_corner_and_marks_no_place():
    overlay = Overlay(
        Path("unread.mp4"), People.join([]), 0.0, labels=labels([(0, 0, *NONE)]), classes=["Dog"]
    )
    blank = np.zeros((480, 960, 3), np.uint8)
    rows, columns = np.nonzero(overlay._draw(0, blank).any(axis=-1))
    assert max(rows.max(), columns.max()) < 60
