import copy
from functools import partial

import pytest
import torch

from retro_dqn.agents.optimiser import Optimiser
from tests.support import config_with

CLASSES = {
    "adam": torch.optim.Adam,
    "rmsprop": torch.optim.RMSprop,
    "centred_rmsprop": partial(torch.optim.RMSprop, alpha=0.95, centered=True),
}


@pytest.mark.parametrize("name", CLASSES)
def test_it_steps_as_torchs_own_class(name):
    torch.manual_seed(0)
    ours = torch.nn.Conv2d(3, 4, 2).to(memory_format=torch.channels_last)
    theirs = copy.deepcopy(ours)
    settings = {"optimiser": name, "optimiser_epsilon": 0.01, "max_gradient_norm": 0.5}
    optimiser = Optimiser(config_with({f"agent.{k}": v for k, v in settings.items()}).agent, ours)
    reference = CLASSES[name](theirs.parameters(), eps=0.01)

    for rate in (0.1, 0.05, 0.02, 0.01):
        inputs = torch.randn(5, 3, 4, 4)
        optimiser.set_rate(rate)
        optimiser.minimise(ours(inputs).square().mean())
        reference.param_groups[0]["lr"] = rate
        reference.zero_grad()
        theirs(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        reference.step()

    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    saved = {str(index): part for index, part in reference.state_dict()["state"].items()}
    torch.testing.assert_close(optimiser.state_dict(), saved)
