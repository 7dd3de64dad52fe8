"""C51 learns returns of any size."""

import numpy as np
import pytest
import torch

from retro_dqn.setup.parts.agents import build_agent
from tests.support import begin_episode, config_with, observe

SETTINGS = {
    "seed": 0,
    "warmup_steps": 0,
    "env.workers": 1,
    "env.frame_stack": 1,
    "env.actions": ["A", "B"],
    "network.hidden": [16],
    "agent.n_step": 1,
    "agent.steps_per_update": 1,
    "agent.learning_rate": 0.02,
    "agent.weight_averaging": 0,
    "replay.capacity_steps": 1000,
}
FRAME = np.ones(2, np.float32)


def agent_after(rewards, settings=None):
    """Each of two actions brings its reward, and ends the episode."""
    agent = build_agent(config_with(SETTINGS | (settings or {})), FRAME.shape, torch.device("cpu"))
    for step in range(40):
        begin_episode(agent, FRAME)
        observe(agent, [step % 2], [(rewards[step % 2], True, False)], [FRAME])
    return agent


@pytest.mark.parametrize("rewards", [(200, 400), (-900, -300)])
def test_returns_beyond_the_first_range_are_told_apart(rewards):
    agent = agent_after(rewards)
    agent.update(300)
    assert agent.policy.q_values(FRAME[None])[0] == pytest.approx(rewards, rel=0.1)
    again = agent_after((0, 1))
    assert again.online.atoms[-1] == pytest.approx(50)
    again.load_state_dict(agent.state_dict() | {"replay": None}, 0)
    observe(again, [0], [(100, True, False)], [FRAME])
    assert torch.equal(again.target.atoms, agent.online.atoms)


def test_a_papers_even_atoms_stay_and_the_run_says_so_once(caplog):
    agent = agent_after((200, 400), {"network.atoms.even_within": None})
    assert agent.online.atoms[-1] == 50 and caplog.text.count("network.atoms.range") == 1
