"""Random shifts, so that what is learned in one place holds nearby (Kostrikov et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional


def shifted(inputs: Tensor, offsets: Tensor, most: int, height: int) -> Tensor:
    """Move the top `height` rows of each of [batch, channel, row, column], and fill with 0.

    `offsets` [2, batch] run from 0 to twice `most`, which itself moves nothing.
    """
    pixels = inputs[:, :, :height].permute(0, 2, 3, 1)
    padded = functional.pad(pixels, (0, 0, most, most, most, most)).contiguous()
    batch, rows, columns, channels = padded.shape
    # A window from each pixel on. Selecting copies whole rows, where indexing goes by elements.
    last_corner = (batch * rows - height) * columns + 2 * most
    strides = channels, *padded.stride()[1:]
    windows = padded.as_strided((last_corner + 1, *pixels.shape[1:]), strides)
    corners = (torch.arange(batch, device=inputs.device) * rows + offsets[0]) * columns + offsets[1]
    moved = windows.index_select(0, corners).movedim(-1, 1)
    return moved if height == inputs.shape[2] else torch.cat([moved, inputs[:, :, height:]], dim=2)
