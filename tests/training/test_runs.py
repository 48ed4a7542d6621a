import copy
import multiprocessing
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from factories import cache_recordings, noise, save, unit
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from seldflow import SeldflowError
from seldflow.audio.kinds.choice import kind_of
from seldflow.config.model import ModelSettings
from seldflow.config.training import TrainingSettings
from seldflow.models.checkpoint import load_checkpoint
from seldflow.models.network import SeldNetwork
from seldflow.training.augmentation import augment
from seldflow.training.batches import Batches
from seldflow.training.dataset import Clips
from seldflow.training.holdout import split_for_validation
from seldflow.training.losses import supervised_loss, teacher_loss
from seldflow.training.run import Run, train
from seldflow.training.stepper import Stepper, learning_rate

TINY = ModelSettings(channels=4, width=16, layers=1, heads=2, blocks_per_stage=1, pool_early=True)


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setenv("SELDFLOW_DEVICE", "cpu")


def tiny_run(recordings, model=TINY, **training):
    settings = TrainingSettings(**{"steps": 6, "batch_size": 4, "clip_s": 1, "validations": 2, **training})
    return Run(model, settings, "foa-iv", ["low", "high"], recordings)


def weights(path):
    return torch.cat(
        [value.flatten().float() for value in load_checkpoint(path).network.state_dict().values()]
    )


@pytest.fixture
def steps_taken(monkeypatch):
    """The stepper of each optimiser step in this process."""
    taken, step = [], Stepper.step

    def noted(stepper, *arguments, **options):
        taken.append(stepper)
        return step(stepper, *arguments, **options)

    monkeypatch.setattr(Stepper, "step", noted)
    return taken


def test_the_schedule_warms_up_holds_and_decays():
    rates = [learning_rate(progress, TrainingSettings(), False) for progress in (0, 0.05, 0.1, 0.7, 0.85, 1)]
    assert rates == pytest.approx([1e-5, 5.05e-4, 1e-3, 1e-3, 1e-3 * 0.05**0.5, 5e-5])
    assert learning_rate(0.5, TrainingSettings(), True) == 1e-4


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(recordings, tmp_path, steps_taken):
    run = tiny_run(recordings, steps=120, validations=12, mixup_alpha=0.5, time_masks=1, weight_average=0.9)
    processes = [
        multiprocessing.get_context("spawn").Process(target=train, args=(run, tmp_path / "broken.pt"))
    ]
    processes[0].start()
    while not (tmp_path / "broken/resume.pt").exists():
        assert processes[0].is_alive()
        time.sleep(0.01)
    processes[0].kill()
    processes[0].join()
    time.sleep(1)  # TensorBoard orders event files by the second in which they were opened
    saved_at = torch.load(tmp_path / "broken/resume.pt")["history"]["steps"]
    assert 0 < saved_at < 120
    for name in ("broken", "unbroken"):
        train(run, tmp_path / f"{name}.pt")
    assert torch.equal(weights(tmp_path / "broken.pt"), weights(tmp_path / "unbroken.pt"))
    # Starting afresh would give the same weights, and the best ones may date from before the kill.
    assert len(steps_taken) == (120 - saved_at) + 120
    for part in ("network", "average"):
        resumed, unbroken = (getattr(steps_taken[n], part).state_dict() for n in (0, -1))
        torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    resumed, unbroken = (load_checkpoint(tmp_path / f"{name}.pt").record for name in ("broken", "unbroken"))
    assert resumed["validation_scores"] == unbroken["validation_scores"]
    curves = EventAccumulator(str(tmp_path / "broken")).Reload()
    assert curves.Scalars("validation/SELD")[-1].step == 120
    assert not (tmp_path / "broken/resume.pt").exists()


def test_the_seed_decides_the_weights(recordings, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train(replace(tiny_run(recordings), seed=seed), tmp_path / f"{name}.pt")
    first, again, other = (weights(tmp_path / f"{name}.pt") for name in "abc")
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


class Plain(torch.nn.Module):
    """Without batch statistics or dropout, splitting a batch over processes must change nothing."""

    width = 8

    def __init__(self, in_channels, n_bins):
        super().__init__()
        self.layer = torch.nn.Conv2d(in_channels, self.width, (5, n_bins), stride=5)

    def forward(self, x):
        return self.layer(x).squeeze(3).mT


def test_two_processes_train_like_one(recordings, tmp_path, monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)
    run = tiny_run(recordings, ModelSettings(name="test_runs:Plain"), precision="float32", validation="none")
    train(run, tmp_path / "one.pt")
    train(run, tmp_path / "two.pt", processes=2)
    train(replace(run, training=run.training.model_copy(update={"batch_size": 2})), tmp_path / "half.pt")
    one, two, half = (weights(tmp_path / f"{name}.pt") for name in ("one", "two", "half"))
    assert (one - two).abs().mean() < 1e-6 < 1e-4 < (one - half).abs().mean()


def test_a_loss_that_is_not_finite_stops_the_run(recordings, tmp_path):
    with pytest.raises(SeldflowError, match=r"the loss is (nan|inf) at step \d.*learning_rate"):
        train(tiny_run(recordings, learning_rate=1e30), tmp_path / "a.pt")
    assert not (tmp_path / "a.pt").exists()


def test_a_step_weights_both_mixed_targets_and_the_teacher_sees_the_same_audio(recordings):
    settings = TrainingSettings(steps=9, batch_size=4, clip_s=1, mixup_alpha=5, precision="float32")
    model = TINY.model_copy(update={"dropout": 0})
    student, teacher = (
        SeldNetwork(model.model_copy(update={"video": True}), "foa-iv", 2),
        SeldNetwork(model, "foa-iv", 2),
    )
    before, frozen = copy.deepcopy(student), copy.deepcopy(teacher).eval()
    features, targets = Batches(Clips(recordings, 2, clip_s=1, acs=True, video=True, tracks=1), settings, 0)[
        0
    ]
    mixed = features.clone()
    loss = Stepper(student, settings, torch.device("cpu"), teacher).step(0, 0.0, mixed, targets, seed=0)
    towards = features - features.roll(1, 0)
    share = float(((mixed - features.roll(1, 0)) * towards).sum() / towards.square().sum())
    assert 0.05 < share < 0.95
    output = before(mixed)
    own = share * supervised_loss(output, targets, settings.loss) + (1 - share) * supervised_loss(
        output, targets.roll(1, 0), settings.loss
    )
    assert loss == pytest.approx(
        (own + 0.5 * teacher_loss(output, frozen(mixed[:, :, :7]), settings.loss)).item(), rel=1e-4
    )
    assert all(torch.equal(value, frozen.state_dict()[name]) for name, value in teacher.state_dict().items())


def test_masks_fill_stripes_of_the_audio_and_spare_the_video():
    features = torch.ones(8, 200, 19, 64)
    augment(
        features,
        torch.zeros(7, 64),
        kind_of("foa-iv"),
        TrainingSettings(time_masks=2, frequency_masks=1),
        np.random.default_rng(0),
    )
    assert features[:, :, 7:].all()
    masked = features[:, :, 0] == 0
    assert torch.equal(masked, masked.all(2, keepdim=True) | masked.all(1, keepdim=True))
    assert 0 < masked.all(2).sum(1).max() <= 20
    assert 0 < masked.all(1).sum(1).max() <= 12


@pytest.mark.parametrize("channels", [7, 10])
def test_shifts_and_colour_leave_what_tells_the_direction(channels):
    plain = torch.arange(64.0).expand(16, 3, channels, 64)
    kind = kind_of("foa-iv" if channels == 7 else "mic-gcc")
    shifted, coloured, fill = plain.clone(), plain.clone(), torch.zeros(channels, 64)
    augment(shifted, fill, kind, TrainingSettings(frequency_shift=2), np.random.default_rng(0))
    assert set(shifted[:, 0, 0, 30].tolist()) == {28, 29, 30, 31, 32}
    # Intensity moves with its band, and GCC's lags do not move.
    assert torch.equal(shifted[:, :, 4], shifted[:, :, 0] if channels == 7 else plain[:, :, 4])
    augment(coloured, fill, kind, TrainingSettings(equalizer_db=6), np.random.default_rng(0))
    gains = coloured - plain
    assert 4 < gains.abs().max() <= 6
    assert torch.equal(gains[:, :, :4], gains[:, :1, :1].expand(16, 3, 4, 64))
    assert not gains[:, :, 4:].any()


def test_a_time_budget_ends_a_long_run_with_all_its_validations(
    recordings, tmp_path, steps_taken, monkeypatch
):
    monkeypatch.setattr(time, "monotonic", lambda: float(len(steps_taken)))  # a second for each step
    train(tiny_run(recordings, steps=100, minutes=0.2, validations=4), tmp_path / "a.pt")
    record = load_checkpoint(tmp_path / "a.pt").record
    # The first step is free.
    assert (record["seconds"], record["steps"]) == (12, 13)
    assert [step for step, _ in record["validation_scores"]] == [4, 7, 10, 13]
    assert steps_taken[-1].optimizer.param_groups[0]["lr"] < 2e-4, "the schedule decays within the budget"


@pytest.mark.parametrize(("edition", "kept"), [("2023", 0), ("2024", 2)])
def test_the_checkpoint_is_chosen_as_that_years_baseline_chooses(
    recordings, tmp_path, monkeypatch, edition, kept
):
    """2023 ignores distance. 2024 takes the last of the highest F-scores, whatever the other errors."""
    errors, seen = [(0, 3), (1, 1), (19, 1.9), (21, 1)], []

    def predict(network, source, *_):
        off_deg, times_as_far = errors[len(seen)]
        seen.append(copy.deepcopy(network.state_dict()))
        truth = source.read_labels(0, source.n_frames)
        outputs = np.zeros((source.n_frames, 1, 2, 5), "f4")
        vectors = unit(truth.azimuth_deg, truth.elevation_deg + off_deg).T
        values = np.column_stack([np.ones(len(truth)), vectors, truth.distance_m * times_as_far])
        outputs[truth.frame, 0, truth.class_index] = values
        return outputs

    monkeypatch.setattr("seldflow.training.run.predict_recording", predict)
    train(replace(tiny_run(recordings, steps=4, validations=4), edition=edition), tmp_path / "a.pt")
    chosen = load_checkpoint(tmp_path / "a.pt").network.state_dict()
    assert [n for n, state in enumerate(seen) if all(map(torch.equal, state.values(), chosen.values()))] == [
        kept
    ]


def test_an_epoch_holds_every_clip_once(recordings):
    clips = Clips(recordings, 2, clip_s=1, acs=True, video=False, tracks=1)
    batches = Batches(clips, TrainingSettings(batch_size=8, random_crops=False), 0)
    seen = torch.cat([batches[step][0] for step in range(len(clips) // 8)])
    assert len(seen.flatten(1).unique(dim=0)) == len(clips) == 3 * 3 * 8


def test_a_room_that_alone_has_a_class_is_never_held_out(tmp_path):
    for room in range(6):
        save(tmp_path / f"raw/foa/fold3_room{room}_mix1.wav", noise(1, room, 4))
        (tmp_path / "raw/metadata").mkdir(exist_ok=True)
        (tmp_path / f"raw/metadata/fold3_room{room}_mix1.csv").write_text(
            "0,0,0,0\n" + f"1,{room + 1},0,0\n" * (room != 4)
        )
    recordings = cache_recordings(tmp_path / "raw", tmp_path / "cache", classes="abcdefg")
    training, validation = split_for_validation(recordings, 7, share=0.5)
    assert ([r["room"] for r in validation], len(training)) == (["room4"], 5)


@pytest.mark.parametrize("held_out", [0, 1])
def test_a_student_without_steps_is_its_teacher_and_validates_where_it_did(recordings, tmp_path, held_out):
    # Left to itself, the student would hold out one and the same room, and fit statistics with the swaps.
    marked = [r | {"split": "validation"} if n == held_out else r for n, r in enumerate(recordings)]
    train(tiny_run(marked, acs=False), tmp_path / "teacher.pt")
    student = tiny_run(recordings, TINY.model_copy(update={"video": True}), steps=0)
    train(replace(student, teacher=tmp_path / "teacher.pt", seed=1), tmp_path / "student.pt")
    teacher, student = (load_checkpoint(tmp_path / f"{name}.pt") for name in ("teacher", "student"))
    features = torch.randn(2, 50, 19, 64)
    with_video = student.network(features).packed()[..., :4]
    features[:, :, 7:] = 0
    expected = teacher.network(features[:, :, :7]).packed()[..., :4]
    assert torch.allclose(student.network(features).packed()[..., :4], expected, atol=1e-5)
    assert not torch.allclose(with_video, expected, atol=1e-4)
    assert student.record["validation"] == teacher.record["validation"] == [recordings[held_out]["name"]]


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("precision", ["auto", "float16", "float32"])
@pytest.mark.parametrize("model", [TINY, ModelSettings(name="wang-3", channels=8, width=16, distance=True)])
def test_a_gpu_learns_and_its_checkpoint_loads_on_the_cpu(
    recordings, tmp_path, monkeypatch, precision, model
):
    monkeypatch.setenv("SELDFLOW_DEVICE", "cuda")
    options = {"mixup_alpha": 0.1, "time_masks": 1, "weight_average": 0.9, "learning_rate": 0.005}
    train(
        tiny_run(recordings, model, steps=100, batch_size=16, precision=precision, **options),
        tmp_path / "a.pt",
    )
    record = load_checkpoint(tmp_path / "a.pt").record
    losses = np.array(record["losses"])[:, 1]
    assert record["device"] != "cpu"
    assert losses[-10:].mean() < losses[:3].mean() / 2
