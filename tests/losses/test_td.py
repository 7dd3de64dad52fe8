import pytest
import torch

from retro_dqn.losses.td import td_loss, td_targets


def test_the_double_target_differs_from_the_plain_one_as_by_hand():
    target_q = torch.tensor([[1.0, 5.0], [4.0, 2.0], [9.0, 9.0]])
    online_q = torch.tensor([[3.0, 0.0], [7.0, 1.0], [0.0, 1.0]])
    returns, discounts = torch.tensor([1.0, 0.0, 2.0]), torch.tensor([0.5, 0.25, 0.0])
    assert td_targets(returns, discounts, target_q, target_q).tolist() == [1 + 0.5 * 5, 1, 2]
    assert td_targets(returns, discounts, target_q, online_q).tolist() == [1 + 0.5 * 1, 1, 2]


@pytest.mark.parametrize(("kind", "by_hand"), [("huber", (0.125 + 2.5) / 2), ("squared", 9.25 / 2)])
def test_losses_as_by_hand(kind, by_hand):
    assert td_loss(torch.tensor([0.5, 3.0]), torch.zeros(2), kind).item() == by_hand
