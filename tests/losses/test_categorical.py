import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from retro_dqn.config.schema import Atoms
from retro_dqn.losses.categorical import categorical_loss, categorical_targets
from retro_dqn.networks.q_network import spaced_atoms


def projected_by_loop(total, discount, chances, atoms):
    result = [0.0] * len(atoms)
    for chance, atom in zip(chances, atoms, strict=True):
        moved = min(max(total + discount * atom, atoms[0]), atoms[-1])
        index, (low, high) = next(p for p in enumerate(pairwise(atoms)) if moved <= p[1][1])
        result[index] += chance * (high - moved) / (high - low)
        result[index + 1] += chance * (moved - low) / (high - low)
    return result


@pytest.mark.parametrize("even_within", [None, 2])
def test_the_projection_equals_a_plain_loops(even_within):
    rng = np.random.default_rng(0)
    atoms = spaced_atoms(Atoms(count=11, range=(-5, 5), even_within=even_within))
    assert atoms[[0, 5, 10]].tolist() == pytest.approx([-5, 0, 5], abs=1e-5)
    # Whole numbers land exactly on even atoms, and the largest land beyond them all.
    returns = [*rng.uniform(-7, 7, 40), *range(-10, 10)]
    rows = (returns, rng.choice([0, 0.9, 1], 60), rng.dirichlet(np.ones(11), 60))
    targets = categorical_targets(*(torch.tensor(part).float() for part in rows), atoms)
    expected = [projected_by_loop(*row, atoms.tolist()) for row in zip(*rows, strict=True)]
    assert targets.numpy() == pytest.approx(np.array(expected), abs=1e-5)


def test_the_loss_as_by_hand():
    chances, atoms = torch.tensor([[0.2, 0.5, 0.3]]), torch.tensor([-1.0, 0.0, 1.0])
    ended = (torch.tensor([0.25]), torch.zeros(1))
    loss = categorical_loss(chances.log(), torch.ones(1, 3) / 3, *ended, atoms)
    assert loss.item() == pytest.approx(-0.75 * math.log(0.5) - 0.25 * math.log(0.3))
