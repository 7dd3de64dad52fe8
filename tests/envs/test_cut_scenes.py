"""Steps in which no input matters pass as few, and the game is the same for it."""

import random

import pytest

import retro_dqn
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.runs.checkpoint import newest_checkpoint
from retro_dqn.runs.folder import RunFolder
from retro_dqn.starts.frontier import STALL_STEPS
from tests.support import GAME, QUICK, in_worker, spec_of
from tests.toys import CLOCK, TICK, X, Y, Z, add, at_least, nes_rom, pressing, store, toy, when

PAGE = CLOCK + 1  # it counts 256 frames
SKIPS = {"env.skip_cut_scenes": True, "env.sticky": 0, "env.idle_frames": 0}


def with_an_intro(**settings):
    """Three pages of tally, and then one of play."""
    rom = nes_rom(TICK + when(PAGE, 3, pressing("RIGHT", add(X, 1))) + when(CLOCK, 9, add(Y, 1)))
    reward = {"x": {"reward": 1}, "tally": {"reward": 10}}
    variables, done = {"x": X, "tally": Y, "page": PAGE}, {"page": at_least(4)}
    return toy(rom, variables, reward, done, actions=["NOOP", "RIGHT"], **settings)


def play(spec, skips, actions, stall_steps=None):
    env, steps = Env(spec), []
    env.reset(Start(0, skips_cut_scenes=skips, stall_steps=stall_steps))
    for action in actions:
        steps.append(env.step(action)[1])
        if steps[-1].episode:
            break
    return steps, env.retro_game.emulator.ram_checksum()


def test_a_scene_passes_in_few_steps_with_its_rewards_and_no_play_is_lost():
    spec = spec_of(with_an_intro(), SKIPS)
    (plain, _), (skipping, _) = (in_worker(play, spec, s, [1] * 300) for s in (False, True))
    assert skipping[-1].episode == plain[-1].episode and plain[-1].episode.raw_return > 280
    assert sum(step.reward for step in skipping) == plain[-1].episode.raw_return
    assert len(plain) > 250 and len(skipping) < 95


def test_an_episodes_cap_counts_the_skipped_steps():
    spec = spec_of(with_an_intro(), SKIPS | {"env.max_steps": 70})
    steps, _ = in_worker(play, spec, True, [1] * 300)
    assert (steps[-1].episode.steps, steps[-1].episode.ending) == (70, "step_cap")


def test_an_intro_is_no_stall_for_the_frontier_but_a_scene_with_no_end_is_cut():
    rom = nes_rom(TICK + when(PAGE, 3, pressing("RIGHT", add(X, 1))))
    game = toy(
        rom, {"x": X, "page": PAGE}, {"x": {"reward": 1}}, {"page": at_least(4)}, actions=["RIGHT"]
    )
    steps, _ = in_worker(play, spec_of(game, SKIPS), True, [0] * 300, STALL_STEPS)
    assert steps[-1].episode.ending == "done" and steps[-1].episode.raw_return > 240
    impatient = spec_of(game, SKIPS | {"env.no_progress_steps": 96})
    steps, _ = in_worker(play, impatient, True, [0] * 300, 96)
    assert (steps[-1].episode.ending, steps[-1].episode.steps) == ("no_progress", 96)


def test_looking_changes_nothing_in_a_game_that_always_responds():
    spec, rng = spec_of(GAME, {"env.view": "screen"}), random.Random(0)
    actions = [rng.randrange(8) for _ in range(120)]
    assert in_worker(play, spec, True, actions) == in_worker(play, spec, False, actions)


def test_a_death_is_moved_back_by_the_steps_that_were_stored():
    dying = when(PAGE, 0, pressing("RIGHT", add(X, 1))) + when(PAGE, 2, store(Z, 1))
    rom = nes_rom(TICK + dying, store(Z, 2))
    game = toy(
        rom, {"x": X, "lives": Z}, {"x": {"reward": 1}}, actions=["NOOP", "RIGHT"], life="lives"
    )
    spec = spec_of(game, SKIPS | {"reward.life_loss_delay": 64})
    for skips in (False, True):
        steps, _ = in_worker(play, spec, skips, [1] * 140)
        (death,) = [number for number, step in enumerate(steps) if step.life_lost]
        last_gain = max(number for number, step in enumerate(steps) if step.reward > 0)
        assert abs(death - steps[death].steps_since_hit - last_gain) <= 1
    assert steps[death].steps_since_hit < 64


@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.usefixtures("brief_scoring")
def test_training_fills_its_replay_with_play(skips):
    settings = QUICK | SKIPS | {"env.skip_cut_scenes": skips, "env.max_steps": 300}
    settings |= {"env.observation": "variables", "warmup_steps": 1000, "evaluation.episodes": 1}
    run = retro_dqn.train(with_an_intro(), steps=520, seed=1, settings=settings).run_dir
    with newest_checkpoint(RunFolder(run)).contents() as (state, _):
        share = (state["replay"]["rewards"] > 0).float().mean()
    assert (share > 0.25) == skips
