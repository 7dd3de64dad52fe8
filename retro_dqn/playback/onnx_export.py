"""A model as an ONNX file, which runs without this package."""

import io
import json
import logging
import warnings
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from retro_dqn.agents.policy import Policy
from retro_dqn.config.hooks import Hooks
from retro_dqn.errors import FileError, UserError
from retro_dqn.networks.q_network import QNetwork
from retro_dqn.records.spaces import frame_dtype, is_vector, pixel_shape
from retro_dqn.runs.weights import Weights, load_weights
from retro_dqn.setup.parts.agents import load_policy
from retro_dqn.system.outputs import write_output

EXPORT_VERSION = 1
_PREPROCESSING = {"observation", "variables", "ram_addresses", "tap", "frame_skip", "frame_stack"}
_PREPROCESSING |= {"pooling", "colour", "crop", "size", "whole_factors"}
_PREPROCESSING |= {"whole_screen", "flatten", "view", "player"}


class _Values(nn.Module):
    """From what `make_env` gives to what `Policy.decide` gives."""

    def __init__(self, policy: Policy, depth: int) -> None:
        super().__init__()
        self.network, self._bounds, self._depth = policy.network, policy.actions.bounds, depth

    def forward(self, frames: Tensor, variables: Tensor | None = None) -> Tensor:
        if variables is not None:  # the scaler takes a frame's variables with each of its channels
            by_frame = variables.unflatten(1, (self._depth, 1, -1))
            variables = by_frame.expand(-1, -1, frames.shape[1] // self._depth, -1).flatten(1)
        inputs = self.network.scaler.of_parts(frames, variables)
        if isinstance(self.network, QNetwork):
            return self.network(inputs).mean(dim=1)
        outputs = self.network(inputs)[0]
        if not self._bounds:
            return outputs.softmax(dim=1)
        low, high = torch.tensor(self._bounds).T
        return low + (high - low) * (outputs.clamp(-1, 1) + 1) / 2


def _examples(weights: Weights) -> dict[str, Tensor]:
    """A batch of two, because the exporter would make a batch size of one static."""
    variables, shape = weights.config.env.packed_variables, weights.observation_shape
    frames = torch.from_numpy(np.zeros((2, *pixel_shape(shape, variables)), frame_dtype(shape)))
    inputs = {"observations" if is_vector(shape) else "frames": frames}
    more = {"variables": torch.zeros(2, weights.config.env.frame_stack * variables)}
    return inputs | more if variables else inputs


def _metadata(weights: Weights, policy: Policy) -> dict[str, Any]:
    env = weights.config.env
    return {
        "version": EXPORT_VERSION,
        "game": weights.config.played,
        "action_names": policy.action_names,
        "actions": env.actions,
        "value_kind": policy.value_kind,
        "observation_shape": pixel_shape(weights.observation_shape, env.packed_variables),
        "preprocessing": env.model_dump(mode="json", include=_PREPROCESSING),
    }


def export_onnx(model: Path, out: Path, hooks: Hooks) -> dict[str, Any]:
    """Returns the file's inputs and metadata."""
    if out.suffix.lower() != ".onnx":
        raise FileError(out, "should end in .onnx.")
    # An older exporter makes the batch size static.
    if not all(map(find_spec, ("onnx", "onnxscript"))) or torch.__version__ < "2.8":
        raise UserError(
            'export needs the extra that writes ONNX, and torch 2.8 or later: pip install ".[onnx]"'
        )
    weights = load_weights(model)
    policy = load_policy(weights, torch.device("cpu"), hooks)
    examples, metadata = _examples(weights), _metadata(weights, policy)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        try:
            program: Any = torch.onnx.export(
                _Values(policy, weights.config.env.frame_stack).eval(),
                tuple(examples.values()),
                input_names=list(examples),
                output_names=["values"],
                dynamic_shapes=[{0: torch.export.Dim("batch")}] * len(examples),
                dynamo=True,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise FileError(model, f"has a layer that ONNX cannot hold: {cause:.300}") from None
    proto = program.model_proto
    if not proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise FileError(model, "its network fixes the batch size. Use x.shape[0], not len(x).")
    for part in (*proto.graph.node, *proto.graph.value_info, proto.graph):
        del part.metadata_props[:]  # they hold stack traces, with this machine's paths
    for key, value in metadata.items():
        proto.metadata_props.add(
            key=key, value=value if isinstance(value, str) else json.dumps(value)
        )
    write_output(out, proto.SerializeToString())
    shapes = {name: ["batch", *example.shape[1:]] for name, example in examples.items()}
    return {"inputs": shapes, "metadata": metadata}
