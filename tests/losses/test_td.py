import pytest
import torch

from retro_dqn.losses.td import of_actions, td_loss


def test_each_row_gives_its_own_actions_outputs():
    outputs = torch.arange(12).reshape(2, 3, 2)
    assert of_actions(outputs, torch.tensor([2, 0])).tolist() == [[4, 5], [6, 7]]


@pytest.mark.parametrize(("kind", "by_hand"), [("huber", (0.125 + 2.5) / 2), ("squared", 9.25 / 2)])
def test_losses_as_by_hand(kind, by_hand):
    q_taken, next_q = torch.tensor([4.0, 5.0]), torch.tensor([5.0, 9.0])
    returns, discounts = torch.tensor([1.0, 2.0]), torch.tensor([0.5, 0.0])
    assert td_loss(q_taken, next_q, returns, discounts, kind).item() == by_hand
