import pytest
import torch

from retro_dqn.networks.shifts import shifted


@pytest.mark.parametrize("height", [6, 4])
def test_each_picture_moves_by_its_own_offsets_and_variables_stay(height):
    inputs = torch.zeros(9, 2, 6, 7)
    inputs[:, :, 2, 3], inputs[:, :, height:] = torch.tensor([1.0, 2]), 5
    offsets = torch.cartesian_prod(torch.arange(3), torch.arange(3))
    expected = torch.zeros_like(inputs)
    expected[:, :, height:] = 5
    for row, (down, across) in enumerate(offsets):
        expected[row, :, 3 - down, 4 - across] = torch.tensor([1.0, 2])
    assert torch.equal(shifted(inputs, offsets.T, 1, height), expected)
