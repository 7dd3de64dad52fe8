import subprocess
import sys
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import retro_dqn
from retro_dqn.config.layers import preset_names
from retro_dqn.runs.weights import load_weights
from tests.support import QUICK, QUICK_SETS, ROOT
from tests.survival.runs import episodes_of, flattened, same_weights, saved_state


def test_a_short_run_with_the_shipped_defaults_beats_random_play_and_a_held_attack():
    # The default number of workers follows the machine's cores.
    settings = {"env.workers": 16, "evaluation.episodes": 12, "evaluation.every_steps": None}
    result = retro_dqn.train(steps=9_000, seed=0, device="cpu", settings=settings)
    held = retro_dqn.evaluate(policy="hold:UP+B", episodes=8, seed=0)
    assert result.best_evaluation.mean_return > held.ci95[1]
    assert result.best_evaluation.ci95[0] > result.random_play.ci95[1]
    assert result.best_evaluation.mean_return > 2 * result.random_play.mean_return


def test_the_counts_agree_with_each_other(quick_run):
    rows = episodes_of(quick_run.run_dir)
    assert (quick_run.steps, quick_run.frames, quick_run.stopped_by) == (601, 4 * 601, "steps")
    assert quick_run.updates == (600 - 100) // 16
    assert [int(row["episode"]) for row in rows] == list(range(1, quick_run.episodes + 1))
    assert {(row["length"], row["ending"]) for row in rows} == {("40", "step_cap")}
    assert quick_run.episodes == 14
    assert quick_run.mean_return == pytest.approx(sum(float(row["return"]) for row in rows) / 14)


def test_tensorboard_gets_raw_returns_and_the_learning_curves(quick_run):
    events = EventAccumulator(str(quick_run.run_dir)).Reload()
    logged = [(event.step, event.value) for event in events.Scalars("Performance/episodic_return")]
    assert logged == [
        (int(row["step"]), float(row["return"])) for row in episodes_of(quick_run.run_dir)
    ]
    assert max(value for _, value in logged) >= 8
    tests = events.Scalars("TestPerformance/episodic_return")
    assert [event.step for event in tests] == [300, 600, 601]
    best = max(tests, key=lambda event: (event.value, event.step))
    weights = load_weights(quick_run.run_dir / "weights/best.safetensors")
    assert (weights.steps, weights.score.mean_return) == (best.step, best.value)
    for tag in (
        "Learning/loss",
        "Learning/mean_q",
        "Learning/epsilon",
        "Speed/steps_per_second",
        "Performance/win_rate",
    ):
        assert events.Scalars(tag)
    shares = [events.Scalars(tag)[0].value for tag in events.Tags()["scalars"] if "Actions/" in tag]
    assert len(shares) == 8 and sum(shares) == pytest.approx(1)


def test_a_runs_config_repeats_the_run_even_with_other_evaluations(quick_run, cli):
    config = ("--config", quick_run.run_dir / "config.yaml")
    config += "--set", "evaluation.every_steps=null"
    assert cli("train", *config, "--run-dir", "same").status == 0
    assert cli("train", *config, "--seed", 4, "--run-dir", "other").status == 0
    assert same_weights(quick_run.run_dir, "same") and not same_weights(quick_run.run_dir, "other")


def test_the_command_reports_its_run(cli):
    result = cli("train", "--episodes", 3, *QUICK_SETS, "--json")
    report = result.json
    assert (report["episodes"], len(episodes_of(report["run_dir"]))) == (3, 3)
    assert report["run_dir"].startswith("runs/CryptWarden-GbAdvance_")
    assert report["steps_per_second"] > 0 < report["seconds"]
    for words in (
        "Until 3 episodes",
        "Random play:",
        f"retro-dqn play {report['run_dir']} --render",
    ):
        assert words in result.err
    assert report["run_dir"] in cli("play").out


@pytest.mark.usefixtures("brief_scoring")
def test_with_no_limit_a_run_takes_the_presets_length_and_says_so(cli):
    result = cli("train", "--set", "default_length={steps: 120}", *QUICK_SETS, "--json")
    assert result.json["steps"] == 120 and "120 steps (the preset's length)" in result.err


def test_a_callback_can_end_a_run_which_is_saved():
    class Impatient(retro_dqn.Callback):
        steps = 0

        def on_steps(self, progress, look):
            self.steps = progress.steps

        def should_stop(self):
            return self.steps > 150

    result = retro_dqn.train(steps=1000, settings=QUICK, callbacks=[Impatient()])
    assert result.stopped_by == "callback" and result.steps == 151
    assert saved_state(result.run_dir)["progress"]["steps"] == 151


@pytest.mark.usefixtures("brief_scoring")
def test_minutes_end_a_run():
    result = retro_dqn.train(minutes=0.005, steps=10**9, settings=QUICK)
    assert result.stopped_by == "minutes" and result.seconds >= 0.3


@pytest.mark.parametrize(
    ("goal", "stopped_by", "episodes"), [(0, "stop_at", 100), (999, "steps", 120)]
)
def test_stop_at_waits_for_a_hundred_episodes_that_reach_it(goal, stopped_by, episodes):
    result = retro_dqn.train(
        stop_at=goal, steps=240, settings=QUICK | {"env.max_steps": 2, "warmup_steps": 999}
    )
    assert (result.stopped_by, result.episodes) == (stopped_by, episodes)


@pytest.mark.parametrize("preset", sorted(set(preset_names()) - {"cpu"}))
def test_each_preset_trains_resumes_and_plays(preset, cli):
    settings = QUICK | {"warmup_steps": 20, "env.max_steps": 8, "replay.capacity_steps": 300}
    settings |= {"agent.batch_size": 4, "agent.steps_per_update": 8, "ppo.rollout_steps": 16}
    settings |= {"network.hidden": [16], "env.size": [64, 64], "evaluation.episodes": 1}
    first = retro_dqn.train(config=preset, steps=40, settings=settings, run_dir="run")
    before = saved_state()["agent"]
    assert first.updates > 0 and first.best_evaluation.episodes
    assert retro_dqn.train(resume="run", steps=40).updates == first.updates
    assert dict(flattened(saved_state()["agent"])) == dict(flattened(before))
    assert retro_dqn.train(resume="run", steps=64).updates > first.updates
    assert cli("play", "run", "--json").json["lengths"] == [8]


@pytest.mark.usefixtures("brief_scoring")
def test_init_from_starts_with_a_models_weights_and_settings(quick_run, cli):
    model = quick_run.run_dir / "weights/last.safetensors"
    assert (
        cli("train", "--init-from", model, "--steps", 20, *QUICK_SETS, "--run-dir", "a").status == 0
    )
    assert same_weights(quick_run.run_dir, "a")
    for change, words in (
        ("env.actions=[START]", "trained for the actions"),
        ("network.hidden=[9]", "other layers"),
        ("env.frame_stack=7", "sees frames"),
    ):
        result = cli("train", "--init-from", model, "--set", change, "--steps", 1, "--run-dir", "b")
        assert result.status == 1 and words in result.err and not Path("b").exists()


def test_a_run_overwrites_nothing(quick_run, cli):
    before = episodes_of(quick_run.run_dir)
    result = cli("train", "--steps", 10, "--run-dir", quick_run.run_dir)
    assert (
        result.status == 1
        and "--run-dir" in result.err
        and episodes_of(quick_run.run_dir) == before
    )


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--device", "cuda:99"], 1, "no 'cuda:99'"),
        (["--device", "tpu"], 1, "auto, cpu, cuda"),
        (["--set", "env.actions=[STRAT]"], 1, "Did you mean 'START'"),
        (["--set", "env.size=[2, 2]"], 1, "shrink"),
        (["--set", "replay.capacity_steps=1e12"], 1, "replay.capacity_steps"),
        (["--set", "replay.devices=[cpu, cuda:99]"], 1, "replay.devices: there is no"),
        (["--run-dir", "/proc/nowhere"], 1, "cannot be written"),
        (["--steps", 0], 2, "--steps"),
    ],
)
def test_bad_options_get_one_message(cli, options, status, words):
    result = cli("train", *QUICK_SETS, *options)
    assert result.status == status and words in result.err
    assert not Path("runs").exists()


def test_the_readmes_python_example_runs_with_no_main_guard_and_never_imports_the_compiler():
    example = (ROOT / "README.md").read_text().split("```python\n")[1].split("```")[0]
    assert "steps=50_000" in example
    example = example.replace("50_000", f"140, device='cpu', settings={QUICK}")
    example += "import sys\nprint('seen', action, result.updates, 'torch._dynamo' in sys.modules)"
    Path("example.py").write_text(example)
    done = subprocess.run(
        [sys.executable, "example.py"], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    action, updates, has_compiler = done.stdout.split("seen")[-1].split()
    assert int(action) in range(8) and int(updates) > 0 and has_compiler == "False"
