"""Self-attention with learned relative positions.

A query's score for a key is q . (key + embedding of their offset). Each query meets each offset once, in one
matrix product. Reading that table with rows one shorter shifts row i by i, which turns "by offset" into
"by key" without the (time, time, width) tensor of the plain definition.
"""

from typing import Any

import torch
from torch import Tensor, nn

MAX_OFFSET = 512
_CPU_ROWS = 128


def _by_key(by_offset: Tensor, time: int) -> Tensor:
    """A view (head, row, time) of a contiguous (head, row, time + rows) table."""
    heads, rows, span = by_offset.shape
    return by_offset.as_strided((heads, rows, time), (rows * span, span - 1, 1), rows - 1)


def _blocks(query: Tensor) -> list[tuple[slice, slice]]:
    """Runs of queries, each with the offsets that it meets. Short runs meet fewer, and fit a CPU's cache."""
    time = query.shape[1]
    size = -(-time // -(-time // _CPU_ROWS)) if query.is_cpu else time
    edges = [(start, min(start + size, time)) for start in range(0, time, size)]
    return [(slice(start, stop), slice(time - stop, 2 * time - start)) for start, stop in edges]


class _Attend(torch.autograd.Function):
    """Written out because autograd would zero and copy the whole table twice to undo the shifted view."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, offsets: Tensor) -> Tensor:
        """The first three are (head, time, width); `offsets` is (2 time, width), from time - 1 down."""
        weights, results = [], []
        for rows, met in _blocks(query):
            asking = query[:, rows].contiguous()
            scores = torch.bmm(asking, key.mT).add_(_by_key(asking @ offsets[met].T, key.shape[1]))
            weights.append(scores.softmax(-1))
            results.append(torch.bmm(weights[-1], value))
        context.save_for_backward(query, key, value, offsets, *weights)
        return torch.cat(results, 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        query, key, value, offsets, *all_weights = context.saved_tensors
        # These three are summed transposed, as the products come out.
        d_query, d_key, d_value, d_offsets = (
            [],
            *(part.new_zeros(part.mT.shape) for part in (key, value, offsets)),
        )
        table = query.new_empty(0, 0, 0)
        for (rows, met), weights in zip(_blocks(query), all_weights, strict=True):
            asking, d_result = query[:, rows].contiguous(), gradient[:, rows].contiguous()
            d_scores = torch._softmax_backward_data(torch.bmm(d_result, value.mT), weights, -1, weights.dtype)
            if table.shape[1] != asking.shape[1]:
                table = query.new_zeros(*asking.shape[:2], met.stop - met.start)
            _by_key(table, key.shape[1]).copy_(d_scores)
            d_query.append(torch.bmm(d_scores, key).add_(table @ offsets[met]))
            d_key += torch.bmm(asking.mT, d_scores)
            d_value += torch.bmm(d_result.mT, weights)
            d_offsets[:, met] += asking.flatten(0, 1).T @ table.flatten(0, 1)
        return torch.cat(d_query, 1), d_key.mT, d_value.mT, d_offsets.T


class RelativeAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.positions = nn.Embedding(2 * MAX_OFFSET + 1, width // heads)
        self.combine = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, time, width) to the same."""
        batch, time, _ = x.shape
        parts = self.project(x).view(batch, time, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        query, key, value = parts.flatten(1, 2).contiguous()
        steps = torch.arange(time - 1, -time - 1, -1, device=x.device).clamp(-MAX_OFFSET, MAX_OFFSET)
        offsets = self.positions(steps + MAX_OFFSET).to(query.dtype)
        with torch.autocast(x.device.type, enabled=False):
            mixed = _Attend.apply(query * query.shape[-1] ** -0.5, key, value, offsets)
        return self.combine(mixed.unflatten(0, (batch, -1)).transpose(1, 2).flatten(2))
