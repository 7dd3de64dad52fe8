import os
import pickle
import random
import signal
import socket
from multiprocessing.connection import Connection

import numpy as np
import psutil
import pytest

from retro_dqn.agents.players import simple_player
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.training.evaluation import Games, play_episodes
from retro_dqn.workers.process import WorkerLost
from retro_dqn.workers.restarts import Restarts
from tests.support import GAME, WARDEN, game_copy, in_worker, is_gone, spec_of

SERIAL = {"env.backend": "serial"}


def trajectory(spec, steps):
    rng, seen = random.Random(0), []
    with VectorEnv(spec, 3, batches=2, with_variables=True) as envs:
        seen.append(envs.start(seed=1))
        for step in range(steps):
            # Whole batches and a part of one, which reach the workers in different ways.
            for batch in ([1], envs.batches[1]) if step % 5 == 4 else envs.batches:
                envs.send(batch, [spec.action_space.sample(rng) for _ in batch])
            seen += [envs.recv(), envs.recv(), envs.observations.copy(), envs.values.copy()]
    return seen


@pytest.mark.parametrize(
    ("game", "env_id"),
    [
        (GAME, None),
        ("Airstriker-Genesis", None),
        *((None, name) for name in ("CartPole-v1", "ALE/Breakout-v5")),
    ],
)
def test_the_serial_and_the_subprocess_back_end_give_equal_trajectories(game, env_id):
    settings = {"env.max_steps": 25}
    serial, subprocess = (
        trajectory(spec_of(game, settings | backend, env_id=env_id), 40) for backend in (SERIAL, {})
    )
    np.testing.assert_equal(serial, subprocess)
    assert sum(len(getattr(steps, "episodes", ())) for steps in serial) >= 3


def test_serial_envs_of_two_consoles_share_a_process():
    specs = [spec_of(game, SERIAL) for game in (GAME, "Airstriker-Genesis", GAME)]
    first, other, twin = (VectorEnv(spec, 1) for spec in specs)
    first.start(0), other.start(0)
    for _ in range(5):
        first.step([0], 4), other.step([0], 1)
    twin.start(0)
    for _ in range(5):
        twin.step([0], 4)
    assert np.array_equal(first.observations, twin.observations)


def test_the_serial_back_end_refuses_lua(tmp_path):
    scenario = {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]}
    game = game_copy(tmp_path / "g", {"scenario.json": scenario, "s.lua": "function pay() end"})
    with pytest.raises(UserError, match="cannot run Lua"):
        VectorEnv(spec_of(game, SERIAL), 1)


def three_steps_then_reset(spec, seed):
    env = Env(spec)
    env.reset(Start(seed))
    return [env.step(4)[0] for _ in range(3)][-1], env.reset(Start())


def test_an_episodes_final_frame_comes_beside_the_next_ones_first():
    spec = spec_of(settings={"env.max_steps": 3})
    with VectorEnv(spec, 2) as envs:
        envs.start(0, starts={env: Start(seed=env) for env in range(2)})
        steps = [envs.step([0, 1], 4) for _ in range(3)][-1]
        for env in range(2):
            final, first = in_worker(three_steps_then_reset, spec, env)
            assert steps.results["truncated"][env] and not np.array_equal(final, first)
            assert np.array_equal(steps.frames[env], final)
            assert np.array_equal(steps.first_frames[env], first)
            assert np.array_equal(envs.observations[env], np.concatenate([first] * 4))
    assert all(is_gone(worker.pid) for worker in envs.backend.workers)


def test_a_batch_costs_one_write_and_no_message_whatever_its_size(monkeypatch):
    writes = []
    with VectorEnv(spec_of(None, {"env.max_steps": 3}, env_id="CartPole-v1"), 12) as envs:
        envs.start(0)
        send = socket.socket.send
        monkeypatch.setattr(socket.socket, "send", lambda *a: (writes.append(a), send(*a)))
        for owner, name in ((Connection, "send"), (Connection, "recv"), (pickle, "dumps")):
            monkeypatch.setattr(owner, name, None)
        ended = sum(len(envs.step(range(12), 0).episodes) for _ in range(6))
        monkeypatch.undo()
    assert (len(writes), ended) == (6, 24)


def test_workers_hold_no_copy_of_the_start_states(tmp_path):
    def private_bytes(count):
        states = {f"{n}.state": (WARDEN / "Fight.state").read_bytes() for n in range(count)}
        game = game_copy(tmp_path / str(count), states)
        with VectorEnv(spec_of(game, states=list(states)), 1) as envs:
            for seed in range(count):
                envs.reset({0: Start(seed)})
            return psutil.Process(envs.backend.workers[0].pid).memory_info().rss

    assert private_bytes(40) - private_bytes(1) < 3 << 20  # the states take 16 MB


def test_a_step_that_ctrl_c_cuts_short_is_not_lost():
    def interrupt(*_):
        raise KeyboardInterrupt

    spec = spec_of()
    with VectorEnv(spec, 2) as envs, VectorEnv(spec, 2) as calm:
        envs.start(0), calm.start(0)
        os.kill(pid := envs.backend.workers[1].pid, signal.SIGSTOP)
        before = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            envs.step([0, 1], 4)
        signal.signal(signal.SIGALRM, before)
        os.kill(pid, signal.SIGCONT)
        calm.step([0, 1], 4)
        np.testing.assert_equal(envs.step([0, 1], 5), calm.step([0, 1], 5))


def test_a_lost_worker_is_an_error_without_restarts_and_a_reset_recovers():
    with VectorEnv(spec_of(), 2) as envs:
        envs.start(0)
        os.kill(envs.backend.workers[0].pid, signal.SIGKILL)
        with pytest.raises(WorkerLost, match="signal 9"):
            envs.step([0, 1], 0)
        envs.start(0)
        assert envs.step([0, 1], 0).envs.tolist() == [0, 1]


def test_an_evaluation_that_loses_a_worker_scores_the_same():
    spec, notes = spec_of(settings={"env.max_steps": 20}), []
    player, checks = simple_player("random", spec.env), iter(range(1000))
    restarts = Restarts(lambda event, how: notes.append(event), lambda: False)
    with VectorEnv(spec, 2, restarts=restarts) as envs:

        def kill_once():
            if next(checks) == 7:
                os.kill(envs.backend.workers[1].pid, signal.SIGKILL)

        disturbed = play_episodes(envs, player, Games(0, 3), should_stop=kill_once)
        assert disturbed.score == play_episodes(envs, player, Games(0, 3)).score
    assert notes == ["worker_lost"]
