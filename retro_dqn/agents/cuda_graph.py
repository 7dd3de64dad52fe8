"""Replay a function as one CUDA graph, since launching its kernels costs more than they do."""

import gc
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

log = logging.getLogger("retro_dqn")

# cuDNN's plans must exist before a capture.
_EAGER_CALLS = 3


class Graphed:
    """Calls `function`, whose inputs keep their shapes and which reads nothing to the host.

    Each call overwrites the tensor that the last one returned.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device) -> None:
        self._function = function
        self._stream = torch.cuda.Stream(device)
        self._calls = 0
        self._inputs: list[Tensor] = []
        self._output: Any = None
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Any:
        self._calls += 1
        # Warm-up and capture must be on a side stream, which here stays in step with the main one.
        main = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(main)
        with torch.cuda.stream(self._stream):
            if self._calls == _EAGER_CALLS + 1:
                self._capture(inputs)
            if self.graph:
                for captured, given in zip(self._inputs, inputs, strict=True):
                    captured.copy_(given)
                self.graph.replay()
            else:
                self._output = self._function(*inputs)
        main.wait_stream(self._stream)
        return self._output

    def _capture(self, inputs: Sequence[Tensor]) -> None:
        """Capturing records the work, and does none of it."""
        self._inputs = [tensor.clone() for tensor in inputs]
        gc.collect()  # freeing a dead agent's graph in mid-capture would spoil this one
        try:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self._stream):
                self._output = self._function(*self._inputs)
        except Exception as error:  # a user's network fails as a HookError
            cause = str(error).partition("\n")[0]
            log.warning("CUDA graph capture failed (%s). Training goes on, more slowly.", cause)
        else:
            self.graph = graph
