import numpy as np
import pytest
import torch

from retro_dqn.agents.exploration import Explorer
from retro_dqn.envs.views.stacks import FrameStacks
from retro_dqn.setup.parts.agents import build_agent
from tests.support import begin_episode, config_with, observe

ROOMS = 4
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
SMALL = {
    "seed": 0,
    "warmup_steps": 50,
    "env.workers": 1,
    "env.actions": ["LEFT", "RIGHT"],
    "env.frame_stack": 1,
    "network.convolutions": [{"channels": 8, "kernel": 1, "stride": 1}],
    "network.hidden": [32],
    "network.value": "scalar",
    "agent.discount": 0.8,
    "agent.precision": "fp32",
    "agent.n_step": 1,
    "agent.batch_size": 32,
    "agent.steps_per_update": 1,
    "agent.target_sync_updates": 10,
    "agent.epsilon": 1,
    "agent.longest_random_steps": 1,
    "agent.weight_averaging": 0,
    "agent.learning_rate": [[170, 0.01], [320, 0.0003]],
    "replay.capacity_steps": 1000,
}


@pytest.fixture(autouse=True)
def plain_kernels(monkeypatch):
    """oneDNN's set-up costs more than these tiny layers do."""
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)


def picture(room):
    return (255 * np.eye(ROOMS, dtype=np.uint8)[room]).reshape(1, 2, 2)


def small_agent(settings=None, device="cpu"):
    return build_agent(config_with(SMALL | (settings or {})), (1, 2, 2), torch.device(device))


def learn(agent, world, steps=350):
    """`world(room, action, age)` gives the next room, the reward, terminated and truncated."""
    stacks, is_over = FrameStacks(1, 1, (1, 2, 2)), True
    for step in range(steps):
        if is_over:
            room = age = 0
            begin_episode(agent, picture(room))
        stacks.begin(0, picture(room))
        actions, _ = agent.act(stacks.observations, [0], step)
        agent.update(step)
        age += 1
        room, reward, terminated, truncated = world(room, actions[0], age)
        observe(agent, actions, [(reward, terminated, False)], [picture(room)])
        is_over = terminated or truncated
    return agent.policy.q_values(np.array([picture(room) for room in range(ROOMS - 1)]))


def corridor(room, action, age):
    room = room + 1 if action else max(room - 1, 0)
    return room, float(room == ROOMS - 1), room == ROOMS - 1, age == 20


def corridor_values(settings, device="cpu", is_noisy=False):
    """Noisy targets take more and smaller steps to average out."""
    slower = {"agent.target_sync_updates": 20, "agent.learning_rate": [[400, 0.005], [800, 0.0001]]}
    agent = small_agent(settings | (slower if is_noisy else {}), device)
    return learn(agent, corridor, 900 if is_noisy else 350)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"agent.precision": "bf16"},
        {"network.value": "c51", "agent.precision": "bf16"},
        {"network.value": "c51", "network.atoms": {"range": [-1, 2], "even_within": None}},
        {"agent.double": False, "agent.loss": "squared", "agent.optimiser": "rmsprop"},
        {"network.dueling": False, "network.layer_norm": False, "network.centre_input": False},
        {"network.value": "iqn"},
        {"network.noisy": True},
        {"network.heads": 10},
        {"network.centre_from": "running"},
        {"replay.prioritised": True},
        {"agent.weight_averaging": 0.05, "network.centre_from": "running"},
    ],
    ids=str,
)
def test_q_values_reach_the_known_answer(settings, device):
    known = [[0.8**3, 0.8**2], [0.8**3, 0.8], [0.8**2, 1]]
    learned = corridor_values(settings, device, is_noisy="network.noisy" in settings)
    assert learned == pytest.approx(np.array(known), abs=0.03)


@pytest.mark.parametrize("value", ["scalar", "c51", "iqn"])
def test_munchausen_keeps_the_best_values_and_widens_the_gaps(value):
    settings = {"agent.munchausen": True, "agent.double": False, "agent.munchausen_scale": 0.5}
    settings |= {"network.value": value, "network.atoms": {"range": [-1, 2], "even_within": None}}
    left, right = corridor_values(settings, is_noisy=value == "iqn").T
    assert right == pytest.approx([0.8**2, 0.8, 1], abs=0.04)
    plain_gaps = np.array([0.8**2 - 0.8**3, 0.8 - 0.8**3, 1 - 0.8**2])
    assert right - left == pytest.approx(plain_gaps / (1 - 0.5), abs=0.06)


def test_iqn_learns_the_spread_of_a_gamble():
    rng = np.random.default_rng(0)
    agent = small_agent({"network.value": "iqn"})
    learn(agent, lambda *_: (0, rng.choice([-5, 5]), True, False))
    inputs = agent.policy.inputs(picture(0)[None])
    low, high = agent.online.outputs(inputs, torch.tensor([[0.15, 0.85]]))[0, 0].tolist()
    assert (low, high) == pytest.approx((-5, 5), abs=1)


@pytest.mark.parametrize("value", ["c51", "iqn"])
def test_only_the_more_optimistic_envs_take_a_gamble_with_a_lower_mean(value):
    def world(room, action, age):
        return 0, rng.choice([-2, 2]) if action else 1, True, False

    rng, settings = np.random.default_rng(0), {"network.value": value}
    trained = small_agent(settings)
    learn(trained, world)
    seen = np.array([picture(0)] * 2)

    def actions(step):
        greedy = {"env.workers": 2, "agent.epsilon": 0, "agent.optimism": [[0, 0.8], [9, 0]]}
        agent = small_agent(settings | greedy)
        agent.online.load_state_dict(trained.online.state_dict())
        chosen, q_values = agent.act(seen, [0, 1], step)
        assert q_values == pytest.approx(np.array([[1, 0]] * 2), abs=0.4)
        assert agent.policy.act(seen[0]) == 0
        return chosen.tolist()

    assert (actions(0), actions(9)) == ([0, 1], [0, 0])


def test_averaged_weights_value_a_gamble_more_steadily_than_the_newest():
    def world(*_):
        inputs = agent.policy.inputs(picture(0)[None])
        values.append([net(inputs)[0, 0, 0].item() for net in (agent.online, agent.policy.network)])
        return 0, rng.choice([0, 2]), True, False

    rng, values = np.random.default_rng(0), []
    settings = {"agent.weight_averaging": 0.1, "agent.learning_rate": 0.005}
    agent = small_agent(settings | {"agent.loss": "squared", "agent.batch_size": 4})
    learn(agent, world, steps=700)
    newest, averaged = np.array(values[400:]).T
    assert averaged.std() < newest.std() / 2 and averaged.mean() == pytest.approx(1, abs=0.25)


def test_the_impala_network_learns_with_its_norms_held_at_one():
    settings = {"network.torso": "impala", "network.spectral_norm": True, "network.pool_to": 1}
    settings |= {"network.convolutions": [{"channels": 8, "kernel": 2, "stride": 1}]}
    agent = small_agent(settings | {"agent.precision": "fp32", "agent.steps_per_update": 2})
    assert learn(agent, corridor).argmax(axis=1).tolist() == [1, 1, 1]
    weight = agent.online.convolutions[0].blocks[0][1].weight.detach()
    assert torch.linalg.matrix_norm(weight.flatten(1), 2) == pytest.approx(1, abs=0.1)


def test_noise_explores_and_is_left_out_of_evaluation():
    agent, seen = small_agent({"network.noisy": True, "agent.epsilon": 0}), picture(0)[None]
    before = agent.policy.q_values(seen)
    assert {agent.act(seen, [0], 0)[0].item() for _ in range(50)} == {0, 1}
    assert np.array_equal(agent.policy.q_values(seen), before)


def agent_whose_heads_value(values, settings=None):
    agent = small_agent({"network.heads": len(values), "network.dueling": False} | (settings or {}))
    with torch.no_grad():
        agent.online.head.weight.zero_()
        agent.online.head.bias.copy_(torch.tensor(values).flatten())
    return agent


@pytest.mark.parametrize(
    ("values", "action"),
    [([[0, 1], [0, 1], [9, 0]], 1), ([[0, 1], [9, 0]], 0), ([[0, 9], [1, 0]], 1)],
)
def test_the_heads_vote_and_their_mean_breaks_a_tie(values, action):
    assert agent_whose_heads_value(values).policy.act(picture(0)) == action


def test_one_head_plays_each_whole_episode():
    agent = agent_whose_heads_value([[0, 1], [1, 0]], {"agent.epsilon": 0})
    episodes = set()
    for _ in range(20):
        begin_episode(agent, picture(0))
        episodes.add(tuple(agent.act(picture(0)[None], [0], 0)[0].item() for _ in range(5)))
    assert episodes == {(0,) * 5, (1,) * 5}


def test_a_head_learns_only_from_the_steps_that_its_masks_allow():
    agent = agent_whose_heads_value([[0, 0]] * 10, {"warmup_steps": 0})
    begin_episode(agent, picture(0))
    observe(agent, [0], [(1, True, False)], [picture(0)])
    agent.update(3)
    masks = agent.replay.sample(1).weights[0].bool()
    assert 0 < masks.sum() < 10 and torch.equal(agent.online.head.bias[::2] > 0, masks)


def test_a_time_limit_is_bootstrapped_and_an_ending_is_not():
    limited = learn(small_agent({"agent.n_step": 3}), lambda room, _, age: (0, 1, False, age == 4))
    ended = learn(small_agent({"agent.n_step": 3}), lambda room, _, age: (0, 1, age == 4, False))
    assert limited[0] == pytest.approx([1 / (1 - 0.8)] * 2, abs=0.1)
    assert ended[0].max() < 3


@pytest.mark.parametrize(("double", "target"), [(True, 1.0), (False, 5.0)])
def test_the_agent_takes_the_target_that_its_config_names(double, target):
    settings = {"agent.double": double, "agent.loss": "squared", "network.dueling": False}
    agent = small_agent(settings | {"warmup_steps": 0, "network.centre_input": False})
    with torch.no_grad():
        for network, values in ((agent.online, [0.0, -1.0]), (agent.target, [1.0, 5.0])):
            network.head.weight.zero_()
            network.head.bias.copy_(torch.tensor(values))
    begin_episode(agent, picture(0))
    for _ in range(5):
        observe(agent, [0], [(0, False, False)], [picture(0)])
    agent.update(1)
    assert agent.take_metrics(0)["loss"] == pytest.approx((0.8 * target) ** 2)


@pytest.mark.parametrize(("ends_return", "discount"), [(True, 0), (False, 0.8)])
def test_a_lost_life_is_terminal_only_if_asked(ends_return, discount):
    agent = small_agent({"reward.life_loss_ends_return": ends_return})
    begin_episode(agent, picture(0))
    for _ in range(5):
        observe(agent, [0], [(0, False, True)], [picture(0)])
    assert agent.replay.sample(8).discounts.tolist() == pytest.approx([discount] * 8)


@pytest.mark.parametrize(("steps_per_update", "updates"), [(0.5, 100), (4, 12)])
def test_the_replay_ratio_is_exact_and_the_target_follows(steps_per_update, updates):
    settings = {"agent.steps_per_update": steps_per_update, "agent.target_sync_updates": 25}
    agent = small_agent(settings)
    learn(agent, corridor, steps=101)
    assert agent.updates == updates
    assert torch.equal(agent.online.head.weight, agent.target.head.weight) == (updates % 25 == 0)


@pytest.mark.parametrize("longest", [1, 30])
@pytest.mark.parametrize("epsilon", [0, 0.1, 0.5, 1])
def test_epsilon_is_the_share_of_random_steps(longest, epsilon):
    explorer, values = Explorer(50, longest, seed=0), np.tile([0.0, 0, 1, 0], (50, 1))
    actions = np.array([explorer.choose(values, epsilon) for _ in range(1000)])
    shares = np.bincount(actions.ravel(), minlength=4) / actions.size
    assert shares == pytest.approx(epsilon / 4 + (1 - epsilon) * values[0], abs=0.015)
    if epsilon == 1:
        assert (actions[1:] == actions[:-1]).mean() == pytest.approx(
            0.25 if longest == 1 else 0.7, abs=0.05
        )


@pytest.mark.parametrize(("side", "is_bf16"), [(16, False), (32, True)])
def test_tiny_frames_learn_in_fp32_unless_bf16_is_asked_for(monkeypatch, side, is_bf16):
    monkeypatch.setattr("retro_dqn.agents.base.has_fast_bf16", lambda device: True)
    settings = {"seed": 0, "env.workers": 1, "env.actions": ["A"], "replay.capacity_steps": 99}
    with build_agent(config_with(settings), (1, side, 40), torch.device("cpu"))._precision():
        assert torch.is_autocast_enabled("cpu") == is_bf16
