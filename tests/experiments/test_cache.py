"""What experiments found is used again, but only where it would be found again."""

from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.experiments import cache, pool, rollouts
from retro_dqn.experiments.cache import Cached
from retro_dqn.training.scoring import Scorer
from tests.support import QUICK, game_copy, spec_of, state_with_boss_health
from tests.survival.runs import same_weights

CACHE = Path("cache")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RETRO_DQN_CACHE", str(tmp_path / CACHE))


@pytest.fixture
def played(monkeypatch):
    """Each experiment that is run: its name, "pool" if it has one, or "random" for random play."""
    names, begin, play = [], rollouts.begun_on_env, Scorer.play

    def begun(spec, experiment, *args, **options):
        names.append(experiment.__name__)
        return begin(spec, experiment, *args, **options)

    def scored(scorer, player, *args):
        names.extend(["random"] if player.epsilon == 1 else [])
        return play(scorer, player, *args)

    def opened(*args):
        names.append("pool")
        return open_pool(*args)

    open_pool = pool.TracerPool
    monkeypatch.setattr(pool, "TracerPool", opened)
    monkeypatch.setattr(rollouts, "begun_on_env", begun)
    monkeypatch.setattr(Scorer, "play", scored)
    return names


def test_a_second_run_plays_no_experiment_and_is_the_same_run(played, one_play):
    game = game_copy(Path("g"), {"retro-dqn.yaml": "life: hero"})  # with no position
    settings = QUICK | {"reward.clip": "auto", "reward.life_loss_delay": "auto"}

    def train(name, seed=1):
        return retro_dqn.train(game, steps=140, seed=seed, settings=settings, run_dir=name)

    first = train("first")
    # One pool finds the actions, and one the player.
    assert sorted(played) == ["life_delay_steps", "pool", "pool", "random", "sample_rewards"]
    played.clear()
    second, other_seed = train("second"), train("other", seed=2)
    assert not played and first.random_play == second.random_play == other_seed.random_play
    assert Path("first/config.yaml").read_text() == Path("second/config.yaml").read_text()
    assert same_weights(first.run_dir, second.run_dir)


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"Fight.state": state_with_boss_health(100)}, {}),
        ({"scenario.json": {"reward": {"variables": {"boss": {"penalty": -2}}}}}, {}),
        ({"retro-dqn.yaml": "life: boss"}, {}),
        ({}, {"env.frame_skip": 3}),
        ({}, {"env.actions": ["A", "B"]}),
        ({}, {"reward.scale": 3}),
        ({}, {"challenge": "no-hit"}),
    ],
    ids=["state", "scenario", "life", "frame skip", "actions", "scale", "challenge"],
)
def test_an_answer_holds_only_for_the_same_files_and_settings(files, settings):
    screen = {"env.view": "screen", "env.actions": ["A"]}
    Cached(spec_of(game_copy(Path("a/g"), {}), screen), int, "question").keep(7)
    moved = spec_of(game_copy(Path("b/g"), {}), screen | {"env.workers": 3})
    assert Cached(moved, int, "question").answer == 7
    assert not Cached(moved, int, "question", 2).is_known
    changed = spec_of(game_copy(Path("c/g"), files), screen | settings)
    assert not Cached(changed, int, "question").is_known


def test_other_code_asks_again(monkeypatch):
    Cached(spec_of(), int, "question").keep(7)
    monkeypatch.setattr(cache, "_code_hash", lambda: "a later version")
    assert not Cached(spec_of(), int, "question").is_known


@pytest.mark.parametrize("content", [b"", b"[1", b'"seven"', b"\xff\x00"])
def test_a_damaged_answer_is_found_again(content):
    Cached(spec_of(), int, "question").keep(7)
    (file,) = CACHE.rglob("*.json")
    file.write_bytes(content)
    assert not Cached(spec_of(), int, "question").is_known


def test_a_cache_that_cannot_be_written_is_no_error():
    CACHE.write_text("a file in the folder's place")
    assert Cached(spec_of(), int, "question").keep(7) == 7


def test_nothing_is_kept_where_a_users_wrappers_take_part():
    retro_dqn.train(steps=20, settings=QUICK | {"reward.clip": "auto"}, wrappers=[lambda env: env])
    assert not [*CACHE.rglob("*.json")]
