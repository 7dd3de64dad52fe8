"""Callbacks, progress, scores, and the manual's examples."""

import gc
import re
from pathlib import Path

import pytest
import rich.console

import retro_dqn
from retro_dqn.emulation.emulator import SharedEmulator
from tests.support import QUICK, ROOT
from tests.survival.runs import RUN, episodes_of, scalars


class Listener(retro_dqn.Callback):
    def __init__(self):
        self.episodes, self.metrics = [], {}

    def on_episode(self, progress, episode):
        self.episodes.append((progress.episodes, progress.steps, episode.raw_return))

    def on_metrics(self, progress, values):
        self.metrics |= values


def test_callbacks_hear_each_episode_and_metric_that_the_logs_do():
    settings = QUICK | {"ppo.rollout_steps": 64, "agent.batch_size": 32}
    heard = Listener()
    retro_dqn.train(config="ppo", steps=200, settings=settings, run_dir=RUN, callbacks=[heard])
    rows = [(int(r["episode"]), int(r["step"]), float(r["return"])) for r in episodes_of()]
    assert heard.episodes == rows and len(rows) == 4
    for name in ("learning_rate", "approx_kl", "explained_variance"):
        assert heard.metrics[f"Learning/{name}"] == pytest.approx(scalars(f"Learning/{name}")[-1])
    assert (
        0 < heard.metrics["Learning/approx_kl"] < 1 and "TestPerformance/win_rate" in heard.metrics
    )
    assert heard.metrics["Learning/explained_variance"] <= 1


def test_a_callback_can_look_at_a_step():
    class Looker(retro_dqn.Callback):
        def on_steps(self, progress, look):
            self.seen = look()

    retro_dqn.train(config="ppo", steps=90, settings=QUICK, callbacks=[looker := Looker()])
    assert (
        looker.seen.screens[0].shape == (160, 240, 3) and looker.seen.value_kind == "Probabilities"
    )


def test_dir_lists_the_public_names():
    assert dir(retro_dqn) == retro_dqn.__all__ and "make_env" in dir(retro_dqn)


@pytest.mark.parametrize(
    ("in_notebook", "progress", "words"),
    [(False, None, ""), (False, True, "Until 4"), (True, None, "\r"), (True, False, "")],
)
def test_progress_is_shown_where_somebody_looks(capsys, monkeypatch, in_notebook, progress, words):
    monkeypatch.setattr(rich.console, "_is_jupyter", lambda: in_notebook)
    monkeypatch.setattr("retro_dqn.playback.progress._REWRITE_SECONDS", 0)
    monkeypatch.setattr("logging.Logger.info", lambda *_: None)
    retro_dqn.train(env="CartPole-v1", steps=4, settings=QUICK, progress=progress)
    shown = capsys.readouterr().out
    assert words in shown and bool(shown) == bool(words)


def test_evaluate_gives_what_eval_does(quick_run, cli):
    report = cli("eval", quick_run.run_dir, "--episodes", 3, "--seed", 5, "--json").json
    score = retro_dqn.evaluate(quick_run.run_dir, episodes=3, seed=5).as_json()
    assert score | {"ci95": list(score["ci95"])} == report
    assert retro_dqn.evaluate(
        policy="hold:up", game="CryptWarden-GbAdvance", episodes=1
    ).returns == [0]


def test_the_manuals_examples_run_and_it_lists_each_name(monkeypatch):
    page, train = (ROOT / "docs/python.md").read_text(), retro_dqn.train

    def briefly(*args, steps, **options):
        return train(*args, steps=120, settings=QUICK | {"env.max_steps": 10}, **options)

    monkeypatch.setattr(retro_dqn, "train", briefly, raising=False)
    Path("models").symlink_to(ROOT / "models")
    SharedEmulator._active = None
    gc.collect()  # a process holds one emulator, and an example makes stable-retro's
    names = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert len(names["score"].returns) == 4 and names["rewards"].shape == (8,)
    logged = Path("metrics.jsonl").read_text()
    assert "TestPerformance/episodic_return" in logged
    assert [name for name in retro_dqn.__all__ if f"`{name}`" not in page] == []
