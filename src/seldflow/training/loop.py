"""The training loop: validation, curves, and resumption."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from seldflow.config.training import TrainingSettings
from seldflow.errors import SeldflowError
from seldflow.files.seals import verify_unsealed
from seldflow.models.checkpoint import load_tensors, save_tensors
from seldflow.models.network import SeldNetwork
from seldflow.runtime.devices import describe
from seldflow.runtime.progress import task_name
from seldflow.training.batches import Batches
from seldflow.training.stepper import Stepper

_SAVE_EVERY_S = 120
_REPORT_EVERY_S = 20
_CURVE_POINTS = 200
_MAX_STEPS_UNCHECKED = 50


@dataclass
class History:
    steps: int = 0
    seconds: float = 0.0
    """Spent on steps. Validation and saving do not count."""
    milestones: int = 0
    losses: list[list[float]] = field(default_factory=list)
    """[step, mean loss since the point before]"""
    validation_scores: list[list[float]] = field(default_factory=list)
    """[step, SELD]"""
    best: dict[str, Tensor] | None = None

    def progress(self, settings: TrainingSettings) -> float:
        by_time = self.seconds / 60 / settings.minutes if settings.minutes else 0.0
        return min(1.0, max(self.steps / settings.steps, by_time)) if settings.steps else 1.0

    def note_score(self, score: float, network: SeldNetwork) -> None:
        if all(score <= earlier for _, earlier in self.validation_scores):
            self.best = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}
        self.validation_scores.append([self.steps, score])

    def describe(self, settings: TrainingSettings, measure: str) -> str:
        """A line for the terminal, which several trainings may share."""
        progress, of_all = self.progress(settings), "" if settings.minutes else f" of {settings.steps}"
        facts = [f"step {self.steps}{of_all}", f"loss {self.losses[-1][1]:.4g}"]
        if self.validation_scores:
            facts.append(f"validation {measure} {self.validation_scores[-1][1]:.3f}")
        left = timedelta(seconds=round(self.seconds * (1 - progress) / progress))
        return f"{task_name() or 'Training'}: {', '.join(facts)}, {left} left"


def _resume(stepper: Stepper, path: Path) -> History:
    if not path.exists():
        return History()
    verify_unsealed(path)
    saved = load_tensors(path)
    history = History(**saved.pop("history"))
    print(f"Resuming at step {history.steps}.", file=sys.stderr)
    for name, state in saved.items():
        if state:
            stepper.parts()[name].load_state_dict(state)
    return history


def _mean_loss(losses: list[Tensor], step: int) -> float:
    loss = torch.stack(losses).mean().item()
    if not math.isfinite(loss):
        raise SeldflowError(
            f"Training stopped: the loss is {loss} at step {step}. Lower training.learning_rate, or set "
            "training.precision to float32."
        )
    return loss


def _run_name() -> str:
    """TensorBoard calls a run by its folder."""
    return task_name().partition(";")[0].replace("/", "-")[:120]


def fit(
    stepper: Stepper,
    batches: Batches,
    validate: Callable[[SeldNetwork], float] | None,
    folder: Path,
    measure: str = "SELD",
) -> dict[str, Any]:
    """Train, leave the chosen weights in `stepper.network`, and return a record of the run.

    `folder` holds the TensorBoard curves and, until the caller removes it, `resume.pt`. `measure` names what
    `validate` returns.
    """
    settings, history = stepper.settings, _resume(stepper, folder / "resume.pt")
    leads = not distributed.is_initialized() or distributed.get_rank() == 0
    on_gpu = stepper.device.type == "cuda"
    steps = range(history.steps, settings.steps if history.progress(settings) < 1 else 0)
    workers = min(8, torch.get_num_threads()) if on_gpu else 0
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, pin_memory=on_gpu)
    log_every = min(_MAX_STEPS_UNCHECKED, max(1, settings.steps // _CURVE_POINTS))
    curves = SummaryWriter(str(folder / _run_name()), purge_step=history.steps + 1) if leads else None
    judged, recent = stepper.average or stepper.network, []
    saved_at = reported_at = ticked_at = time.monotonic()
    for step, (features, targets) in zip(steps, loader, strict=True):
        recent.append(stepper.step(step, history.progress(settings), features, targets, batches.seed))
        # The first step also starts workers and tunes kernels, which is no part of a time budget.
        history.seconds += (time.monotonic() - ticked_at) * (step > steps.start)
        history.steps, ticked_at = step + 1, time.monotonic()
        reached = math.floor(history.progress(settings) * settings.validations + 1e-9)
        at_milestone, history.milestones = reached > history.milestones, reached
        if history.steps % log_every and not at_milestone:
            continue
        # Looking at the loss makes a GPU wait, so it is checked in runs of steps, and always before a save.
        loss, recent = _mean_loss(recent, history.steps), []
        paused_at = time.monotonic()
        if curves:
            history.losses.append([history.steps, loss])
            curves.add_scalar("train/loss", loss, history.steps)
            curves.add_scalar("train/learning_rate", stepper.optimizer.param_groups[0]["lr"], history.steps)
            if at_milestone and validate:
                history.note_score(score := validate(judged.eval()), judged)
                stepper.network.train()
                curves.add_scalar(f"validation/{measure}", score, history.steps)
            if at_milestone or paused_at - reported_at > _REPORT_EVERY_S:
                print(history.describe(settings, measure), file=sys.stderr, flush=True)
                reported_at = paused_at
            if at_milestone or paused_at - saved_at > _SAVE_EVERY_S:
                states = {name: part.state_dict() for name, part in stepper.parts().items()}
                save_tensors(folder / "resume.pt", {"history": vars(history), **states})
                saved_at = time.monotonic()
        ticked_at += time.monotonic() - paused_at
        if reached == settings.validations:
            break
    if curves:
        curves.close()
    stepper.network.load_state_dict(history.best or judged.state_dict())
    kept = ("steps", "seconds", "losses", "validation_scores")
    return describe(stepper.device, stepper.dtype) | {name: getattr(history, name) for name in kept}
