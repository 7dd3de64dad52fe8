"""From a config to networks and an agent."""

from collections.abc import Mapping
from pathlib import Path

import torch

from retro_dqn.agents.base import BaseAgent
from retro_dqn.agents.policy import Policy
from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError
from retro_dqn.networks.body import Inputs
from retro_dqn.runs.weights import Weights
from retro_dqn.setup.parts.memory import require_memory


def _inputs(config: Config, shape: tuple[int, ...], hooks: Hooks) -> Inputs:
    network = hooks.network if "network" in config.hooks else None
    return Inputs(shape, config.env.packed_variables, network)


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
    """A model that this process has just saved `is_own`, and is spared the check of its layers."""
    config, path = weights.config, weights.path
    hooks.require({"network"} & set(config.hooks), path)
    inputs = _inputs(config, weights.observation_shape, hooks)
    if not (inputs.network or is_own):  # which runs, to tell its width
        with torch.device("meta") as meta:  # no memory is taken for what a file merely claims
            load_state(
                algorithm_of(config).policy(config, inputs, meta).network, weights.online, path
            )
    with torch.random.fork_rng([]):
        policy = algorithm_of(config).policy(config, inputs, device)
    load_state(policy.network, weights.online, path)
    return policy


def build_agent(
    config: Config, frame_shape: tuple[int, ...], device: torch.device, hooks: Hooks = NO_HOOKS
) -> BaseAgent:
    assert config.seed is not None
    require_memory(config, frame_shape, device)
    algorithm, inputs = (
        algorithm_of(config),
        _inputs(config, config.env.stacked(frame_shape), hooks),
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(config.seed, "weights"))
        policy = algorithm.policy(config, inputs, device)
        seed = derive_seed(config.seed, "exploration")
        return algorithm.agent(config, policy, inputs, frame_shape, hooks, seed)
