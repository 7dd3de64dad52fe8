from retro_dqn.sweeps.asha import is_stopped
from retro_dqn.sweeps.record import Record
from tests.sweeps.plans import plan_of


def test_asha_compares_within_a_game_and_remembers_an_earlier_start():
    games = ["CryptWarden-GbAdvance", {"env_id": "CartPole-v1"}]
    plan = plan_of(games=games, seeds=[1, 2, 3], asha={"grace_steps": 100, "reduction": 2})
    boss_1, pole_1, boss_2, pole_2, boss_3, _ = plan.trials
    records = {name: Record() for name in plan.trials} | {boss_1: Record(rungs={100: 50, 200: 90})}

    def stops(name, rung, mean_return):
        stopped = is_stopped(plan, records, name, rung, mean_return)
        records[name].rungs[rung] = mean_return
        return stopped

    assert stops(boss_2, 100, 49)
    assert not stops(pole_1, 100, 9) and not stops(pole_2, 100, 10)
    assert not stops(boss_3, 100, 51) and stops(boss_3, 200, 89)
    assert not stops(boss_1, 100, 0)  # restarted from before a rung that it had passed
