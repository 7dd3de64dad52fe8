import pytest

import retro_dqn
from retro_dqn.agents.players import simple_player
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.training.comparison import beats
from retro_dqn.training.evaluation import Games, play_episodes
from tests.support import BOSS_HEALTH, ROOT, SCREEN_SET, game_copy, spec_of


def random_score(spec, workers, episodes, seed=0, batches=1, **options):
    with VectorEnv(spec, workers, batches) as envs:
        return play_episodes(
            envs, simple_player("random", spec.env), Games(seed, episodes, **options)
        ).score


def test_a_score_depends_on_the_seed_and_not_on_the_workers():
    spec = spec_of(settings={"env.max_steps": 80})
    alone = random_score(spec, 1, 5)
    assert alone == random_score(spec, 3, 5) != random_score(spec, 3, 5, seed=1)
    assert alone == random_score(spec, 4, 5, batches=2) == random_score(spec, 3, 5, batches=3)
    assert sum(alone.action_counts.values()) == sum(episode.steps for episode in alone.episodes)


def test_a_budget_stops_new_episodes_and_cuts_none():
    score = random_score(spec_of(), 2, 50, step_budget=10)
    assert [episode.ending for episode in score.episodes] == ["lost", "lost"]


def test_no_game_follows_a_long_one_unless_the_budget_is_large_or_there_is_none():
    long_game = Episode(0, 2000, "done", None)
    budgets = [Games(0, 30, step_budget=steps) for steps in (10_000, 100_000, float("inf"))]
    assert [games.has_room_after(long_game, 8000) for games in budgets] == [False, True, True]


@pytest.mark.parametrize(("count", "t"), [(2, 12.706), (6, 2.571), (10, 2.262), (100, 1.984)])
def test_the_interval_is_students(count, t):
    score = Score([Episode(5 + (-1) ** n, 1, "done", None) for n in range(count)], {})
    margin = t / (count - 1) ** 0.5
    assert score.ci95 == pytest.approx((5 - margin, 5 + margin), abs=0.01)


def test_eval_holds_an_action_and_knows_no_wins_where_none_is_defined(tmp_path, cli):
    game = game_copy(tmp_path / "g", {"retro-dqn.yaml": None})
    report = cli(
        "eval", "--game", game, "--policy", "hold:up+b", "--episodes", 1, *SCREEN_SET, "--json"
    ).json
    assert (report["win_rate"], report["ci95"], report["endings"]) == (None, None, {"done": 1})
    assert {name for name, count in report["action_counts"].items() if count} == {"UP+B"}
    assert report["returns"] == [report["mean_return"]] and report["mean_return"] > 0
    assert "Choose from: B, UP" in cli("eval", "--policy", "hold:X").err
    assert cli("eval", "run", "--policy", "random").status == 2


def test_the_shipped_model_is_the_default_and_wins(cli):
    result = cli("eval", "--episodes", 20, "--seed", 0, "--json")
    assert "models/CryptWarden-GbAdvance.safetensors" in result.err
    assert result.json["win_rate"] >= 0.7


def test_the_shipped_airstriker_model_plays_far_better_than_chance(cli):
    options = "--game", "Airstriker-Genesis", "--episodes", 1, "--seed", 0, "--json"
    report = cli("eval", *options).json
    assert report["mean_return"] > 750 and report["max_steps"] == 5000
    assert report["endings"] == {"done": 1} or report["lengths"] == [5000]


def test_airstrikers_actions_fire_slowly_enough_not_to_jam_its_gun():
    def score(settings):
        policy = retro_dqn.load(ROOT / "models/Airstriker-Genesis.safetensors")
        with retro_dqn.make_env("Airstriker-Genesis", settings=settings) as env:
            observation = env.reset(seed=0)[0]
            for _ in range(700):
                observation, *_, info = env.step(policy.act(observation))
        return info["score"]

    jamming = ["turbo B", "LEFT+turbo B", "RIGHT+turbo B"]
    assert score({}) > 1.5 * score({"env.actions": jamming})


def test_a_loaded_policy_wins_in_the_gymnasium_env():
    policy, best = retro_dqn.load(), 0
    with retro_dqn.make_env() as env:
        for seed in range(3):
            observation, total, is_over = env.reset(seed=seed)[0], 0, False
            while not is_over:
                observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
                total, is_over = total + reward, terminated or truncated
            if (best := max(best, total)) == BOSS_HEALTH:
                break
    assert best == BOSS_HEALTH
    with pytest.raises(ValueError, match="make_env"):
        policy.act(observation[1:])


def test_weights_are_compared_on_common_seeds_and_scored_on_others():
    class Scores(retro_dqn.Callback):
        def __init__(self):
            self.seen = []

        def on_evaluation(self, progress, score, is_best):
            self.seen.append(score.returns)

    # The weights never change, and the play is random, so only the seeds decide a score.
    settings = {"warmup_steps": 10**6, "env.workers": 8, "env.backend": "serial"}
    settings |= {"evaluation.every_steps": 400, "evaluation.episodes": 6, "evaluation.epsilon": 1}
    scores = Scores()
    result = retro_dqn.train(
        env="CartPole-v1", steps=1200, seed=0, settings=settings, callbacks=[scores]
    )
    assert scores.seen == [scores.seen[0]] * 3 and len(result.best_evaluation.returns) == 6
    assert result.best_evaluation.returns != scores.seen[0]


def test_scores_of_unequal_length_are_compared_where_both_played():
    def score(*returns):
        return Score([Episode(value, 1, "done", None) for value in returns], {})

    assert beats(score(2, 2), score(1, 1, 99)) and not beats(score(1, 1, 99), score(2, 2))
