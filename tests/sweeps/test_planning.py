import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.errors import UserError
from retro_dqn.setup.settings.rewards import settle_reward
from retro_dqn.sweeps.plan import make_plan
from retro_dqn.sweeps.schema import Asha, RandomSearch, read_sweep
from tests.support import GAME, ROOT, game_copy, mutations
from tests.sweeps.plans import plan_of

EXAMPLE = ROOT / "configs/sweeps/example.yaml"


def test_the_example_is_four_trials_however_it_is_saved(monkeypatch):
    monkeypatch.setattr("retro_dqn.sweeps.plan.settle_reward", settle_reward)
    Path("example.yaml").write_bytes(b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    trials = make_plan(EXAMPLE).trials
    assert list(make_plan(Path("example.yaml")).trials) == list(trials)
    tried = [(t.config.seed, t.config.agent.learning_rate[0][1]) for t in trials.values()]
    assert tried == [(1, 0.001), (1, 0.0001), (2, 0.001), (2, 0.0001)]
    assert all(trial.config.reward.measured["scale"] == 1 / 8 for trial in trials.values())


def test_settings_merge_as_for_train_and_fit_the_trials_share():
    plan = plan_of(
        config="nature",
        set={"agent": {"n_step": 7, "batch_size": 8}},
        grid={"config": ["cpu", "classic"], "agent": {"batch_size": [16]}},
        resources={"cpus": 3},
    )
    first, second = (trial.config for trial in plan.trials.values())
    assert first.env.size != second.env.size
    for config in (first, second):
        assert (config.agent.n_step, config.agent.batch_size, config.device) == (7, 16, "cpu")
    (plain,) = plan_of(resources={"cpus": 4}).trials.values()
    assert (plain.config.env.workers, plain.config.agent.threads) == (32, 2)
    (shared,) = plan_of(resources={"cpus": 0.5, "gpus": 0.25}).trials.values()
    assert (shared.config.env.workers, shared.config.device) == (8, "cuda")
    assert shared.config.network == first.network


def test_a_challenge_brings_its_settings_below_the_sweeps_own():
    def bonus(settings):
        (trial,) = plan_of(set={"challenge": "fastest"} | settings).trials.values()
        return trial.config.reward.win_bonus

    assert (bonus({}), bonus({"reward.win_bonus": 2})) == (10, 2)


def test_a_trial_keeps_its_name_until_what_it_trains_changes():
    def names(game="./a/G", **keys):
        return set(plan_of(games=[game], **keys).trials)

    game_copy("a/G"), game_copy("b/G")
    grid = {"agent.n_step": [1, 2]}
    first = names(grid=grid)
    assert first < names(grid={"agent.n_step": [3, 2, 1, 1]}, seeds=[2, 1])
    assert first == names("./b/G", grid=grid, set={"checkpoint.replay": False})
    assert not first & names(grid=grid, set={"steps": 10})
    Path("a/G/scenario.json").write_text('{"reward": {"time": {"reward": 1}}}')
    assert not first & names(grid=grid)


def test_a_senseless_corner_of_a_grid_is_left_out(caplog):
    plan = plan_of(grid={"agent.munchausen": [False, True], "agent.double": [False, True]})
    assert len(plan.trials) == 3 and "two rules for one target" in caplog.text


def test_random_draws_follow_their_spreads_and_last_as_a_search_grows():
    keys = {"a": {"log_uniform": [1e-5, 0.1]}, "b": {"integer": [1, 3]}, "c": ["x", None]}
    search = RandomSearch(samples=2000, keys=keys | {"d": {"uniform": [-1, 3]}})
    a, b, c, d = zip(*(search.draw(n).values() for n in range(2000)), strict=True)
    assert np.allclose(np.quantile(np.log10(a), [0, 0.25, 0.5, 1]), [-5, -4, -3, -1], atol=0.15)
    assert np.allclose(np.quantile(d, [0, 0.25, 0.5, 1]), [-1, 0, 1, 3], atol=0.15)
    assert set(b) == {1, 2, 3} and set(c) == {"x", None}
    assert RandomSearch(samples=9, keys=keys).draw(8).items() < search.draw(8).items()
    assert RandomSearch(samples=9, seed=1, keys=keys).draw(8)["a"] != a[8]


def test_rungs_multiply():
    asha = Asha(grace_steps=10, reduction=3)
    assert [asha.last_rung(s) for s in (9, 10, 29, 30, 269, 270)] == [None, 10, 10, 30, 90, 270]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("version: 2", "Upgrade retro-dqn"),
        ("seed: [1]", "Did you mean 'seeds'"),
        ("seeds: [1, 1]", "twice"),
        ("grid: {agent.n_steps: [1]}", "Did you mean 'n_step'"),
        ("grid: {agent.n_step: [1, 0]}", "agent.n_step: should be greater"),
        ("grid: {agent.n_step: 3}", "valid list"),
        ("grid: {seed: [1, 2]}", "chosen by 'seeds'"),
        ("grid: {config: [pppo]}", "Did you mean 'ppo'"),
        ("config: {steps: 5}", "go under 'set'"),
        ("random: {samples: 2, keys: {steps: {integer: [9, 1]}}}", "[lowest, highest]"),
        ("random: {samples: 2, keys: {steps: {}}}", "one of uniform"),
        ("random: {samples: 1000000000, keys: {steps: [1]}}", "limit of 10,000 trials"),
        (f"games: [{GAME}, {GAME.lower()}]", "two are named"),
        ("set: {agent.munchausen: true}", "no settings that make sense"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_starts(cli, text, words):
    Path("mine.yaml").write_text(text)
    result = cli("sweep", "mine.yaml")
    assert result.status == 1 and "mine.yaml" in result.err and words in result.err
    assert not Path("runs").exists()


def test_a_sweep_file_imports_no_module():
    Path("planted.py").write_text("open('ran', 'w')")
    with pytest.raises(UserError, match="would import the module"):
        plan_of(games=[{"env_id": "planted:Env-v0"}])
    assert not Path("ran").exists()


def test_damaged_files_are_read_or_refused():
    search = b"random: {samples: 2, keys: {a: {uniform: [0, 1]}, b: [1]}}\nasha: {grace_steps: 9}\n"
    read = 0
    for content in mutations(EXAMPLE.read_bytes() + search, random.Random(0), 300):
        Path("mine.yaml").write_bytes(content)
        with suppress(UserError):
            read += bool(list(read_sweep(Path("mine.yaml")).settings_to_try()))
    assert 0 < read < 300
