"""The fast path against stable-retro's own engine, on the real emulator."""

import random
import typing
from dataclasses import replace

import pytest

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.scoring import EngineScorer, LiveScorer, make_scorer
from retro_dqn.integration.schema import Op, Scenario, Variable
from tests.support import game_copy, in_worker, spec_of

OPS = [None, *typing.get_args(Op)]
MEASUREMENTS = [None, "absolute", "delta"]
# In a part of work RAM that the game leaves alone.
VARIABLES = {
    "a": Variable(address=0x02030000, type="<i2"),
    "b": Variable(address=0x02030010, type=">i4"),
    "c": Variable(address=0x02030020, type="|u1", mask=6),
    "e": Variable(address=0x02030040, type="|u1", mask=-3),
    "d": Variable(address=0x02030030, type="<d2"),
}


def random_test(rng, op="any", measurement="any"):
    test = {
        "op": rng.choice(OPS) if op == "any" else op,
        "measurement": rng.choice(MEASUREMENTS) if measurement == "any" else measurement,
        "reference": rng.choice([None, -2, 0, 1, 2]),
    }
    return {key: value for key, value in test.items() if value is not None}


def random_payment(rng, *fixed):
    coefficients = {key: rng.choice([-1, 0.1, 2]) for key in ("reward", "penalty")}
    return random_test(rng, *fixed) | coefficients


def random_group(rng, depth):
    names = rng.sample(sorted(VARIABLES), rng.randint(0, 2))
    return {
        "condition": rng.choice(["any", "all"]),
        "variables": {name: random_test(rng) for name in names},
        "nodes": {
            f"n{n}": random_group(rng, depth - 1) for n in range(rng.randint(0, min(depth, 2)))
        },
    }


def scenarios(rng):
    for op in OPS:
        for measurement in MEASUREMENTS:
            yield {
                "reward": {"variables": {"a": random_payment(rng, op, measurement)}},
                "done": {"variables": {"b": random_test(rng, op, measurement)}},
            }
    for _ in range(80):
        reward = {
            "variables": {name: random_payment(rng) for name in rng.sample(sorted(VARIABLES), 2)}
        }
        reward |= rng.choice([{}, {"time": random_payment(rng)}])
        form = rng.choice([{"reward": reward}, {"rewards": [reward, {"time": {"reward": 9}}]}])
        yield form | {"done": random_group(rng, 3)}


def score_both_ways(integration, seed):
    rng, emulator, frames = random.Random(seed), Emulator(integration.rom), []
    for document in scenarios(rng):
        scenario = Scenario.model_validate(document)
        # stable-retro keeps a scenario's nodes when it loads another, so each gets a new emulator.
        del emulator
        emulator = Emulator(integration.rom)
        engine = EngineScorer(
            emulator, replace(integration, variables=VARIABLES, scenario=scenario)
        )
        live = LiveScorer(emulator, scenario)
        for frame in range(30):
            if frame % 15 == 0:
                emulator.restore(integration.states[0])
                emulator.run_frame()
                live.restart()
                engine.restart()
            for variable in VARIABLES.values():
                if rng.random() < 0.4:
                    low = -3 if "i" in variable.type else 0
                    emulator.poke(variable.address, variable.type, rng.randint(low, 4))
            emulator.run_frame()
            frames.append((document, live.score_frame(), engine.score_frame()))
        del live, engine
    return frames


@pytest.mark.parametrize("seed", range(2))
def test_the_fast_path_equals_the_engine_on_every_frame(seed):
    frames = in_worker(score_both_ways, spec_of().integration, seed)
    for document, (reward, done), (their_reward, their_done) in frames:
        assert (reward, done) == (pytest.approx(their_reward, abs=1e-5), their_done), document
    assert 0.2 < sum(done for _, (_, done), _ in frames) / len(frames) < 0.8
    assert len({round(reward, 3) for _, (reward, _), _ in frames}) > 30


def scorer_name(integration):
    return type(make_scorer(Emulator(integration.rom), integration)).__name__


def test_only_lua_leaves_the_fast_path(tmp_path):
    scenario = {"reward": {"script": "lua:pay"}, "scripts": ["s.lua"]}
    lua = game_copy(
        tmp_path / "g", {"scenario.json": scenario, "s.lua": "function pay() return 1 end"}
    )
    assert in_worker(scorer_name, spec_of().integration) == "LiveScorer"
    assert in_worker(scorer_name, spec_of(lua).integration) == "EngineScorer"
