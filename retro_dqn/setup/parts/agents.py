"""From a config to networks and an agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import torch

from retro_dqn.agents.base import action_durations
from retro_dqn.agents.device import choose_device
from retro_dqn.agents.dqn import DqnAgent
from retro_dqn.agents.policy import ActorPolicy, Policy, QPolicy
from retro_dqn.agents.ppo import PpoAgent
from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError
from retro_dqn.networks.actor_critic import ActorCritic
from retro_dqn.networks.body import Inputs
from retro_dqn.networks.curiosity import Curiosity
from retro_dqn.networks.q_network import QNetwork
from retro_dqn.records.spaces import is_vector
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.replay.rollout import Rollout
from retro_dqn.runs.weights import Weights
from retro_dqn.setup.parts.memory import require_memory

Network = TypeVar("Network", bound=torch.nn.Module)


def _placed(network: Network, inputs: Inputs, device: torch.device) -> Network:
    layout = torch.preserve_format if inputs.network else torch.channels_last
    return network.eval().to(device, memory_format=layout)  # type: ignore[call-overload]


def _inputs(config: Config, shape: tuple[int, ...], hooks: Hooks) -> Inputs:
    network = hooks.network if "network" in config.hooks else None
    return Inputs(shape, config.env.packed_variables, network)


def _policy(config: Config, inputs: Inputs, device: torch.device) -> Policy:
    actions = config.env.action_space
    if config.agent.algorithm == "ppo":
        actor_critic = _placed(ActorCritic(config.network, inputs, actions), inputs, device)
        return ActorPolicy(actor_critic, inputs.shape, actions, inputs.variables)
    q_network = _placed(QNetwork(config.network, inputs, len(actions.names)), inputs, device)
    return QPolicy(q_network, inputs.shape, actions, inputs.variables)


def load_state(network: torch.nn.Module, state: Mapping[str, torch.Tensor], path: Path) -> None:
    ours, theirs = ({k: v.shape for k, v in s.items()} for s in (network.state_dict(), state))
    if ours != theirs:
        raise FileError(
            path,
            "has other layers than the 'network' settings or hook describe. Use the model's own.",
        )
    if not next(network.parameters()).is_meta:
        network.load_state_dict(state)


def require_fit(weights: Weights, spec: Spec, may_change_actions: bool = False) -> None:
    theirs, ours = ([*(env.actions or {}).values()] for env in (weights.config.env, spec.env))
    has_other_frames = weights.observation_shape != spec.observation_shape
    if has_other_frames and (may_change_actions or ours == theirs):
        raise FileError(
            weights.path,
            f"sees frames of shape {weights.observation_shape}, and {spec.name} gives "
            f"{spec.observation_shape}. Use a game with the same screen, and the model's settings.",
        )
    is_continuous = weights.config.env.action_bounds or spec.env.action_bounds
    can_adapt = may_change_actions and not is_continuous and {*ours} & {*theirs}
    if ours != theirs and not can_adapt:
        raise FileError(
            weights.path,
            f"was trained for the actions {', '.join(theirs)}, and the config has "
            f"{', '.join(ours)}. Keep the model's env.actions.",
        )


def load_policy(
    weights: Weights, device: torch.device, hooks: Hooks = NO_HOOKS, is_own: bool = False
) -> Policy:
    """A model that this process has just saved `is_own`, and is spared a check that takes 2 s."""
    config, path = weights.config, weights.path
    hooks.require({"network"} & set(config.hooks), path)
    inputs = _inputs(config, weights.observation_shape, hooks)
    if not (inputs.network or is_own):  # which runs, to tell its width
        with torch.device("meta") as meta:  # no memory is taken for what a file merely claims
            load_state(_policy(config, inputs, meta).network, weights.online, path)
    with torch.random.fork_rng([]):
        policy = _policy(config, inputs, device)
    load_state(policy.network, weights.online, path)
    return policy


def _replay_devices(
    config: Config, frame_shape: tuple[int, ...], learner: torch.device
) -> list[torch.device]:
    devices = [choose_device(name, "replay.devices") for name in config.replay.devices or []]
    return [torch.device("cpu")] if is_vector(frame_shape) else devices or [learner]


def build_replay(
    config: Config, frame_shape: tuple[int, ...], device: torch.device, demo_steps: int = 0
) -> FrameReplay:
    """With `demo_steps`, a uniform one for demonstrations, which all heads learn from."""
    is_prioritised = config.replay.prioritised and not demo_steps
    return FrameReplay(
        demo_steps or config.replay.capacity_steps,
        1 if demo_steps else config.env.workers or 1,
        frame_shape,
        config.env.frame_stack,
        config.agent.n_step,
        config.agent.discount,
        derive_seed(config.seed or 0, "demos" if demo_steps else "replay"),
        device,
        _replay_devices(config, frame_shape, device),
        heads=config.network.heads,
        mask_prob=1.0 if demo_steps else config.agent.mask_chance,
        priority_exponent=config.replay.priority_exponent if is_prioritised else None,
        durations=action_durations(config),
    )


def build_agent(
    config: Config, frame_shape: tuple[int, ...], device: torch.device, hooks: Hooks = NO_HOOKS
) -> DqnAgent | PpoAgent:
    assert config.seed is not None
    require_memory(config, frame_shape, device, _replay_devices(config, frame_shape, device))
    inputs = _inputs(config, config.env.stacked(frame_shape), hooks)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
        policy, curiosity = _policy(config, inputs, device), None
        if features := config.curiosity.features:
            curiosity = Curiosity(config.network, inputs, policy.actions, features == "learned")
    seed = derive_seed(config.seed, "exploration")
    if isinstance(policy, QPolicy):
        return DqnAgent(config, policy, build_replay(config, frame_shape, device), seed)
    assert isinstance(policy, ActorPolicy)
    curiosity = curiosity and _placed(curiosity, inputs, device)
    env, steps = config.env, config.ppo.rollout_steps
    rollout = Rollout(steps, env.workers or 1, frame_shape, env.frame_stack, env.action_space)
    return PpoAgent(config, policy, rollout, curiosity, seed)
