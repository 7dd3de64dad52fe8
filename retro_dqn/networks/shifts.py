"""Random shifts, so that what is learned in one place holds nearby (Kostrikov et al., 2020)."""

import torch
from torch import Tensor
from torch.nn import functional

_WORDS = (torch.int64, torch.int32, torch.int16)


def shifted(inputs: Tensor, offsets: Tensor, most: int, height: int) -> Tensor:
    """Move the top `height` rows of each of [batch, channel, row, column], and fill with 0.

    `offsets` [2, batch] run from 0 to twice `most`, which itself moves nothing.
    """
    pixels = inputs[:, :, :height].permute(0, 2, 3, 1)
    padded = functional.pad(pixels, (0, 0, most, most, most, most)).contiguous()
    # Indexing copies one element at a time, so a pixel's channels go as the widest words that fit.
    pixel_bytes = inputs.shape[1] * inputs.element_size()
    words = padded.view(next(word for word in _WORDS if pixel_bytes % word.itemsize == 0))
    windows = words.unfold(1, height, 1).unfold(2, inputs.shape[3], 1).permute(0, 1, 2, 4, 5, 3)
    rows = torch.arange(len(inputs), device=inputs.device)
    moved = windows[rows, offsets[0], offsets[1]].contiguous().view(inputs.dtype).movedim(-1, 1)
    return moved if height == inputs.shape[2] else torch.cat([moved, inputs[:, :, height:]], dim=2)
