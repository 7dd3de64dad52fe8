"""A user's own network, in place of the convolutions."""

import torch
from torch import Tensor, nn

from retro_dqn.config.hooks import HookError, NetworkHook, calling

_HOOK = "The network hook"


class CustomTorso(nn.Module):
    def __init__(self, hook: NetworkHook, shape: tuple[int, ...]) -> None:
        super().__init__()
        with calling(_HOOK):
            self.module = hook(shape)
        if not isinstance(self.module, nn.Module):
            raise HookError(f"{_HOOK} gave {self.module!r:.60}. Return a torch.nn.Module.")
        with torch.no_grad():  # which also settles lazy layers
            features = self.cpu()(torch.zeros(2, *shape))
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != 2:
            gave = tuple(features.shape) if isinstance(features, Tensor) else type(features)
            raise HookError(
                f"{_HOOK}'s module turns {(2, *shape)} into {gave}. Return [batch, features], as "
                "after torch.nn.Flatten()."
            )
        self.features = features.shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        # Dropout and batch statistics are for gradient steps, and not for acting or targets.
        if self.module.training != torch.is_grad_enabled():
            self.module.train(torch.is_grad_enabled())
        with calling(_HOOK):
            return self.module(inputs.contiguous())  # view() fails on channels-last memory
