"""Which of a run's networks its files hold."""

import torch

import retro_dqn
from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.weights import load_weights
from tests.support import QUICK


def test_a_model_is_the_average_and_a_checkpoint_holds_both():
    settings = QUICK | {"agent.weight_averaging": 0.5, "evaluation.every_steps": None}
    folder = RunFolder(retro_dqn.train(steps=400, seed=0, settings=settings).run_dir)
    with newest_checkpoint(folder).contents() as (state, _):
        trained, average = (state["agent"][name]["head.weight"] for name in ("online", "average"))
    assert torch.equal(load_weights(folder.last_weights).online["head.weight"], average)
    assert 0 < (trained - average).abs().max() < 0.05
