"""From a config to networks and an agent."""

from collections.abc import Mapping
from pathlib import Path

import torch

from retro_dqn.agents.device import choose_device, room_bytes
from retro_dqn.agents.dqn import DqnAgent
from retro_dqn.agents.policy import Policy
from retro_dqn.config.schema import Config, ReplayConfig
from retro_dqn.documents import size_text
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError, UserError
from retro_dqn.networks.q_network import QNetwork
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.runs.weights import Weights
from retro_dqn.training.seeds import derive_seed

_USABLE_SHARE_OF_MEMORY = 0.85
_LEARNER_BYTES, _WORKER_BYTES = 500 << 20, 30 << 20  # a worker's includes its share of evaluation's


def _action_names(config: Config) -> list[str]:
    assert config.env.actions, "a game or a model has settled them"
    return list(config.env.actions)


def _network(config: Config, shape: tuple[int, ...], device: torch.device) -> QNetwork:
    network = QNetwork(config.network, shape, len(_action_names(config)))
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _shapes(state: Mapping[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in state.items()}


def _require_same_layers(config: Config, weights: Weights, path: Path) -> None:
    with torch.device("meta"):  # no memory is taken for what a file merely claims
        network = QNetwork(config.network, weights.observation_shape, len(_action_names(config)))
    if not _shapes(network.state_dict()) == _shapes(weights.online) == _shapes(weights.target):
        raise FileError(
            path, "has other layers than the 'network' settings describe. Use the model's own."
        )


def require_fit(weights: Weights, path: Path, spec: GameSpec) -> None:
    theirs = weights.config.env.actions or {}
    if list(theirs.values()) != list((spec.env.actions or {}).values()):
        raise FileError(
            path,
            f"was trained for the actions {', '.join(theirs.values())}, and the config has "
            f"{', '.join((spec.env.actions or {}).values())}. Keep the model's env.actions.",
        )
    if weights.observation_shape != spec.observation_shape:
        raise FileError(
            path,
            f"sees frames of shape {weights.observation_shape}, and {spec.integration.name} gives "
            f"{spec.observation_shape}. Use a game with the same screen, and the model's settings.",
        )


def load_policy(weights: Weights, path: Path, device: torch.device) -> Policy:
    _require_same_layers(weights.config, weights, path)
    with torch.random.fork_rng([]):
        network = _network(weights.config, weights.observation_shape, device)
    network.load_state_dict(weights.online)
    return Policy(network, weights.observation_shape, _action_names(weights.config))


def _replay_devices(
    config: ReplayConfig, workers: int, frame_shape: tuple[int, ...], learner: torch.device
) -> list[torch.device]:
    """Host memory is taken as replay fills, so the system would end the run only hours later."""
    devices = [choose_device(name, "replay.devices") for name in config.devices or []] or [learner]
    for device in dict.fromkeys(devices):
        step_bytes = FrameReplay.bytes_per_step(frame_shape) * devices.count(device) / len(devices)
        room = room_bytes(device) * _USABLE_SHARE_OF_MEMORY
        if device.type == "cpu":
            room -= _LEARNER_BYTES + workers * _WORKER_BYTES
        if room < step_bytes:
            raise UserError(
                f"env.workers: {workers} emulators leave no room for replay in the "
                f"{size_text(room_bytes(device))} of {device}. Give a lower --set env.workers."
            )
        if config.capacity_steps * step_bytes > room:
            in_host = ", or --set 'replay.devices=[cpu]'" * (device.type == "cuda")
            raise UserError(
                f"replay.capacity_steps: {config.capacity_steps:,} steps take "
                f"{size_text(config.capacity_steps * step_bytes)}, and {device} has room for "
                f"{size_text(room)}. Give --set replay.capacity_steps={room // step_bytes:.0f}"
                f"{in_host}."
            )
    return devices


def build_agent(config: Config, frame_shape: tuple[int, ...], device: torch.device) -> DqnAgent:
    assert config.seed is not None and config.env.workers
    channels, height, width = frame_shape
    shape = (config.env.frame_stack * channels, height, width)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
        policy = Policy(_network(config, shape, device), shape, _action_names(config))
    replay = FrameReplay(
        config.replay.capacity_steps,
        config.env.workers,
        frame_shape,
        config.env.frame_stack,
        config.agent.n_step,
        config.agent.discount,
        derive_seed(config.seed, "replay"),
        device,
        _replay_devices(config.replay, config.env.workers, frame_shape, device),
    )
    return DqnAgent(config, policy, replay, derive_seed(config.seed, "exploration"))


def start_from(agent: DqnAgent, config: Config, weights: Weights, path: Path) -> None:
    _require_same_layers(config, weights, path)
    agent.online.load_state_dict(weights.online)
    agent.target.load_state_dict(weights.target)
    agent.needs_centring = False
