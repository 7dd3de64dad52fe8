import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from retro_dqn.errors import UserError
from retro_dqn.runs.evaluations import read_evaluations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.groups import band, group_by_settings
from retro_dqn.runs.history import read_history
from retro_dqn.system.opencv import cv2
from tests.support import FIXTURES, config_with, mutations

HEADER = "step,episode,return,length,seconds,ending\n"


def write_run(name, returns, settings):
    run = RunFolder(Path("runs", name))
    run.path.mkdir(parents=True)
    run.write_config(config_with(settings))
    rows = (f"{10 * n},{n},{paid},10,{6 * n},won\n" for n, paid in enumerate(returns, 1))
    run.episodes.write_text(HEADER + "".join(rows))
    return run


def test_seeds_are_grouped_and_settings_told_apart(cli):
    write_run("a", [0] * 50 + [10] * 100, {"seed": 1, "steps": 1500})
    write_run("b[red]", [20] * 120, {"seed": 2, "minutes": 12})
    write_run("c", [7], {"seed": 1, "agent.n_step": 2})
    write_run("d", [], {"seed": 3})
    write_run("e", [1, 2], {"seed": 1, "game": "$\\nothing$"})
    result = cli("report", "runs", "runs/a", "--json")
    first, second, third = result.json["groups"]
    assert (first["runs"], first["mean_return"]) == (["runs/a", "runs/b[red]"], 15)
    assert first["ci95"] == pytest.approx([15 - 5 * 12.706, 15 + 5 * 12.706])
    assert (second["differences"], third["differences"]) == ({"agent.n_step": "2"}, {})
    assert result.json["runs"][0] | {"steps": 1500, "minutes": 15} == result.json["runs"][0]
    assert "runs/b[red]" in result.err and "runs/d, which is left out" in result.err
    assert cv2.imread(result.json["picture"]).shape == (920, 1200, 3)


def test_a_band_covers_only_what_all_its_runs_reached():
    runs = [write_run(str(n), returns, {"seed": n}) for n, returns in enumerate([[2] * 5, [0, 8]])]
    (group,) = group_by_settings([read_history(run.path) for run in runs])
    steps, curves = band(group, "steps")
    assert (steps[0], steps[-1], curves[:, [0, -1]].tolist()) == (10, 20, [[2, 2], [0, 4]])
    assert band(group, "minutes")[0][-1] == pytest.approx(0.2)


def test_real_and_stored_runs_are_read(cli, quick_run):
    report = cli("report", quick_run.run_dir, FIXTURES / "formats/v1/run", "--json").json
    assert report["runs"][0]["mean_return"] == pytest.approx(quick_run.mean_return)
    assert len(report["groups"]) == 2
    assert report["runs"][0]["steps"] == 601 > read_history(quick_run.run_dir).steps[-1]
    assert report["runs"][0]["minutes"] == pytest.approx(quick_run.seconds / 60, abs=0.01)


def test_a_table_saved_again_or_still_being_written_reads_the_same():
    run = write_run("a", [1, 2, 3], {})
    text = run.episodes.read_text()
    for content in ("\ufeff" + text.replace("\n", "\r\n"), text + "40,4,9", text.replace(",", ";")):
        run.episodes.write_text(content, newline="")
        assert np.array_equal(read_history(run.path).returns, [1, 2, 3])


def test_a_damaged_table_is_read_or_refused():
    run, refused = write_run("a", range(9), {}), 0
    for content in mutations(run.episodes.read_bytes(), random.Random(0), 40):
        run.episodes.write_bytes(content)
        try:
            read_history(run.path)
        except UserError as error:
            refused += "episodes.csv" in str(error)
    assert refused > 10


@pytest.mark.parametrize(
    ("options", "words"),
    [(["."], "is no run"), (["runs/a"], "No episode"), (["runs", "--out", "a.pdf"], ".png")],
)
def test_bad_input_gets_one_message(cli, options, words):
    write_run("a", [], {})
    result = cli("report", *options)
    assert result.status == 1 and words in result.err


def labels_of(settings):
    runs = [write_run(str(n), [1], values) for n, values in enumerate(settings)]
    groups = group_by_settings([read_history(run.path) for run in runs])
    return [group.label.split(": ")[1] for group in groups]


def test_a_label_says_how_its_group_differs_from_its_preset():
    unusual = {"env.frame_skip": 2, "env.frame_stack": 2, "env.sticky": 0}
    shared = {"warmup_steps": 5}
    assert labels_of([{"agent.double": False} | shared, shared, unusual | shared]) == [
        "CryptWarden-GbAdvance, cpu, agent.double=false, warmup_steps=5",
        "CryptWarden-GbAdvance, cpu, warmup_steps=5",
        "CryptWarden-GbAdvance, cpu, env.frame_skip=2, env.frame_stack=2, env.sticky=0.0, "
        "warmup_steps=5",
    ]


def test_what_a_game_settles_is_in_a_label_only_where_groups_differ_in_it():
    found = {"env.workers": 16, "env.view": "player", "env.player": {"x": {}, "y": {}}}
    screen = {"env.workers": 16, "env.view": "screen", "states": ["/far/Stage2.state"]}
    assert labels_of([found, screen]) == [
        "CryptWarden-GbAdvance, cpu, env.view=player",
        "CryptWarden-GbAdvance, cpu, states=Stage2.state, env.view=screen",
    ]


def test_a_gymnasium_environments_own_settings_are_not_in_its_label(cli):
    cli("train", "--env", "CartPole-v1", "--steps", 50, "--set", "agent.n_step=2")
    assert cli("report", "runs", "--json").json["groups"][0]["differences"] == {"agent.n_step": "2"}


def test_no_two_groups_of_a_grid_share_a_label():
    keys = "env.frame_skip", "env.frame_stack", "agent.n_step"
    grid = [dict(zip(keys, point, strict=True)) for point in product((1, 2, 3), repeat=3)]
    assert len(set(labels_of(grid))) == 27


@pytest.mark.filterwarnings("error")
def test_many_groups_and_letters_that_the_font_lacks_draw_with_no_warning(cli):
    game = {"game": "\u60aa\u9b54\u57ce" + "long " * 60}
    for n in range(1, 41):
        write_run(str(n), [n], game | {"agent.n_step": n})
    result = cli("report", "runs", "--json")
    assert len(result.json["groups"]) == 40 and "Warning" not in result.err


def test_groups_are_named_by_their_presets_and_evaluations_are_drawn(cli, quick_run):
    runs = [FIXTURES / f"formats/v1/{name}" for name in ("run", "ppo-run")]
    result = cli("report", *runs, "--plot", "eval", "--plot", "wins", "--json")
    assert [group["preset"] for group in result.json["groups"]] == ["cpu", "ppo"]
    assert ", ppo" in result.err and "agent.algorithm" not in result.err
    history = read_history(quick_run.run_dir)
    kept = read_evaluations(RunFolder(quick_run.run_dir))
    steps, scores = history.curve("eval", "steps")
    assert list(zip(steps, scores, strict=True)) == [(k.step, k.mean_return) for k in kept] != []
    assert history.curve("eval-wins", "minutes")[1].tolist() == [0] * len(kept)
    assert "Did you mean 'wins'" in cli("report", *runs, "--plot", "win").err
