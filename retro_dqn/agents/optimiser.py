"""The optimiser, with a state that moves between devices."""

import warnings
from typing import Any

import torch
from torch import Tensor

from retro_dqn.config.schema import AgentConfig
from retro_dqn.records import SavedState

# The updates before a graph's capture are eager on purpose.
warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")


class Optimiser:
    def __init__(self, config: AgentConfig, network: torch.nn.Module) -> None:
        self._parameters = list(network.parameters())
        self._max_gradient_norm = config.max_gradient_norm
        device = self._parameters[0].device
        options: dict[str, Any] = {"eps": config.optimiser_epsilon}
        if device.type == "cuda":  # a graph sees a new rate only through a tensor
            options |= {"lr": torch.zeros((), device=device), "capturable": True}
        self._torch: torch.optim.Optimizer
        if config.optimiser == "adam":
            self._torch = torch.optim.Adam(self._parameters, fused=True, **options)
        else:  # it has no fused form
            self._torch = torch.optim.RMSprop(self._parameters, foreach=True, **options)

    def set_rate(self, rate: float) -> None:
        group = self._torch.param_groups[0]
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate

    def minimise(self, loss: Tensor) -> None:
        self._torch.zero_grad()
        loss.backward()
        if self._max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, self._max_gradient_norm, foreach=True)
        self._torch.step()

    def state_dict(self) -> SavedState:
        return {str(index): part for index, part in self._torch.state_dict()["state"].items()}

    def load_state_dict(self, state: SavedState) -> None:
        def laid_out(saved: Tensor, parameter: Tensor) -> Tensor:
            # Fused Adam walks a moment's memory in step with its channels-last parameter's.
            return torch.empty_like(parameter).copy_(saved) if saved.ndim else saved.clone()

        moments = {
            int(index): {k: laid_out(v, self._parameters[int(index)]) for k, v in part.items()}
            for index, part in state.items()
        }
        self._torch.load_state_dict(self._torch.state_dict() | {"state": moments})
