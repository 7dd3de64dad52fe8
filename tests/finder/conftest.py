import pytest


@pytest.fixture(autouse=True)
def short_games(short_plays, monkeypatch):
    """Ours end within half a minute or never, and a few random plays show all that they do."""
    for module in ("finder.proof", "finder.traces.whole_games"):
        monkeypatch.setattr(f"retro_dqn.{module}.LONGEST_GAME_FRAMES", 1600)
    for module in ("experiments.plays", "finder.shown"):
        monkeypatch.setattr(f"retro_dqn.{module}.RANDOM_PLAYS", 6)
