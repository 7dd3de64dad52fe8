"""From numpy to a device."""

import numpy as np
import torch

from retro_dqn.system.opencv import cv2

_MOST_MERGED_CHANNELS = 128  # OpenCV's limit


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On a CPU it shares the array's memory. To a GPU it goes pinned, so that nobody waits."""
    tensor = torch.from_numpy(array)
    if device.type != "cuda":
        return tensor
    return tensor.contiguous().pin_memory().to(device, non_blocking=True)


def interleaved(pictures: np.ndarray) -> np.ndarray:
    """[batch, channel, height, width] to [batch, height, width, channel], quicker than in torch."""
    batch, channels, height, width = pictures.shape
    if channels > _MOST_MERGED_CHANNELS:
        return np.ascontiguousarray(pictures.transpose(0, 2, 3, 1))
    planes = pictures.reshape(batch, channels, -1).swapaxes(0, 1)
    return cv2.merge([*planes]).reshape(batch, height, width, channels)


def observations_on(device: torch.device, observations: np.ndarray) -> torch.Tensor:
    """A batch, with any pictures in the channels-last memory layout that the networks take."""
    if observations.ndim < 4:
        return to_device(observations, device)
    return to_device(interleaved(observations), device).movedim(-1, 1)
