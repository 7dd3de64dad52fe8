import csv
import shutil
from pathlib import Path

import pytest

from retro_dqn.config.layers import Layer, file_layer, merge_layers
from retro_dqn.errors import UserError
from retro_dqn.sweeps.folders import SweepFolders
from retro_dqn.sweeps.ranking import rank
from retro_dqn.sweeps.record import Record, read_record, write_record
from retro_dqn.sweeps.results import best_settings
from retro_dqn.sweeps.schema import read_sweep
from tests.support import FIXTURES, GAME, game_copy
from tests.sweeps.plans import plan_of


def scored(plan, *by_variant):
    """A number is a finished trial's score, and anything else is a record."""
    return {
        trial.name: score
        if isinstance(score, Record)
        else Record(status="finished", mean_return=score, score_episodes=30)
        for variant, scores in zip(plan.variants, by_variant, strict=True)
        for trial, score in zip(variant.trials, scores, strict=True)
    }


def order(ranking):
    return [variant.settings["agent.n_step"] for variant, _ in ranking]


def test_no_variant_wins_by_one_lucky_seed_or_by_losing_a_bad_one():
    plan = plan_of(seeds=[1, 2], grid={"agent.n_step": [1, 2, 3, 4]})
    stopped, failed = Record(status="stopped", mean_return=0), Record(status="failed")
    ranking = rank(plan.variants, scored(plan, [100, 0], [60, 50], [90, stopped], [200, failed]))
    assert order(ranking) == [2, 1, 3, 4]
    _, (best,) = ranking[0]
    assert best.mean_return == 55 and best.ci95 == pytest.approx((-8.53, 118.53))


def test_a_counter_that_wraps_does_not_decide_the_ranking():
    plan = plan_of(grid={"agent.n_step": [1, 2]})
    back = Record(status="finished", mean_return=43, mean_correction=-512)
    ahead = Record(status="finished", mean_return=-43, mean_correction=512)
    assert order(rank(plan.variants, scored(plan, [back], [ahead]))) == [2, 1]


def test_a_game_with_large_returns_does_not_outvote_the_others():
    games = [GAME, str(game_copy("A").resolve()), str(game_copy("B").resolve())]
    plan = plan_of(games=games, grid={"agent.n_step": [1, 2]})
    assert order(rank(plan.variants, scored(plan, [9000, 1, 1], [10, 2, 2]))) == [2, 1]


def test_the_best_of_several_games_fits_any_game():
    plan = plan_of(games=[GAME, "Airstriker-Genesis"], seeds=[1, 2], grid={"agent.n_step": [2]})
    values = best_settings(plan.variants[0])
    assert not {"game", "seed", "device"} & values.keys() and "actions" not in values["env"]
    best = merge_layers([file_layer("gpu"), Layer("best", values)])
    assert best.agent.n_step == 2 and best.network == plan.variants[0].trials[0].config.network


def test_a_finished_sweep_is_ranked_again_with_no_ray_and_its_text_stays_text(cli, quick_run):
    game_copy("=1+1")
    Path("@cmd.yaml").write_text("steps: 5")
    plan = plan_of(games=["./=1+1"], grid={"config": ["@cmd.yaml"], "stop_at": [-1, -2]})
    for name, record in scored(plan, [-3.0], [-4.0]).items():
        write_record(shutil.copytree(quick_run.run_dir, Path("shared", name)), record)
    report = cli("sweep", "mine.yaml", "--storage", "shared", "--json").json
    assert [entry["settings"]["stop_at"] for entry in report["ranking"]] == [-1, -2]
    assert Path(report["picture"]).read_bytes().startswith(b"\x89PNG")
    assert len(list(Path("runs").glob("*/config.yaml"))) == 2 and not any(Path("shared").iterdir())
    for table in ("ranking.csv", "trials.csv"):
        with Path(report["sweep_dir"], table).open() as file:
            row = next(csv.DictReader(file))
        assert (row["game"], row["set config"]) == ("'=1+1", "'@cmd.yaml")
        assert (row["mean_return"], row["set stop_at"]) == ("-3.0", "-1")


def test_a_trial_that_began_here_moves_to_shared_storage(quick_run):
    folders = SweepFolders("mine", Path("runs"), Path("shared"))
    with folders.locked():
        shutil.copytree(quick_run.run_dir, "runs/trial")
        folders.move_to_storage("trial")
        assert (folders.find("trial") / "config.yaml").samefile("shared/trial/config.yaml")
        shutil.copytree(quick_run.run_dir, "runs/trial")
        with pytest.raises(UserError, match="Remove one"):
            folders.move_to_storage("trial")
        with pytest.raises(UserError, match="is in use"), folders.locked():
            pass


def test_version_1_keeps_opening():
    folder = FIXTURES / "formats/v1/sweep"
    sweep, record = read_sweep(folder / "sweep.yaml"), read_record(folder)
    assert len(list(sweep.settings_to_try())) == 4 and record.has_ended(sweep)
    assert record.rungs == {200: 240} and len(record.nodes) == 2
    assert not record.has_ended(sweep.model_copy(update={"score_episodes": 100}))
