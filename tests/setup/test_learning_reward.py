"""What is learned from is what the user wrote, or they are told."""

from pathlib import Path

import numpy as np
import pytest
import yaml

import retro_dqn
from retro_dqn.config.layers import file_layer
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.ignored import warn_of_ignored
from retro_dqn.setup.settings.rewards import settle_reward
from tests.integration.test_loading import SCENARIO
from tests.runs.test_own_rules import rewritten
from tests.support import QUICK, QUICK_SETS, config_with, game_copy, layers_of, spec_of, write_files
from tests.survival.runs import RUN
from tests.toys import CLOCK, TICK, X, Y, add_wide, at_least, nes_rom, pressing, toy, when

pytestmark = pytest.mark.usefixtures("brief_scoring")


def charging(cost):
    terms = {"boss": {"penalty": -1}, "hero": {"penalty": cost}}
    return game_copy(f"cost{cost}", {"scenario.json": SCENARIO | {"reward": {"variables": terms}}})


def settled(game, settings=None):
    return settle_reward(*resolve(Request(str(game), layers=layers_of(settings))))[0].reward


@pytest.mark.parametrize("cost", [0.1, 50])
def test_the_terms_of_a_scenario_keep_their_proportions(cost):
    reward = settled(charging(cost))
    blow, hit = 8 * reward.scale, 20 * cost * reward.scale
    assert reward.clip is None and 1 <= max(blow, hit) <= 10


def test_a_users_own_clip_or_scale_stands():
    game = charging(50)
    clipped, scaled = (settled(game, {f"reward.{key}": 0.5}) for key in ("clip", "scale"))
    assert (clipped.scale, clipped.clip, scaled.scale, scaled.clip) == (1, 0.5, 0.5, None)


def small_and_large(reward):
    rom = nes_rom(
        pressing("A", add_wide(X, 1))
        + TICK
        + when(CLOCK, 0, pressing("B", add_wide(X, 90)), mask=7)
    )
    return toy(
        rom,
        {"x": (X, "<u2")},
        reward,
        actions=["A", "B"],
        scenario={"scripts": ["s.lua"]} if "script" in reward else {},
    )


@pytest.mark.parametrize(
    "reward", [{"x": {"reward": 1}}, {"x": {"reward": 1e-5}}, {"script": "lua:pay"}]
)
def test_one_term_keeps_its_sizes_at_a_scale_that_can_be_learned(reward):
    lua = "last = 0 function pay() local gain = data.x - last last = data.x return gain end"
    game = write_files(small_and_large(reward), {"s.lua": lua})
    spec = settle_reward(*resolve(Request(str(game), layers=layers_of({"env.sticky": 0}))))[1]
    with VectorEnv(spec, 2) as envs:
        envs.start(0)
        learned = np.array(
            [envs.step([0, 1], [0, 1]).results["learning_reward"] for _ in range(20)]
        )
    assert (
        learned[:, 1].sum() / learned[:, 0].sum() == pytest.approx(90 / 8)
        and 1 <= learned.max() * 1.01 <= 10.2
    )


@pytest.mark.parametrize(
    ("terms", "ends_return"),
    [
        ({"x": {"reward": 1}, "life": {"penalty": 5}}, True),
        ({"x": {"reward": 1, "penalty": 1}}, True),
        ({"x": {"reward": 1}, "clock": {"reward": -0.001}}, False),
        ({"clock": {"reward": -1, "penalty": -1}}, False),
        ({"life": {"penalty": 1}}, False),
    ],
)
def test_a_lost_life_is_terminal_only_where_that_escapes_no_cost(terms, ends_return):
    rom = nes_rom(TICK + pressing("A", add_wide(X, 1)))
    game = toy(rom, {"x": (X, "<u2"), "clock": (CLOCK, "<u2"), "life": Y}, terms, life="life")
    settings = {"reward.clip": 1, "reward.life_loss_delay": 0, "env.frame_skip": 1}
    assert settled(game, settings).life_loss_ends_return is ends_return


@pytest.mark.parametrize("is_older", [False, True])
def test_fine_tuning_measures_each_auto_afresh_and_keeps_what_was_chosen(monkeypatch, is_older):
    monkeypatch.setattr("retro_dqn.setup.settings.rewards._RANDOM_STEPS", 200)
    settings = {key: value for key, value in QUICK.items() if not key.startswith("reward")}
    settings |= {"evaluation.episodes": 1, "reward.win_bonus": 3}
    first = retro_dqn.train(steps=2, settings=settings | {"reward.life_loss_delay": 7}).run_dir
    model = first / "weights/best.safetensors"
    if is_older:
        model = rewritten(
            model, "m.safetensors", lambda about: about["config"]["reward"].pop("measured")
        )
    terms = {"variables": {"boss": {"penalty": -100}}, "time": {"reward": -0.01}}
    other = game_copy("Other", {"scenario.json": SCENARIO | {"reward": terms}})
    rewards = [
        config_with(
            {},
            retro_dqn.train(
                game,
                init_from=model,
                steps=2,
                settings={"evaluation.episodes": 1, "env.workers": 1},
            ).run_dir
            / "config.yaml",
        ).reward
        for game in (None, other)
    ]
    assert [(r.scale, r.ends_return, r.life_loss_delay, r.win_bonus) for r in rewards] == [
        (1 / 8, True, 7, 3),
        (1 / 800, False, 0 if is_older else 7, 3),
    ]


def test_a_runs_config_is_measured_afresh_on_another_game():
    other = game_copy(
        "Other",
        {"scenario.json": SCENARIO | {"reward": {"variables": {"boss": {"penalty": -100}}}}},
    )
    first = retro_dqn.train(steps=2, settings=QUICK | {"reward.clip": "auto"})
    stored = first.run_dir / "config.yaml"
    run = retro_dqn.train(other, config=stored, steps=2).run_dir
    assert [config_with({}, path).reward.scale for path in (stored, run / "config.yaml")] == [
        1 / 8,
        1 / 800,
    ]


def test_a_reward_hook_keeps_the_bonus_for_a_win():
    game = toy(
        nes_rom(TICK),
        {"c": CLOCK},
        {"c": {"reward": 1}},
        {"c": at_least(20)},
        win={"variables": {"c": {}}},
    )
    spec = spec_of(game, {"reward.win_bonus": 10, "env.idle_frames": 0})
    with VectorEnv(spec, 1, reward=lambda *_: 0.5) as envs:
        envs.start(0)
        learned = {envs.step([0], [0]).results["learning_reward"][0] for _ in range(6)}
    assert learned == {0.5, 10.5}


def test_check_and_train_show_it_and_a_resume_keeps_it(cli):
    game = charging(2)
    said = cli("check", game, "--steps", 300, "--json").json["learned_from"]
    assert said[1] == "`boss` falls: typically +8, learned as +1"
    assert said[2].startswith("`hero` falls") and "-1 when `hero` falls" in said[0]
    sets = *QUICK_SETS, "--set", "reward.clip=auto"
    trained = cli("train", "--game", game, "--steps", 2, *sets, "--run-dir", RUN)
    assert said[0] in trained.out
    before = config_with({}, RUN / "config.yaml").reward
    retro_dqn.train(resume=RUN, steps=4)
    assert config_with({}, RUN / "config.yaml").reward == before and before.scale == 1 / 8


@pytest.mark.parametrize(("amount", "warns"), [(-0.01, True), (0.01, False)])
def test_train_warns_when_no_reward_has_come(caplog, amount, warns):
    game = game_copy("g", {"scenario.json": SCENARIO | {"reward": {"time": {"reward": amount}}}})
    retro_dqn.train(game, steps=100, settings=QUICK | {"evaluation.episodes": 1})
    assert ("no reward has come in 100 steps, only costs" in caplog.text) == warns


def warnings_of(caplog, *layers, env_id=None):
    caplog.clear()
    warn_of_ignored(layers, *resolve(Request(env_id=env_id, layers=layers)))
    return caplog.messages


@pytest.mark.parametrize(
    ("preset", "key", "value", "env_id"),
    [
        ("ppo", "agent.n_step", 8, None),
        ("ppo", "replay.capacity_steps", 5, None),
        ("cpu", "ppo.clip", 0.1, None),
        ("cpu", "agent.loss", "squared", None),
        ("nature", "replay.priority_exponent", 0.7, None),
        ("cpu", "env.frame_skip", 2, "CartPole-v1"),
        ("cpu", "env.colour", "rgb", "CartPole-v1"),
    ],
)
def test_a_setting_that_nothing_reads_is_named(caplog, preset, key, value, env_id):
    (said,) = warnings_of(caplog, file_layer(preset), *layers_of({key: value}), env_id=env_id)
    assert said.startswith(f"{key}: ignored, as ")


def test_of_a_runs_whole_config_only_an_edit_is_named(caplog):
    values = resolve(Request(layers=[file_layer("ppo")]))[0].model_dump(mode="json")
    Path("config.yaml").write_text(yaml.safe_dump(values))
    assert warnings_of(caplog, file_layer("config.yaml")) == []
    values["agent"]["n_step"] = 77
    Path("config.yaml").write_text(yaml.safe_dump(values))
    assert warnings_of(caplog, file_layer("config.yaml")) == [
        "agent.n_step: ignored, as agent.algorithm is ppo."
    ]
