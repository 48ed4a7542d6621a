"""The optimisation loop: mixed precision, several processes, validation and resumption."""

import copy
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from seldflow.config.training import TrainingSettings
from seldflow.errors import SeldflowError
from seldflow.models.checkpoint import load_tensors, save_tensors
from seldflow.models.network import SeldNetwork
from seldflow.runtime.devices import describe, pick_dtype
from seldflow.runtime.progress import track
from seldflow.training.batches import Batches, augment
from seldflow.training.losses import supervised_loss, teacher_loss

_SAVE_EVERY_S = 120
_CURVE_POINTS = 200
_MAX_STEPS_UNCHECKED = 50


def learning_rate(step: int, settings: TrainingSettings, with_teacher: bool) -> float:
    peak = settings.learning_rate or (1e-4 if with_teacher else 1e-3)
    progress = step / settings.steps
    if settings.schedule == "constant":
        return peak
    if progress < 0.1:
        return peak * (0.01 + 0.99 * progress / 0.1)
    return peak * 0.05 ** max(0.0, (progress - 0.7) / 0.3)


class Stepper:
    """A network with its optimiser, on one device."""

    def __init__(
        self,
        network: SeldNetwork,
        settings: TrainingSettings,
        device: torch.device,
        teacher: SeldNetwork | None = None,
    ) -> None:
        self.settings, self.device, self.dtype = settings, device, pick_dtype(settings.precision, device)
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.teacher = teacher.to(device).eval().requires_grad_(False) if teacher else None
        self.average = copy.deepcopy(network).eval() if settings.weight_average else None
        self.optimizer = torch.optim.Adam(network.parameters(), fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self._forward = DistributedDataParallel(network) if distributed.is_initialized() else network
        torch.backends.cudnn.benchmark = True

    def step(self, step: int, features: Tensor, targets: Tensor, seed: int) -> Tensor:
        """One update. Its random numbers follow from `seed` and `step`, so there is no state to save."""
        settings, network = self.settings, self.network
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        rng = np.random.default_rng([seed, 2, step, rank])
        seeder = torch.cuda if self.device.type == "cuda" else torch.default_generator
        seeder.manual_seed(int(rng.integers(2**63)))
        features, targets = (tensor.to(self.device, non_blocking=True) for tensor in (features, targets))
        weight = augment(features, network.mean[: network.audio_channels], settings, rng)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output = self._forward(features)
            guidance = self.teacher(features) if self.teacher else None
        loss = supervised_loss(output, targets, settings.loss)
        if weight != 1:
            loss = weight * loss + (1 - weight) * supervised_loss(output, targets.roll(1, 0), settings.loss)
        if guidance:
            guided = teacher_loss(output, guidance, settings.loss)
            loss = settings.loss.student_weight * loss + settings.loss.teacher_weight * guided
        self.optimizer.param_groups[0]["lr"] = learning_rate(step, settings, self.teacher is not None)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if self.average:
            # A short memory at first, so that the random start does not linger in the average.
            update = get_ema_multi_avg_fn(min(settings.weight_average, step / (step + 9)))
            update(*(_real_tensors(model) for model in (self.average, network)), None)
        return loss.detach()

    def parts(self) -> dict[str, Any]:
        """All that has a state to save."""
        parts = {"network": self.network, "optimizer": self.optimizer, "scaler": self.scaler}
        return parts | ({"average": self.average} if self.average else {})


def _real_tensors(model: torch.nn.Module) -> list[Tensor]:
    return [tensor.data for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]


@dataclass
class Progress:
    step: int
    losses: list[list[float]]
    """[step, mean loss since the point before]"""
    scores: list[list[float]]
    """[step, validation SELD]"""
    best: dict[str, Tensor] | None = None
    seconds: float = 0.0


def fit(
    stepper: Stepper, batches: Batches, validate: Callable[[SeldNetwork], float] | None, folder: Path
) -> dict[str, Any]:
    """Train, leave the chosen weights in `stepper.network`, and return a record of the run.

    `folder` holds the TensorBoard curves and, until the caller removes it, `resume.pt`.
    """
    from torch.utils.tensorboard import SummaryWriter

    settings, resume = stepper.settings, folder / "resume.pt"
    leads = not distributed.is_initialized() or distributed.get_rank() == 0
    progress = Progress(0, [], [])
    if resume.exists():
        saved = load_tensors(resume)
        progress = Progress(**saved.pop("progress"))
        print(f"Resuming at step {progress.step}.", file=sys.stderr)
        for name, state in saved.items():
            if state:
                stepper.parts()[name].load_state_dict(state)
    on_gpu = stepper.device.type == "cuda"
    steps = range(progress.step, settings.steps)
    workers = min(8, torch.get_num_threads()) if on_gpu else 0
    loader = DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, pin_memory=on_gpu)
    milestones = {
        math.ceil(n * settings.steps / settings.validations) for n in range(1, settings.validations + 1)
    }
    log_every = min(_MAX_STEPS_UNCHECKED, max(1, settings.steps // _CURVE_POINTS))
    curves = SummaryWriter(str(folder), purge_step=progress.step + 1) if leads else None
    judged, recent, saved_at = stepper.average or stepper.network, [], time.monotonic()
    for step, (features, targets) in zip(track(steps, "Training") if leads else steps, loader, strict=True):
        recent.append(stepper.step(step, features, targets, batches.seed))
        progress.step = done = step + 1
        if done % log_every and done not in milestones:
            continue
        # Looking at the loss makes a GPU wait, so it is checked in runs of steps, and always before a save.
        loss, recent = torch.stack(recent).mean().item(), []
        if not math.isfinite(loss):
            raise SeldflowError(
                f"Training stopped: the loss is {loss} at step {done}. Lower training.learning_rate, or set "
                "training.precision to float32."
            )
        if not curves:
            continue
        progress.losses.append([done, loss])
        curves.add_scalar("train/loss", loss, done)
        curves.add_scalar("train/learning_rate", stepper.optimizer.param_groups[0]["lr"], done)
        if done in milestones and validate:
            score = validate(judged.eval())
            stepper.network.train()
            if all(score <= earlier for _, earlier in progress.scores):
                progress.best = {
                    name: value.to("cpu", copy=True) for name, value in judged.state_dict().items()
                }
            progress.scores.append([done, score])
            curves.add_scalar("validation/SELD", score, done)
        if done in milestones or time.monotonic() - saved_at > _SAVE_EVERY_S:
            progress.seconds, saved_at = progress.seconds + time.monotonic() - saved_at, time.monotonic()
            states = {name: part.state_dict() for name, part in stepper.parts().items()}
            save_tensors(resume, {"progress": vars(progress), **states})
    if curves:
        curves.close()
    stepper.network.load_state_dict(progress.best or judged.state_dict())
    curve_record = {
        "losses": progress.losses,
        "validation_scores": progress.scores,
        "seconds": progress.seconds,
    }
    return describe(stepper.device, stepper.dtype) | curve_record
