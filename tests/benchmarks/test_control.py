from contextlib import nullcontext

from benchmarks import control


def test_each_seeds_model_is_scored(quick_run, monkeypatch):
    monkeypatch.setattr(control, "_run", lambda **_: nullcontext(quick_run))
    monkeypatch.setattr("benchmarks.common.EPISODES", 1)
    seeds = control.reach("any", "cpu", 1)["seeds"]
    assert [seed["steps"] for seed in seeds] == [601] * 3 and seeds[0]["mean_return"] >= 0
