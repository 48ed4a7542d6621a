"""The official DCASE CRNN, and our four readings of Wang et al.'s larger ones."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seldflow.spatial.timing import FEATURES_PER_LABEL

_POOLS = ((FEATURES_PER_LABEL, 4), (1, 4), (1, 2))


class Variant(NamedTuple):
    convolutions_per_pool: int
    attention_layers: int
    heads: int = 8
    feed_forward: int = 0
    """With a feed-forward part, as a multiple of the width, an attention layer is a Transformer layer."""


VARIANTS = {
    "crnn-2022": Variant(1, 0),
    "crnn-2023": Variant(1, 2),
    "wang-1": Variant(2, 1, heads=4),
    "wang-2": Variant(2, 1),
    "wang-3": Variant(2, 1, feed_forward=4),
    "wang-4": Variant(2, 2, feed_forward=8),
}


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(width, heads, dropout, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.attention(x, x, x, need_weights=False)[0])


class Crnn(nn.Module):
    def __init__(
        self,
        in_channels: int,
        n_bins: int,
        variant: Variant,
        *,
        channels: int = 64,
        width: int = 128,
        layers: int = 2,
        heads: int | None = None,
        dropout: float = 0.05,
    ) -> None:
        super().__init__()
        self.width, heads = width, heads or variant.heads
        blocks = []
        for pool in _POOLS:
            for remaining in reversed(range(variant.convolutions_per_pool)):
                convolution = nn.Conv2d(in_channels, in_channels := channels, 3, padding=1)
                # Pooling before the ReLU gives the same values as after it, for less work.
                pooling = nn.Identity() if remaining else nn.MaxPool2d(pool)
                dropping = nn.Dropout2d(0 if remaining else dropout)
                blocks.append(
                    nn.Sequential(convolution, nn.BatchNorm2d(channels), pooling, nn.ReLU(), dropping)
                )
        self.blocks = nn.Sequential(*blocks)
        between = dropout if layers > 1 else 0
        self.gru = nn.GRU(n_bins // 32 * channels, width, layers, True, True, between, bidirectional=True)
        self.attention = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, heads, variant.feed_forward * width, dropout, batch_first=True
                )
                if variant.feed_forward
                else SelfAttention(width, heads, dropout)
                for _ in range(variant.attention_layers)
            )
        )

    def make_head(self, n_outputs: int) -> nn.Sequential:
        return nn.Sequential(nn.Linear(self.width, self.width), nn.Linear(self.width, n_outputs))

    def forward(self, x: Tensor) -> Tensor:
        """(batch, channel, time, bin) to (batch, time / 5, width)."""
        sequence = self.blocks(x.contiguous(memory_format=torch.channels_last)).transpose(1, 2).flatten(2)
        forward, backward = self.gru(sequence.float())[0].tanh().chunk(2, dim=-1)
        return self.attention(forward * backward)
