"""From a config to a replay buffer."""

import torch

from retro_dqn.agents.base import action_durations
from retro_dqn.agents.device import choose_device
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import derive_seed
from retro_dqn.records.spaces import is_vector
from retro_dqn.replay.frame_replay import FrameReplay


def replay_devices(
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
        replay_devices(config, frame_shape, device),
        heads=config.network.heads,
        mask_prob=1.0 if demo_steps else config.agent.mask_chance,
        priority_exponent=config.replay.priority_exponent if is_prioritised else None,
        durations=action_durations(config),
    )
