import pytest


@pytest.fixture(autouse=True)
def unmeasured_rewards(monkeypatch):
    """Measuring takes seconds of play for each plan, so only the example's test does it."""
    monkeypatch.setattr("retro_dqn.sweeps.plan.settle_reward", lambda config, spec: (config, spec))
