from itertools import product

import numpy as np
import pytest
import torch

from retro_dqn.networks.shifts import shifted
from retro_dqn.setup.parts.agents import build_agent
from tests.support import begin_episode, config_with, observe


def by_hand(image, down, across, most):
    _, height, width = image.shape
    padded = np.pad(image, ((0, 0), (most, most), (most, most)))
    return padded[:, down : down + height, across : across + width]


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize("height", [6, 4])
def test_each_picture_moves_by_its_own_offsets_and_variables_stay(height, most):
    offsets = [*product(range(2 * most + 1), repeat=2)]
    inputs = np.random.default_rng(0).random((len(offsets), 2, 6, 7))
    moved = shifted(torch.tensor(inputs), torch.tensor(offsets).T, most, height).numpy()
    for before, after, offset in zip(inputs, moved, offsets, strict=True):
        assert np.array_equal(after[:, :height], by_hand(before[:, :height], *offset, most))
        assert np.array_equal(after[:, height:], before[:, height:])


@pytest.mark.parametrize(
    ("settings", "side", "most"),
    [
        ({}, 32, 1),
        ({"agent.random_shift": 2}, 32, 2),
        ({"agent.random_shift": 0}, 32, 0),
        ({}, 31, 0),
    ],
    ids=["default", "wider", "off", "tiny frames"],
)
def test_an_update_shifts_each_sample_and_leaves_targets_and_acting_alone(settings, side, most):
    settings = settings | {"seed": 0, "warmup_steps": 0, "env.workers": 1, "env.actions": ["A"]}
    settings |= {"env.frame_stack": 1, "network.centre_input": False, "replay.capacity_steps": 50}
    frame = np.random.default_rng(0).integers(1, 256, (1, side, 40), np.uint8)
    agent = build_agent(config_with(settings), frame.shape, torch.device("cpu"))
    offsets = {
        by_hand(frame, down, across, most).tobytes(): (down - most, across - most)
        for down, across in product(range(2 * most + 1), repeat=2)
    }
    trained_on, others = [], set()

    def note(_, inputs):
        pictures = (255 * inputs[0]).round().byte().numpy()
        batch = [offsets[picture.tobytes()] for picture in pictures]
        trained_on.append(batch) if torch.is_grad_enabled() else others.update(batch)

    for network in (agent.online, agent.target):
        network.convolutions[0].register_forward_pre_hook(note)
    begin_episode(agent, frame)
    for _ in range(10):
        observe(agent, [0], [(0, False, False)], [frame])
    agent.update(4 * 16)
    agent.act(frame[None], [0], 0)
    assert others == {(0, 0)} and len(trained_on) == 4
    assert {offset for batch in trained_on for offset in batch} == set(offsets.values())
    if most:
        assert min(len(set(batch)) for batch in trained_on) > 5 and trained_on[0] != trained_on[1]
