"""Conformer blocks with learned relative positions. Tensors are (batch, time, width) throughout."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MAX_OFFSET = 512
KERNEL = 7


class RelativeAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.positions = nn.Embedding(2 * MAX_OFFSET + 1, width // heads)
        self.combine = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, time, _ = x.shape
        query, key, value = self.project(x).view(batch, time, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        query = query * query.shape[-1] ** -0.5
        offsets = torch.arange(time - 1, -time - 1, -1, device=x.device).clamp(-MAX_OFFSET, MAX_OFFSET)
        # Each query meets each offset once, in one matrix product. Reading that table with rows one
        # shorter shifts row i by i, which turns "by offset" into "by key" with no larger tensor.
        by_offset = query @ self.positions(offsets + MAX_OFFSET).to(query.dtype).T
        flat = by_offset.flatten(2)[..., time - 1 : 2 * time * time - 1]
        by_key = flat.unflatten(2, (time, 2 * time - 1))[..., :time]
        weights = (query @ key.mT + by_key).softmax(-1, dtype=query.dtype)
        return self.combine((weights @ value).transpose(1, 2).flatten(2))


class ConvolutionModule(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = 2 * width
        self.expand = nn.Linear(width, 2 * inner)
        self.depthwise = nn.Conv2d(inner, inner, (1, KERNEL), padding=(0, KERNEL // 2), groups=inner)
        self.norm = nn.BatchNorm2d(inner)
        self.reduce = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        # As an image one row high in channels-last order, the sequence needs no transposed copy.
        image = functional.glu(self.expand(x)).unsqueeze(1).permute(0, 3, 1, 2)
        return self.reduce(functional.silu(self.norm(self.depthwise(image))).permute(0, 2, 3, 1).squeeze(1))


class ConformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()

        def feed_forward() -> list[nn.Module]:
            return [nn.Linear(width, 2 * width), nn.SiLU(), nn.Dropout(dropout), nn.Linear(2 * width, width)]

        parts = (
            feed_forward(),
            [RelativeAttention(width, heads)],
            [ConvolutionModule(width)],
            feed_forward(),
        )
        self.branches = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), *part, nn.Dropout(dropout)) for part in parts
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        for branch, step in zip(self.branches, (0.5, 1, 1, 0.5), strict=True):
            x = torch.add(x, branch(x), alpha=step)
        return self.norm(x)
