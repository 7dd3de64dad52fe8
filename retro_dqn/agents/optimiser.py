"""The optimiser, with a state that moves between devices.

It calls torch's functional forms. Making one of torch.optim's classes imports the compiler, which
costs every start 1.1 CPU seconds with torch 2.13.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from retro_dqn.config.schema import AgentConfig
from retro_dqn.records.steps import SavedState

_MOMENTS = {
    "adam": ("exp_avg", "exp_avg_sq"),
    "rmsprop": ("square_avg",),
    "centred_rmsprop": ("square_avg", "grad_avg"),
}


class Optimiser:
    def __init__(self, config: AgentConfig, network: torch.nn.Module) -> None:
        self._config = config
        self._parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        device = self._parameters[0].device
        self._capturable = device.type == "cuda"
        # A graph sees a new rate only through a tensor.
        self._rate: Any = torch.zeros((), device=device) if self._capturable else 0.0
        self._steps = [torch.zeros((), device=device) for _ in self._parameters]
        # Fused Adam walks a moment's memory in step with its channels-last parameter's.
        self._moments = {
            name: [torch.zeros_like(parameter) for parameter in self._parameters]
            for name in _MOMENTS[config.optimiser]
        }

    def set_rate(self, rate: float) -> None:
        self._rate = self._rate.fill_(rate) if self._capturable else rate

    def minimise(self, loss: Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        for parameter in self._parameters:
            if parameter.grad is None:  # a user's network may leave a layer unused
                parameter.grad = torch.zeros_like(parameter)
        if limit := self._config.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self._parameters, limit, foreach=True)
        self._step()

    @torch.no_grad()
    def _step(self) -> None:
        gradients: list[Any] = [parameter.grad for parameter in self._parameters]
        options: dict[str, Any] = {
            "lr": self._rate,
            "eps": self._config.optimiser_epsilon,
            "capturable": self._capturable,
            "weight_decay": 0,
            "maximize": False,
        }
        if self._config.optimiser == "adam":
            options |= {"beta1": 0.9, "beta2": 0.999, "amsgrad": False, "fused": True}
            means, squares = self._moments.values()
            adam(self._parameters, gradients, means, squares, [], self._steps, **options)
        else:  # it has no fused form
            squares, means = self._moments["square_avg"], self._moments.get("grad_avg", [])
            options |= {"alpha": 0.95 if means else 0.99, "centered": bool(means)}
            options |= {"momentum": 0, "foreach": True}
            rmsprop(self._parameters, gradients, squares, means, [], self._steps, **options)

    def state_dict(self) -> SavedState:
        return {
            str(index): {"step": step} | {name: of[index] for name, of in self._moments.items()}
            for index, step in enumerate(self._steps)
        }

    def load_state_dict(self, state: SavedState) -> None:
        own = self.state_dict()
        for index, saved in state.items():
            for name, tensor in own[index].items():
                tensor.copy_(saved[name])
