"""Random shifts, so that what is learned in one place holds nearby (Kostrikov et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional


def shifted(inputs: Tensor, offsets: Tensor, most: int, height: int) -> Tensor:
    """Move the top `height` rows of each of [batch, channel, row, column], and fill with 0.

    `offsets` [2, batch] run from 0 to twice `most`, which itself moves nothing.
    """
    count, channels, _, width = inputs.shape
    padded = functional.pad(inputs[:, :, :height].permute(0, 2, 3, 1), (0, 0, *[most] * 4))
    rows = torch.arange(count * padded.shape[1], device=inputs.device).view(count, -1)[:, :height]
    starts = (rows + offsets[0, :, None]) * padded.shape[2] + offsets[1, :, None]
    # Whole rows are copied, which on a CPU is several times quicker than indexing each pixel.
    windows = padded.reshape(-1).unfold(0, width * channels, channels)
    moved = windows.index_select(0, starts.flatten()).view(count, height, width, channels)
    moved = moved.permute(0, 3, 1, 2)
    return moved if height == inputs.shape[2] else torch.cat([moved, inputs[:, :, height:]], dim=2)
