"""Refuse at the start what memory cannot hold. It is taken as a run goes on, maybe for hours."""

import gc
import math
from typing import NamedTuple

import torch

from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.documents import size_text
from retro_dqn.config.schema import Config
from retro_dqn.errors import UserError
from retro_dqn.networks.body import convolved_shapes
from retro_dqn.records.spaces import is_vector, pixel_shape
from retro_dqn.runs.weights import MAX_WEIGHTS_BYTES
from retro_dqn.system.machine import address_space_left, memory_bytes

_USABLE_SHARE = 0.85
_LEARNER_BYTES, _WORKER_BYTES = 500 << 20, 30 << 20  # a worker's includes its share of evaluation's
_LATER_MAPPINGS_BYTES = 300 << 20  # threads, and libraries that are loaded on first use
# Three networks, gradients and two moments; and all but gradients twice more, when saved.
_COPIES_OF_WEIGHTS = 16
_COPIES_OF_ACTIVATIONS = 3


class _Need(NamedTuple):
    what: str
    size: float
    fix: str


def _network_size(config: Config, shape: tuple[int, ...]) -> tuple[int, int]:
    """About how many weights it has, and how many values it computes for one observation."""
    network, shape = config.network, pixel_shape(shape, config.env.packed_variables)
    weights, values = 0, 2 * math.prod(shape)
    if "network" in config.hooks:
        return weights, values
    features = math.prod(shape)
    for layer, out in [] if is_vector(shape) else convolved_shapes(network, shape):
        is_impala = network.torso == "impala"
        weights += (shape[0] * layer.kernel**2 + is_impala * 36 * out[0]) * out[0]
        values += math.prod(out) * (12 if is_impala else 1)
        shape = out
        features = out[0] * network.pool_to**2 if network.pool_to else math.prod(out)
    rows = network.quantiles if network.value == "iqn" else 1
    outputs = network.heads * (len(config.env.actions or ()) + 1)
    outputs *= network.atoms.count if network.value == "c51" else 1
    values += rows * features
    for width in [*network.hidden, outputs]:
        weights += features * width * (1 + network.noisy)
        values, features = values + rows * width, width
    if network.value != "scalar":  # the loss pairs each atom or quantile with each
        values += network.heads * (rows**2 if network.value == "iqn" else network.atoms.count)
    return weights, values


def _learner_needs(config: Config, frame_shape: tuple[int, ...]) -> list[_Need]:
    shape = config.env.stacked(frame_shape)
    (weights, values), batch = _network_size(config, shape), config.agent.batch_size
    network = f"network.hidden and network.convolutions: {weights:,} weights"
    smaller = "Give smaller layers, or a lower env.size."
    if 4 * weights * algorithm_of(config).networks_in_a_model > MAX_WEIGHTS_BYTES:
        limit = size_text(MAX_WEIGHTS_BYTES)
        raise UserError(f"{network} pass the limit of {limit} for a model's file. {smaller}")
    return [
        _Need(network, 4 * weights * _COPIES_OF_WEIGHTS, smaller),
        _Need(
            f"agent.batch_size: {batch:,} samples",
            4 * values * batch * _COPIES_OF_ACTIVATIONS,
            "Give a lower one, or a lower env.size.",
        ),
    ]


def _room(device: torch.device, workers: int) -> float:
    if device.type == "cuda":
        gc.collect()  # an earlier run's agent refers to itself, and so still holds its replay
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0] * _USABLE_SHARE
    room = memory_bytes() * _USABLE_SHARE - _LEARNER_BYTES - workers * _WORKER_BYTES
    if room <= 0:
        raise UserError(
            f"env.workers: {workers} emulators leave no room to learn in the "
            f"{size_text(memory_bytes())} of cpu. Give a lower --set env.workers."
        )
    return max(min(room, address_space_left() - _LATER_MAPPINGS_BYTES), 0)


def require_memory(config: Config, frame_shape: tuple[int, ...], learner: torch.device) -> None:
    """The steps that are kept come last, so that the size advised for them fits."""
    memory = algorithm_of(config).memory(config, frame_shape, learner)
    key, steps, step_bytes, stores, copied_bytes = memory
    for device in dict.fromkeys([learner, *stores]):
        room = _room(device, config.env.workers or 1)
        needs = _learner_needs(config, frame_shape) if device == learner else []
        if copied_bytes and device == learner and device.type == "cuda":
            needs.append(
                _Need(f"{key}: {steps:,} steps", steps * copied_bytes, "Give a lower one.")
            )
        left = room - sum(need.size for need in needs)
        share = step_bytes * stores.count(device) / len(stores)
        if left <= share:
            largest = max(needs, key=lambda need: need.size, default=_Need(f"{key}: steps", 0, ""))
        elif steps * share > left:
            in_host = ", or --set 'replay.devices=[cpu]'" * (device.type == "cuda")
            fix = f"Give --set {key}={0.95 * left // share:.0f}{in_host}."
            largest, room = _Need(f"{key}: {steps:,} steps", steps * share, fix), left
        else:
            continue
        under = " under ulimit" * (device.type == "cpu" and address_space_left() < memory_bytes())
        raise UserError(
            f"{largest.what} take {size_text(largest.size)}, and {device} has room for "
            f"{size_text(room)}{under}. {largest.fix}"
        )
