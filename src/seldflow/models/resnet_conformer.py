"""The ResNet-Conformer of Jiang et al."""

import torch
from torch import Tensor, nn

from seldflow.models.conformer import ConformerBlock
from seldflow.spatial.timing import FEATURES_PER_LABEL

_FREQUENCY_POOLS = (4, 4, 2, 1)


def _convolution(before: int, after: int, size: int) -> list[nn.Module]:
    convolution = nn.Conv2d(before, after, size, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return [convolution, nn.BatchNorm2d(after)]


class ResidualBlock(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            *_convolution(before, after, 3), nn.ReLU(True), *_convolution(after, after, 3)
        )
        self.skip = nn.Identity() if before == after else nn.Sequential(*_convolution(before, after, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.main(x).add_(self.skip(x)).relu_()


class ResNetConformer(nn.Module):
    def __init__(
        self,
        in_channels: int,
        n_bins: int,
        *,
        channels: int = 24,
        width: int = 256,
        layers: int = 8,
        heads: int = 8,
        dropout: float = 0.1,
        blocks_per_stage: int = 2,
        pool_early: bool = False,
    ) -> None:
        super().__init__()
        self.width = width
        self.time_pool = 1 if pool_early else FEATURES_PER_LABEL
        resnet = [*_convolution(in_channels, channels, 3), nn.ReLU(True)]
        pools = list(_FREQUENCY_POOLS)
        if pool_early:
            resnet.insert(2, nn.MaxPool2d((2, FEATURES_PER_LABEL)))
            pools[0] //= 2
        before = channels
        for stage, pool in enumerate(pools):
            for _ in range(blocks_per_stage):
                resnet.append(ResidualBlock(before, before := channels << stage))
            if pool > 1:
                resnet.append(nn.MaxPool2d((pool, 1)))
        self.resnet = nn.Sequential(*resnet, _convolution(before, width, 1)[0])
        self.project = nn.Sequential(nn.Linear(n_bins // 32 * width, width), nn.Dropout(dropout / 2))
        self.conformer = nn.Sequential(*(ConformerBlock(width, heads, dropout) for _ in range(layers)))

    def forward(self, x: Tensor) -> Tensor:
        """(batch, channel, time, bin) to (batch, time / 5, width)."""
        # Time runs along the rows: convolutions are slow on rows of two bins.
        maps = self.resnet(x.mT.contiguous(memory_format=torch.channels_last))
        sequence = self.conformer(self.project(maps.permute(0, 3, 2, 1).flatten(2)))
        return sequence.unflatten(1, (-1, self.time_pool)).amax(2) if self.time_pool > 1 else sequence
