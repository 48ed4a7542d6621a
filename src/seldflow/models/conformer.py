"""Conformer blocks with learned relative positions. Tensors are (batch, time, width) throughout."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seldflow.models.attention import RelativeAttention

KERNEL = 7


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        # PyTorch draws a double for each element on a CPU, which takes a tenth of a training step. One
        # 64-bit draw serves four elements.
        bits = torch.empty(-(-input.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        kept = torch.ge(
            draws, round(self.p * 2**16) - 2**15, out=torch.empty_like(input, requires_grad=False)
        )
        return input * kept.mul_(1 / (1 - self.p))


class LayerNorm(nn.LayerNorm):
    def forward(self, input: Tensor) -> Tensor:
        # On a GPU, autocast would widen the input, and with it every residual sum. The statistics are
        # taken in float32 either way.
        with torch.autocast(input.device.type, enabled=False):
            scale, shift = self.weight.to(input.dtype), self.bias.to(input.dtype)
            return functional.layer_norm(input, self.normalized_shape, scale, shift, self.eps)


class ConvolutionModule(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = 2 * width
        self.expand = nn.Linear(width, 2 * inner)
        self.depthwise = nn.Conv2d(inner, inner, (KERNEL, 1), padding=(KERNEL // 2, 0), groups=inner)
        self.norm = nn.BatchNorm2d(inner)
        self.reduce = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        # As an image one column wide in channels-last order, the sequence needs no transposed copy.
        image = functional.glu(self.expand(x)).unsqueeze(2).permute(0, 3, 1, 2)
        return self.reduce(functional.silu(self.norm(self.depthwise(image))).permute(0, 2, 3, 1).squeeze(2))


class ConformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()

        def feed_forward() -> list[nn.Module]:
            return [nn.Linear(width, 2 * width), nn.SiLU(), Dropout(dropout), nn.Linear(2 * width, width)]

        parts = (
            feed_forward(),
            [RelativeAttention(width, heads)],
            [ConvolutionModule(width)],
            feed_forward(),
        )
        self.branches = nn.ModuleList(
            nn.Sequential(LayerNorm(width), *part, Dropout(dropout)) for part in parts
        )
        self.norm = LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        for branch, step in zip(self.branches, (0.5, 1, 1, 0.5), strict=True):
            x = torch.add(x, branch(x), alpha=step)
        return self.norm(x)
