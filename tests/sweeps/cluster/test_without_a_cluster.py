import socket
import sys
from pathlib import Path

import pytest

from retro_dqn.sweeps.record import Record
from tests.sweeps.plans import plan_of

needs_ray = pytest.mark.skipif(sys.version_info < (3, 11), reason="our Ray needs Python 3.11")


@needs_ray
def test_asha_compares_within_a_game_and_remembers_an_earlier_start():
    from retro_dqn.sweeps.cluster.asha import AshaByGame

    games = ["CryptWarden-GbAdvance", {"env_id": "CartPole-v1"}]
    plan = plan_of(games=games, seeds=[1, 2, 3], asha={"grace_steps": 100, "reduction": 2})
    boss_1, pole_1, boss_2, pole_2, boss_3, _ = plan.trials
    records = {name: Record() for name in plan.trials} | {boss_1: Record(rungs={100: 50, 200: 90})}
    asha = AshaByGame(plan, records)
    reports = [(boss_2, 100, 49), (pole_1, 100, 9), (pole_2, 100, 10), (boss_3, 100, 51)]
    reports.append((boss_3, 200, 89))
    verdicts = [asha.decide(name, {"rung": r, "mean_return": mean}) for name, r, mean in reports]
    assert verdicts == ["STOP", "CONTINUE", "CONTINUE", "CONTINUE", "STOP"]


def test_without_ray_sweep_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    result = cli("sweep", "any.yaml")
    assert result.status == 1 and "retro-dqn[cluster]" in result.err


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("127.0.0.1:{}", "no Ray answers"),
        ("ray://127.0.0.1:{}", "HOST:PORT"),
        ("head", "HOST:PORT"),
    ],
)
@needs_ray
def test_a_wrong_address_is_refused_at_once(cli, address, words):
    Path("mine.yaml").write_text("seeds: [1]")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = cli("sweep", "mine.yaml", "--address", address.format(deaf.getsockname()[1]))
    assert result.status == 1 and words in result.err
