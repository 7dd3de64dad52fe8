"""Which of a run's networks its files hold."""

import torch

from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.weights import load_weights


def test_a_model_is_the_average_and_a_checkpoint_holds_both(quick_run):
    folder = RunFolder(quick_run.run_dir)
    with newest_checkpoint(folder).contents() as (state, _):
        trained, average = (state["agent"][name]["head.weight"] for name in ("online", "average"))
    assert torch.equal(load_weights(folder.last_weights).online["head.weight"], average)
    assert 0 < (trained - average).abs().max() < 0.05
