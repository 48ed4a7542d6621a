"""One optimiser step: augmentation, mixed precision, the teacher, and the weight average."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import get_ema_multi_avg_fn

from seldflow.config.training import TrainingSettings
from seldflow.models.network import SeldNetwork
from seldflow.runtime.devices import pick_dtype
from seldflow.training.augmentation import augment
from seldflow.training.losses import supervised_loss, teacher_loss


def learning_rate(progress: float, settings: TrainingSettings, with_teacher: bool) -> float:
    """`progress` runs from 0 to 1."""
    peak = settings.learning_rate or (1e-4 if with_teacher else 1e-3)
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
        self.average = copy.deepcopy(network).to(device).eval() if settings.weight_average else None
        self.optimizer = torch.optim.Adam(network.parameters(), fused=True)
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self._forward = DistributedDataParallel(network) if distributed.is_initialized() else network
        torch.backends.cudnn.benchmark = True

    def step(self, step: int, progress: float, features: Tensor, targets: Tensor, seed: int) -> Tensor:
        """One update. Its random numbers follow from `seed` and `step`, so there is no state to save."""
        settings, network = self.settings, self.network
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        rng = np.random.default_rng([seed, 2, step, rank])
        seeder = torch.cuda if self.device.type == "cuda" else torch.default_generator
        seeder.manual_seed(int(rng.integers(2**63)))
        features, targets = (tensor.to(self.device, non_blocking=True) for tensor in (features, targets))
        weight = augment(features, network.mean[: network.audio_channels], network.kind, settings, rng)
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            output = self._forward(features)
            guidance = self.teacher(features) if self.teacher else None
        loss = supervised_loss(output, targets, settings.loss)
        if weight != 1:
            loss = weight * loss + (1 - weight) * supervised_loss(output, targets.roll(1, 0), settings.loss)
        if guidance:
            guided = teacher_loss(output, guidance, settings.loss)
            loss = settings.loss.student_weight * loss + settings.loss.teacher_weight * guided
        self.optimizer.param_groups[0]["lr"] = learning_rate(progress, settings, self.teacher is not None)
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
