"""Our scoring against stable-retro's own engine, on the real emulator."""

import json
import random
import typing
from dataclasses import replace
from pathlib import Path

import pytest

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.integration.schema import Op, Scenario, Variable
from tests.support import in_worker, spec_of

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


SCRIPT = """
calls, other = 0, 0
function pay()
  calls = calls + 1
  if data.c == 2 then data.a = 1 end
  return data.a + data[0x02030020] * calls + scenario.frame / 8 + other
end
function pay_other() other = data.d end
function over() return (data.b + scenario.frame + calls) % 2 end
setmetatable(_G, {__newindex = function() error("no new globals") end})
"""


def scenarios_with_lua(rng):
    for plain in [*scenarios(rng)][-24:]:
        pay, over = {"script": "lua:pay"}, {"script": "lua:over"}
        rules = rng.choice(
            [
                plain | {"done": over},
                {"reward": pay, "done": plain["done"]},
                {"reward": pay, "done": over},
                {"rewards": [pay, {"script": "lua:pay_other"}], "done": over},
            ]
        )
        yield rules | {"scripts": ["s.lua"]}


class Engine:
    """As stable-retro's own env scores, from plain files."""

    def __init__(self, emulator, integration):
        info = {name: item.model_dump(exclude_none=True) for name, item in VARIABLES.items()}
        scenario = integration.scenario.model_dump(exclude_none=True, exclude={"actions"})
        Path("data.json").write_text(json.dumps({"info": info}))
        Path("scenario.json").write_text(json.dumps(scenario))
        Path("s.lua").write_text(SCRIPT)
        self.data = emulator._data
        assert self.data.load(*(str(Path(n).absolute()) for n in ("data.json", "scenario.json")))

    def restart(self):
        self.data.reset()
        self.data.update_ram()

    def score_frame(self):
        self.data.update_ram()
        return self.data.current_reward(), self.data.is_done()


def scores(integration, scorer_of, seed):
    # stable-retro keeps a scenario's nodes when it loads another, so each gets a new emulator.
    rng, emulator = random.Random(seed), Emulator(integration.rom)
    scorer = scorer_of(emulator, integration)
    for frame in range(30):
        if frame % 15 == 0:
            emulator.restore(integration.states[0])
            emulator.run_frame()
            scorer.restart()
        for variable in VARIABLES.values():
            if rng.random() < 0.4:
                low = -3 if "i" in variable.type else 0
                emulator.poke(variable.address, variable.type, rng.randint(low, 4))
        emulator.run_frame()
        yield scorer.score_frame()


def score_both_ways(integration, documents):
    frames, scripts = [], {Path("s.lua"): SCRIPT.encode()}
    for seed, document in enumerate(documents):
        scenario = Scenario.model_validate(document)
        game = replace(integration, variables=VARIABLES, scenario=scenario, scripts=scripts)
        ours, theirs = ([*scores(game, scorer_of, seed)] for scorer_of in (make_scorer, Engine))
        frames += [(document, *pair) for pair in zip(ours, theirs, strict=True)]
    return frames


@pytest.mark.parametrize("kind", [scenarios, scenarios_with_lua])
@pytest.mark.parametrize("seed", range(2))
def test_our_scoring_equals_the_engines_on_every_frame(kind, seed):
    frames = in_worker(score_both_ways, spec_of().integration, [*kind(random.Random(seed))])
    for document, (reward, done), (their_reward, their_done) in frames:
        assert (reward, done) == (pytest.approx(their_reward, abs=1e-5), their_done), document
    assert 0.2 < sum(done for _, (_, done), _ in frames) / len(frames) < 0.8
    assert len({round(reward, 3) for _, (reward, _), _ in frames}) > 30
