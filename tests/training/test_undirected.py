"""Training on events without a direction."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import labels, unit

from seldflow.cache.labels import load_labels, save_labels
from seldflow.config.inference import PredictionSettings
from seldflow.config.model import ModelSettings
from seldflow.config.training import LossSettings, TrainingSettings
from seldflow.inference.clips import ClipSource
from seldflow.inference.decoding import decode
from seldflow.inference.ensembles import average
from seldflow.inference.windows import predict_recording
from seldflow.models.checkpoint import load_checkpoint
from seldflow.models.network import Output
from seldflow.scoring.counts import count
from seldflow.scoring.metrics import macro
from seldflow.training.losses import adpit_loss, supervised_loss, teacher_loss
from seldflow.training.run import Run, train
from seldflow.training.targets import encode_targets

NONE = np.nan, np.nan
TINY = ModelSettings(channels=4, width=16, layers=1, heads=2, blocks_per_stage=1, pool_early=True)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("SELDFLOW_DEVICE", "cpu")


def targets_of(rows, tracks):
    encode_targets(labels(rows), out := np.empty((1, tracks, 1, 5), np.float32))
    return torch.from_numpy(out)[None]


def output_of(vectors, logit=None, undirected=()):
    tracks = torch.tensor(np.array(vectors), dtype=torch.float32)[None, None, :, None]
    return Output(tracks, None if logit is None else torch.full((1, 1, 1, 1), logit), None, undirected)


@pytest.mark.parametrize(("tracks", "others"), [(1, []), (3, []), (3, [(0, 0, 40, 10)])])
def test_the_loss_is_the_least_that_any_direction_would_give(tracks, others):
    output = output_of(np.random.default_rng(1).uniform(-1, 1, (tracks, 3)))
    grid = [(azimuth, elevation) for azimuth in range(0, 360, 12) for elevation in range(-84, 90, 12)]
    least = min(adpit_loss(output, targets_of([(0, 0, *angles), *others], tracks)) for angles in grid)
    assert 0 <= least - adpit_loss(output, targets_of([(0, 0, *NONE), *others], tracks)) < 0.008


def test_a_separate_direction_head_is_left_alone():
    loss = supervised_loss(output_of([[1, 2, 3]], 0.0), targets_of([(0, 0, *NONE)], 1), LossSettings())
    assert loss == pytest.approx(LossSettings().sed_weight * np.log(2))


def test_a_teacher_passes_on_no_direction_that_it_never_learnt():
    student = output_of([unit(0, 0)], 2.0)
    assert teacher_loss(student, output_of([unit(90, 0)], 2.0, (0,)), LossSettings()) == 0


def test_an_ensemble_keeps_the_activity_of_members_without_directions():
    first, second = (
        output_of([0.8 * unit(azimuth, 0)] * 3, None, (0,)).packed()[0].numpy() for azimuth in (0, 180)
    )
    np.testing.assert_allclose(average([first, second]).ravel()[:4], [0.8, np.nan, np.nan, np.nan], rtol=1e-6)
    knowing = output_of([0.6 * unit(90, 0)]).packed()[0].numpy()
    np.testing.assert_allclose(average([first, knowing]).ravel()[:4], [0.7, 0, 0.3, 0], atol=1e-6)


def without_directions(recordings, folder, classes):
    stripped = []
    for recording in recordings:
        rows = load_labels(recording["labels"])
        gone = np.isin(rows.class_index, classes)
        rows.azimuth_deg[gone] = rows.elevation_deg[gone] = np.nan
        save_labels(path := folder / f"{recording['name']}.h5", rows)
        stripped.append(recording | {"labels": path})
    return stripped


@pytest.mark.integration
@pytest.mark.parametrize(
    ("form", "classes"), [("sed-doa", (0, 1)), ("accdoa", (1,)), ("multi-accdoa", (0, 1))]
)
def test_a_model_learns_to_detect_and_invents_no_direction(recordings, tmp_path, form, classes):
    *seen, unseen = without_directions(recordings, tmp_path, classes)
    settings = TrainingSettings(
        steps=120, batch_size=8, clip_s=1, validations=2, mixup_alpha=0.2, learning_rate=0.005
    )
    model = ModelSettings(**TINY.model_dump(exclude_defaults=True), output=form)
    train(Run(model, settings, "foa-iv", ["low", "high"], seen), tmp_path / "model.pt")
    network = load_checkpoint(tmp_path / "model.pt").network
    raw = predict_recording(network, ClipSource.from_cache(unseen), 1, PredictionSettings(average_swaps=True))
    events, truth = decode(raw), load_labels(unseen["labels"])
    assert (events.has_direction() != np.isin(events.class_index, classes)).all()
    assert macro(count(events, truth, 2, "2024"), "2024", among=list(classes))["F"] > 0.85


def test_directions_come_from_the_model_before_or_from_new_labels(recordings, tmp_path):
    settings = TrainingSettings(steps=1, batch_size=2, clip_s=1, validation="none")
    run = Run(TINY, settings, "foa-iv", ["low", "high"], without_directions(recordings, tmp_path, [1]))

    def undirected(name, **changes):
        train(replace(run, **changes), tmp_path / f"{name}.pt")
        return load_checkpoint(tmp_path / f"{name}.pt").network.undirected

    assert undirected("a") == (1,)
    assert undirected("b", start_from=tmp_path / "a.pt", recordings=recordings) == ()
    assert undirected("c", teacher=tmp_path / "b.pt") == ()
    assert undirected("d", teacher=tmp_path / "a.pt") == (1,)
    assert undirected("e", start_from=tmp_path / "a.pt", only_class=1) == (0,)
