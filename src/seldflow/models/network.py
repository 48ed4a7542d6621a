"""Any backbone with any output form, and the standardisation in front of it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seldflow.audio.kinds.base import FeatureKind
from seldflow.audio.kinds.choice import kind_of
from seldflow.config.model import SIZES, ModelSettings
from seldflow.errors import SeldflowError
from seldflow.models.crnn import VARIANTS, Crnn
from seldflow.models.resnet_conformer import ResNetConformer
from seldflow.models.steering import Steering
from seldflow.runtime.plugins import load_class
from seldflow.spatial.output_parts import Parts, pack
from seldflow.spatial.timing import FEATURES_PER_LABEL
from seldflow.video.gaussians import N_VIDEO_CHANNELS

MAX_TRACKS = 3


class Output(NamedTuple):
    """Each is (batch, frame, track, class), and `vectors` has a last axis of x, y, z."""

    vectors: Tensor
    logits: Tensor | None  # only where detection has a head of its own
    distance_m: Tensor | None
    undirected: tuple[int, ...] = ()  # the classes whose vectors point nowhere in particular

    def activity(self) -> Tensor:
        return self.vectors.norm(dim=-1) if self.logits is None else self.logits.sigmoid()

    def directed(self) -> Tensor:
        """Whether each class (class,) has a direction."""
        flags = [index not in self.undirected for index in range(self.vectors.shape[3])]
        return torch.tensor(flags, device=self.vectors.device)

    def packed(self) -> Tensor:
        """(batch, frame, track, class, value), with NaN for a distance or direction that was not learnt."""
        activity, direction = self.activity(), self.vectors
        if self.undirected:
            directed = self.directed()
            direction = direction.where(directed[:, None], torch.nan)
            # Only directions tell tracks apart, so the first stands for all.
            merged = functional.pad(activity.mean(2, keepdim=True), (0, 0, 0, activity.shape[2] - 1))
            activity = activity.where(directed, merged)
        distance = torch.full_like(activity, torch.nan) if self.distance_m is None else self.distance_m
        return pack(Parts(activity, direction, distance), torch.cat)


def _backbone(settings: ModelSettings, in_channels: int, n_bins: int) -> Any:
    sizes = settings.model_dump(include=SIZES, exclude_none=True)
    if settings.name in VARIANTS or settings.name == "resnet-conformer":
        heads = settings.heads or (VARIANTS[settings.name].heads if settings.name in VARIANTS else 8)
        if sizes.get("width", 128 if settings.name in VARIANTS else 256) % heads:
            raise SeldflowError(f"model.width must be a multiple of model.heads, which is {heads}.")
        if settings.name in VARIANTS:
            return Crnn(in_channels, n_bins, VARIANTS[settings.name], **sizes)
        shape = settings.model_dump(include={"blocks_per_stage", "pool_early"})
        return ResNetConformer(in_channels, n_bins, **sizes, **shape)
    own = load_class(settings.name, {}, role="model")
    if not issubclass(own, nn.Module):
        raise SeldflowError(f"The model {settings.name} must be a torch.nn.Module.")
    backbone = own(in_channels, n_bins, **settings.options)
    if not isinstance(getattr(backbone, "width", None), int):
        raise SeldflowError(f"The model {settings.name} needs an attribute `width`, the size of its output.")
    return backbone


class SeldNetwork(nn.Module):
    mean: Tensor
    deviation: Tensor
    undirected: tuple[int, ...] = ()
    """The classes for which nothing has taught it a direction."""

    def __init__(self, settings: ModelSettings, kind: str | FeatureKind, n_classes: int) -> None:
        super().__init__()
        self.settings, self.n_classes = settings, n_classes
        self.n_tracks = MAX_TRACKS if settings.form == "multi-accdoa" else 1
        self.kind = kind_of(kind)
        if fault := self.kind.traits.conflict(self.kind.name, video=settings.video, steered=settings.steered):
            raise SeldflowError(f"{fault}.")
        self.audio_channels, n_bins = self.kind.shape
        self.in_channels = self.audio_channels + N_VIDEO_CHANNELS * settings.video
        # The video channels keep a mean of 0 and a deviation of 1: an absent person stays zero.
        self.register_buffer("mean", torch.zeros(self.in_channels, n_bins))
        self.register_buffer("deviation", torch.ones(self.in_channels, n_bins))
        self.backbone = _backbone(settings, self.in_channels, n_bins)
        make_head = getattr(self.backbone, "make_head", self._make_head)
        self.location = make_head(self.n_tracks * (3 + settings.distance) * n_classes)
        self.detection = make_head(n_classes) if settings.form == "sed-doa" else None
        self.steering = Steering(self.backbone.width, self.n_tracks, n_classes) if settings.steered else None

    def _make_head(self, n_outputs: int) -> nn.Sequential:
        width = self.backbone.width
        return nn.Sequential(nn.Linear(width, width), nn.LeakyReLU(), nn.Linear(width, n_outputs))

    def set_statistics(self, mean: Any, deviation: Any) -> None:
        """Take the audio channels from arrays (channel, bin)."""
        self.mean[: self.audio_channels] = torch.as_tensor(mean)[: self.audio_channels]
        self.deviation[: self.audio_channels] = torch.as_tensor(deviation)[: self.audio_channels]

    def forward(self, features: Tensor) -> Output:
        """From unnormalised features (batch, time, channel, bin). Channels beyond its own are ignored."""
        standard = (features[:, :, : self.in_channels] - self.mean) / self.deviation
        hidden = self.backbone(standard.transpose(1, 2))
        expected = (len(features), features.shape[1] // FEATURES_PER_LABEL, self.backbone.width)
        if hidden.shape != expected:
            raise SeldflowError(f"The model {self.settings.name} gave {tuple(hidden.shape)}, not {expected}.")
        with torch.autocast(features.device.type, enabled=False):
            # In bfloat16, a direction would be good to a quarter of a degree only.
            hidden = hidden.float()
            # The official order: track, then axis, then class.
            values = self.location(hidden).unflatten(-1, (self.n_tracks, -1, self.n_classes)).mT
            logits = None if self.detection is None else self.detection(hidden).unsqueeze(2)
            vectors = values[..., :3].tanh() if self.settings.bounded else values[..., :3]
            if self.steering and logits is None:
                # Only the length counts. A correction as long as the activity would drive tracks apart.
                vectors = vectors.norm(dim=-1, keepdim=True) * self.steering(hidden, features)
            elif self.steering:
                vectors = functional.normalize(self.steering(hidden, features) + vectors / 2, dim=-1)
        return Output(vectors, logits, values[..., 3] if self.settings.distance else None, self.undirected)
