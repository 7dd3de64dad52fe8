import re

import pytest

import retro_dqn
from retro_dqn.training.trend import Trend
from tests.support import QUICK


def test_the_estimate_follows_the_recent_slope_alone():
    trend = Trend()
    for seconds in range(0, 601, 10):
        trend.add(seconds, min(seconds, 300) + seconds / 6)
    assert trend.per_minute == pytest.approx(10) and trend.minutes_to(450) == pytest.approx(5)
    for seconds in range(610, 1200, 10):
        trend.add(seconds, 400 - seconds / 100)
    assert trend.minutes_to(450) is None


def test_the_progress_line_shows_random_play_the_trend_and_the_mark(capsys, monkeypatch):
    monkeypatch.setattr("retro_dqn.playback.progress._LOG_SECONDS", 0)
    monkeypatch.setattr("retro_dqn.training.logger._LOG_EVERY_STEPS", 100)
    settings = QUICK | {"evaluation.every_steps": 200}
    result = retro_dqn.train(steps=500, stop_at=300, settings=settings, progress=True, seed=0)
    line = [line for line in capsys.readouterr().out.splitlines() if " steps  " in line][-1]
    assert f"random {result.random_play.mean_return:.1f}" in line
    assert re.search(r"[+-][\d.]+/min.*(not nearing 300|300 in about \d+ min)", line)
