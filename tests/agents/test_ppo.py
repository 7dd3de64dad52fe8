import numpy as np
import pytest
import torch

from retro_dqn.config.layers import file_layer, merge_layers
from retro_dqn.losses.ppo import clipped_loss
from retro_dqn.networks.scaler import InputScaler
from retro_dqn.setup.parts.agents import build_agent
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from tests.support import begin_episode, layers_of, observe

WORKERS, ROOMS = 16, 4
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
SMALL = {
    "seed": 0,
    "env.workers": WORKERS,
    "env.actions": ["LEFT", "RIGHT"],
    "network.hidden": [32],
    "agent.discount": 0.8,
    "agent.batch_size": 64,
    "agent.learning_rate": [[0, 0.005], [4000, 0.001]],
    "ppo.rollout_steps": 128,
    "ppo.epochs": 3,
}
SEEN = np.eye(ROOMS, dtype=np.float32)


def learn(world, settings=None, preset="ppo", device="cpu", steps=4000):
    """`world(room, action, age)` gives the next room, the reward, terminated and truncated."""
    layers = [file_layer("cpu"), file_layer(preset), *layers_of(SMALL | (settings or {}))]
    agent = build_agent(merge_layers(layers, "vector_env"), (ROOMS,), torch.device(device))
    rooms, ages = np.zeros((2, WORKERS), int)
    for step in range(0, steps, WORKERS):
        actions = agent.act(SEEN[rooms], range(WORKERS), step)[0]
        agent.update(step)
        ages += 1
        results = [world(*now) for now in zip(rooms, actions, ages, strict=True)]
        rooms = np.array([result[0] for result in results])
        observe(agent, actions, [(*result[1:3], False) for result in results], SEEN[rooms])
        for worker in np.flatnonzero([any(result[2:]) for result in results]):
            rooms[worker] = ages[worker] = 0
            begin_episode(agent, SEEN[0], worker)
    return agent


def values_of(agent):
    return agent.network(agent.policy.inputs(SEEN))[1].tolist()


def corridor(room, action, age):
    room = room + 1 if action else max(room - 1, 0)
    return room, float(room == ROOMS - 1), room == ROOMS - 1, age == 20


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("settings", [{}, {"agent.precision": "bf16"}])
def test_it_learns_a_corridor_and_its_values(settings, device):
    agent = learn(corridor, settings, device=device)
    assert agent.policy.decide(SEEN[:3])[1][:, 1].min() > 0.9
    assert values_of(agent)[:3] == pytest.approx([0.8**2, 0.8, 1], abs=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_it_learns_continuous_actions_within_their_bounds(device):
    def aim(room, action, age):
        assert 10 <= action[0] <= 30 and -1 <= action[1] <= 0
        return 0, -((action[0] - 25) ** 2) / 100 - 4 * (action[1] + 0.8) ** 2, True, False

    agent = learn(aim, {"env.action_bounds": [[10, 30], [-1, 0]]}, device=device)
    far, near = agent.policy.act(SEEN[0])
    assert (far, near) == (pytest.approx(25, abs=1.5), pytest.approx(-0.8, abs=0.08))
    assert agent.network.log_std.max() < -0.7


def test_a_time_limit_is_bootstrapped_and_an_ending_is_not():
    limited = learn(lambda room, _, age: (0, 100, False, age == 3))
    ended = learn(lambda room, _, age: (0, 100, age == 3, False))
    assert values_of(limited)[0] == pytest.approx(100 / (1 - 0.8), rel=0.05)
    assert values_of(ended)[0] < 250


def test_the_entropy_bonus_keeps_a_choice_open():
    agent = learn(corridor, {"ppo.entropy_bonus": 5}, steps=2000)
    assert agent.policy.decide(SEEN[:3])[1].max() < 0.7


def test_gaussian_log_probs_equal_torchs_own():
    network = learn(corridor, {"env.action_bounds": [[-1, 1]] * 2}, steps=0).network
    means, actions = torch.randn(2, 5, 2)
    logs, entropy = network.evaluate_actions(means, actions)
    theirs = torch.distributions.Normal(means, network.log_std.exp())
    torch.testing.assert_close(logs, theirs.log_prob(actions).sum(dim=1))
    torch.testing.assert_close(entropy, theirs.entropy()[0].sum())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("features", ["learned", "random"])
def test_curiosity_alone_seeks_what_it_cannot_predict(features, device):
    rng = np.random.default_rng(0)

    def two_doors(room, action, age):  # only the dull one pays
        return (rng.integers(2, ROOMS), 0, True, False) if action else (1, 100, True, False)

    settings = {"curiosity.features": features, "curiosity.game_reward": 0}
    agent = learn(two_doors, settings, "curiosity", device, steps=2500)
    assert agent.policy.decide(SEEN[:1])[1][0, 1] > 0.9
    assert agent.take_metrics(0)["intrinsic_reward"] > 0
    untrained = learn(two_doors, settings, "curiosity", device, steps=0)
    weights = (a.state_dict()["curiosity"]["encoder.hidden.0.weight"] for a in (agent, untrained))
    assert torch.equal(*weights) == (features == "random")


def test_running_measures_equal_those_of_all_that_was_seen():
    rng = np.random.default_rng(0)
    parts = [torch.tensor(rng.normal(n * 10, n, (n * 20, 3))).float() for n in (1, 2, 3)]
    scaler, seen = InputScaler((3,), True), 0
    for part in parts:
        seen += len(part)
        scaler.fit(part, len(part) / seen)
    std, mean = torch.std_mean(torch.cat(parts), dim=0, keepdim=True, correction=0)
    torch.testing.assert_close((1 / scaler.scale, -scaler.offset / scaler.scale), (std, mean))


@pytest.mark.parametrize(("measured", "moves_on"), [("random_play", False), ("running", True)])
def test_inputs_are_measured_once_or_throughout(measured, moves_on):
    settings = {"network.centre_from": measured}
    early, late = (learn(corridor, settings, steps=n).network.scaler.offset for n in (200, 600))
    assert early.any() and torch.equal(early, late) != moves_on


@pytest.mark.parametrize("settings", [{}, {"agent.precision": "bf16"}])
def test_the_first_ratios_of_every_round_are_1(settings, monkeypatch):
    gaps = []
    monkeypatch.setattr(
        "retro_dqn.agents.ppo.clipped_loss",
        lambda ratios, *rest: gaps.append((ratios - 1).abs().max()) or clipped_loss(ratios, *rest),
    )
    learn(corridor, settings, steps=800)
    updates_in_a_round = 3 * 128 // 64
    assert len(gaps) > 20 and max(gaps[::updates_in_a_round]) < 1e-5 < min(gaps[1::6])


def test_its_horizon_does_not_follow_the_cores(monkeypatch):
    for cores in (1, 64):
        monkeypatch.setattr(
            "retro_dqn.algorithms.algorithm.usable_cores", lambda cores=cores: cores
        )
        for name in ({}, {"env_id": "ALE/Pong-v5"}):
            assert resolve(Request(**name, layers=[file_layer("ppo")]))[0].env.workers == 32
