"""`--challenge`, and what `eval` says of hits, time and start states."""

import csv
from pathlib import Path

import pytest

import retro_dqn
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.training.comparison import beats
from tests.support import GAME, QUICK_SETS, game_copy, spec_of, state_with_boss_health

WAITING = ("--policy", "hold:UP", "--episodes", 2, "--seed", 0, "--json")


def test_the_first_hit_loses_a_no_hit_fight(cli):
    plain = cli("eval", *WAITING).json
    no_hit = cli("eval", *WAITING, "--challenge", "No-Hit").json
    assert (plain["hits_taken"], no_hit["hits_taken"]) == ([5, 5], [1, 1])
    assert no_hit["endings"] == {"lost": 2} and no_hit["challenge"] == "no-hit"
    assert max(no_hit["lengths"]) < min(plain["lengths"]) / 2


@pytest.mark.usefixtures("brief_scoring")
def test_each_state_has_a_row_and_its_name_stays_text_in_the_table(cli):
    odd = "=Nearly, won"
    game = game_copy(Path("g"), {f"{odd}.state": state_with_boss_health(8)})
    states = ("--game", game, "--state", "Fight", "--state", odd)
    result = cli("eval", *states, "--policy", "hold:UP+B", "--episodes", 8, "--seed", 0, "--json")
    rows, names = result.json["by_state"], result.json["states"]
    assert (rows[odd]["win_rate"], rows["Fight"]["win_rate"]) == (1, 0)
    assert rows[odd]["episodes"] == names.count(odd) and rows[odd]["mean_hits"] == 0
    assert 0.3 < rows[odd]["seconds_to_win"] < 1 and rows["Fight"]["seconds_to_win"] is None
    assert "Seconds to win" in result.err and odd in result.err

    cli("train", *states, "--steps", 400, *QUICK_SETS, "--run-dir", "run", "--seed", 0)
    cli("train", "--resume", "run", "--steps", 450)
    with Path("run/episodes.csv").open() as file:
        assert {row["state"] for row in csv.DictReader(file)} == {"Fight", f"'{odd}"}


def test_a_model_remembers_its_challenge(cli):
    cli("train", "--challenge", "fastest", "--steps", 150, *QUICK_SETS, "--run-dir", "run")
    assert "win_bonus: 10" in Path("run/config.yaml").read_text()
    assert retro_dqn.evaluate("run", episodes=1).challenge == "fastest"
    assert retro_dqn.evaluate("run", episodes=1, challenge="none").challenge is None
    assert "cannot change" in cli("train", "--resume", "run", "--challenge", "no-hit").err


def test_a_win_bonus_is_learned_from_and_not_reported():
    game = game_copy(Path("g").absolute(), {"Fight.state": state_with_boss_health(8)})
    with VectorEnv(spec_of(game, {"reward.win_bonus": 10, "env.backend": "serial"}), 1) as envs:
        envs.reset({0: Start(0)})
        while not (steps := envs.step([0], 7)).episodes:
            assert steps.results["learning_reward"][0] == 0
    assert (steps.episodes[0].raw_return, steps.results["learning_reward"][0]) == (8, 11)


def test_fastest_keeps_the_weights_that_win_sooner_and_as_often():
    def score(*seconds):
        endings = [("won", True) if s else ("lost", False) for s in seconds]
        pairs = zip(endings, seconds, strict=True)
        return Score([Episode(320, 1, *end, seconds=s or 1) for end, s in pairs], {})

    assert beats(score(15, 15), score(20, 20), "fastest")
    assert not beats(score(20, 20), score(15, 15), "fastest")
    assert not beats(score(15, None), score(20, 20), "fastest")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("check", "Airstriker-Genesis", "--challenge", "fastest"), "has no 'win'"),
        (("train", "--env", "CartPole-v1", "--challenge", "no-hit"), "needs a game's folder"),
        (("play", "--challenge", "nohit"), "Did you mean 'no-hit'"),
    ],
)
def test_a_challenge_that_cannot_be_is_refused(cli, command, words):
    result = cli(*command)
    assert result.status == 1 and words in result.out + result.err


def test_check_explains_the_challenge(cli):
    result = cli("check", GAME, "--challenge", "no-hit", "--steps", 0, "--verbose")
    assert result.status == 0 and "the first fall of `hero` loses" in result.out
