import pytest
import torch

from retro_dqn.losses.dqn import dqn_loss
from retro_dqn.losses.td import Transitions
from retro_dqn.losses.values import ScalarValues


@pytest.mark.parametrize(("double", "next_value"), [(True, 1.0), (False, 5.0)])
def test_the_target_and_where_its_gradient_goes(double, next_value):
    """An observation is a row of a table."""
    online = torch.tensor([[2.0, 0.0], [0.0, -1.0]], requires_grad=True)
    target = torch.tensor([[9.0, 9.0], [1.0, 5.0]], requires_grad=True)
    networks = [lambda obs, taus=None, q=q: q[obs, :, None] for q in (online, target)]
    first, second = torch.zeros(2, dtype=int), torch.ones(2, dtype=int)
    batch = Transitions(first, first, torch.ones(2), torch.tensor([0.5, 0]), second)
    losses, errors, _ = dqn_loss(*networks, batch, ScalarValues("squared"), double)
    assert errors.tolist() == [abs(1 + 0.5 * next_value - 2), 1] and torch.equal(losses, errors**2)
    losses.sum().backward()
    assert target.grad is None and online.grad.nonzero().tolist() == [[0, 0]]
