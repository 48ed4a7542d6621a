import numpy as np
import pytest
import torch
from factories import labels, unit

from seldflow.config.classes import STARSS_CLASSES
from seldflow.config.inference import DecodingSettings, PredictionSettings
from seldflow.inference.clips import ClipSource
from seldflow.inference.decoding import decode
from seldflow.inference.ensembles import average
from seldflow.inference.fusion import fuse
from seldflow.inference.thresholds import tune_thresholds
from seldflow.inference.windows import predict_recording
from seldflow.models.network import Output


def tracks(*lengths_and_azimuths):
    """One frame and class."""
    rows = [
        [length, *(length * unit(azimuth, 0)), 1 + n]
        for n, (length, azimuth) in enumerate(lengths_and_azimuths)
    ]
    return np.array(rows, "f4")[None, :, None]


@pytest.mark.parametrize(
    ("outputs", "azimuths"),
    [
        (tracks((0.9, 0), (0.5, 90), (0.6, 16)), [0, 16]),
        (tracks((0.9, 0), (0.9, 90), (0.9, 10)), [5, 90]),
        (tracks((0.9, 0), (0.4, 90), (0.9, 10)), [5]),
        (tracks((0.9, 0), (0.9, 12), (0.9, 24)), [12]),
        (tracks((0.9, 0), (0.4, 10), (0.1, 10)), [0]),
    ],
)
def test_tracks_are_unified_by_the_official_rule(outputs, azimuths):
    assert sorted(decode(outputs).azimuth_deg) == pytest.approx(azimuths, abs=1e-4)


def test_an_ensemble_averages_the_most_active_tracks():
    two_heads = np.array([0.6, 0, 0.2, 0, 4], "f4").reshape(1, 1, 1, 5)
    merged = average([tracks((0.2, 180), (0.6, 0), (0.3, 90)), two_heads])
    assert merged.ravel() == pytest.approx([0.18**0.5, 0.3, 0.3, 0, 3], abs=1e-6)
    assert (len(decode(merged, 0.4)), len(decode(merged, 0.5))) == (1, 0)


def test_fusion_takes_the_nearest_fitting_keypoint_within_the_threshold():
    keypoints = np.zeros((2, 6, 5, 3))
    keypoints[0, 0, 0], keypoints[0, 1, 0], keypoints[0, 1, 2], keypoints[0, 0, 4] = (
        unit(a, 0) for a in (170, -175, 60, 100)
    )
    before_and_after = [
        (0, 1, 179, -175),
        (0, 2, 141, 170),
        (0, 1, 139, 139),
        (0, 10, 50, 60),
        (0, 0, 50, 50),
    ]
    before_and_after += [(0, 6, 79, 100), (0, 3, 171, 171), (1, 1, 171, 171), (5, 1, 171, 171)]
    events = labels([(*row[:3], 0) for row in before_and_after])
    fused = fuse(events, keypoints, STARSS_CLASSES, DecodingSettings())
    assert fused.azimuth_deg == pytest.approx([row[3] for row in before_and_after])
    own = DecodingSettings(fusion_deg=5, fusion_keypoints={"Telephone": "mouth"})
    assert np.flatnonzero(
        fuse(events, keypoints, STARSS_CLASSES, own).azimuth_deg != events.azimuth_deg
    ).tolist() == [6]


def test_thresholds_separate_each_class_and_absent_classes_keep_the_default():
    outputs = np.zeros((40, 1, 3, 5), "f4")
    outputs[..., 1] = 1
    outputs[:20, 0, :, 0], outputs[20:, 0, :, 0] = (0.12, 0.72, 0.7), (0.28, 0.9, 0.7)
    truth = labels([(frame, kind, 0, 0) for frame in range(20, 40) for kind in (0, 1)])
    assert tune_thresholds([(outputs, truth)], 0.5, 15) == pytest.approx([0.25, 0.75, 0.5])


def test_2024_thresholds_maximise_the_f_score_of_frames():
    outputs = np.zeros((40, 1, 1, 5), "f4")
    outputs[..., 1] = outputs[..., 4] = 1
    # One confident frame in each second is enough for 2023. The last second is a false alarm.
    outputs[:, 0, 0, 0] = np.tile([0.9, *[0.32] * 9], 4)
    outputs[30:, 0, 0, 0] = 0.12
    truth = labels([(frame, 0, 0, 0, 1) for frame in range(30)] + [(40, 0, 0, 0, 1)])
    assert tune_thresholds([(outputs, truth)], 0.5, 15) == [0.5]
    assert tune_thresholds([(outputs, truth)], 0.5, 15, "2024") == pytest.approx([0.3])


class IntensityReader:
    """Points along the intensity vector plus a bias, and reports as distance how central each frame is."""

    mean, detection, n_tracks, n_classes = torch.zeros(7, 64), None, 1, 1

    def __call__(self, features):
        vectors = features[:, ::5, None, None, [6, 4, 5], 0] + torch.tensor([0.1, 0.2, 0.3])
        place = torch.arange(vectors.shape[1])
        return Output(
            vectors,
            None,
            torch.minimum(place, place.flip(0)).float()[:, None, None].expand(vectors.shape[:-1]),
        )


@pytest.mark.parametrize("frames", [1, 19, 20, 21, 237])
@pytest.mark.parametrize("average_swaps", [False, True])
def test_windows_cover_any_length_exactly_and_swaps_are_undone(frames, average_swaps):
    features = np.random.default_rng(0).normal(size=(frames * 5 + 3, 7, 64)).astype("f4")
    settings = PredictionSettings(average_swaps=average_swaps)
    outputs = predict_recording(IntensityReader(), ClipSource("foa-iv", features), 2, settings)[:, 0, 0]
    # Over the eight symmetries, a constant bias cancels.
    bias = 0 if average_swaps else np.array([0.1, 0.2, 0.3])
    assert outputs[:, 1:4] == pytest.approx(features[: frames * 5 : 5, [6, 4, 5], 0] + bias, abs=1e-5)
    assert (outputs[5:-5, 4] >= 5).all()
