"""The page, in a real browser."""

import csv
import getpass
import json
import shutil
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select

import retro_dqn
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.report.verdict import wilson_interval, wins_text
from retro_dqn.runs.episode_table import read_rows
from retro_dqn.runs.evaluations import read_evaluations
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.metrics import read_scalars
from tests.support import FIXTURES, QUICK, QUICK_SETS, WARDEN, game_copy, wait_for

pytestmark = pytest.mark.usefixtures("reports")
MARKUP = "<img src=x onerror=alert(1)>"
VARIABLE, ACTION = f"=1+1,{MARKUP}</script>", "<b>jab"


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


def test_the_page_of_a_run_whose_names_are_markup(tmp_path, cli, browser, monkeypatch):
    info = json.loads((WARDEN / "data.json").read_text())["info"]
    files = {"data.json": {"info": info | {VARIABLE: info["hero"], "Return": info["boss"]}}}
    files[f"{MARKUP}.state"] = (WARDEN / "Fight.state").read_bytes()
    game = game_copy(tmp_path / f"Game{MARKUP}", files)
    settings = QUICK | {"env.max_steps": 120, "env.view": "screen"}
    settings |= {"env.actions": {ACTION: "tap B", "right": "RIGHT"}}
    states = ["Fight", MARKUP]
    with monkeypatch.context() as patch:
        patch.setattr("retro_dqn.tools.training._with_report", lambda result, *_: result)
        retro_dqn.train(game, state=states, steps=500, seed=1, settings=settings)
    run = retro_dqn.train(game, state=states, steps=500, seed=2, settings=settings)
    assert run.report == run.run_dir / "report.html" and run.as_json()["report"]

    with (run.run_dir / "episodes.csv").open() as file:
        last = [*csv.DictReader(file)][-1]
    assert last[f"'{VARIABLE}"] == last["hero"] and last["final_Return"] == last["boss"]
    assert float(last["return"]) == 320 - int(last["boss"])
    assert read_rows(run.run_dir / "episodes.csv")[-1].variables[VARIABLE] == int(last["hero"])
    assert len(read_scalars(RunFolder(run.run_dir), "Variables/boss")[0])

    result = cli("report", "runs", "--html", "page.html", "--json")
    assert result.json["runs"][1]["model_return"] == run.best_evaluation.mean_return
    assert f"{run.best_evaluation.mean_return:.1f}" in result.err and Path("report.png").exists()
    page = Path("page.html").read_text()
    assert len(page) < 15e6 and tmp_path.name not in page and f"/{getpass.getuser()}/" not in page

    browser.get(Path("page.html").absolute().as_uri())
    assert text_of(browser, "h1") == game.name and VARIABLE in text_of(browser, "#variables")
    assert MARKUP in text_of(browser, "#states") and ACTION in text_of(browser, ".time-line")
    assert "rising" in text_of(browser, "#training")
    for words in ("the model scores", "wins 0%", "random play", "holding"):
        assert words in text_of(browser, "#verdict")

    line = browser.find_element("css selector", "#curve-chart .nsewdrag")
    ActionChains(browser).move_to_element(line).perform()
    wait_for(lambda: " at " in text_of(browser, "#curve-chart .hoverlayer"), 10)
    Select(browser.find_element("id", "against")).select_by_visible_text("minutes")
    assert text_of(browser, "#curve-chart .xtitle") == "minutes"
    assert browser.find_elements("css selector", "#curve-chart .js-fill")
    assert MARKUP in [o.text for o in Select(browser.find_element("id", "state")).options]
    assert browser.execute_script("return document.querySelector('.strip img').naturalWidth") > 240

    cursor = browser.find_element("css selector", ".time-line .cursor")
    at_rest = cursor.rect["x"]
    browser.execute_script("document.querySelector('.game video').play()")
    wait_for(lambda: cursor.rect["x"] > at_rest + 10, 20)

    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    browser.refresh()
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    paper = browser.execute_script("return getComputedStyle(document.body).backgroundColor")
    assert max(map(int, paper[4:-1].split(","))) < 64

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    }
    assert [url[:80] for url in asked if url.startswith(("http", "ws"))] == []


def test_with_no_rom_the_page_leaves_out_the_videos_and_says_so(tmp_path, cli):
    game = game_copy(tmp_path / "Mine")
    (game / "rom.gba").write_bytes((WARDEN / "rom.gba").read_bytes() + bytes(4))
    trained = cli("train", "--game", game, "--steps", 100, "--run-dir", "run", *QUICK_SETS)
    assert "Report:       run/report.html" in trained.out
    assert "<video controls" in Path("run/report.html").read_text()
    shutil.rmtree(game)
    assert cli("report", "run", "--html", "page.html").status == 0
    page = Path("page.html").read_text()
    assert "<video controls" not in page and "as the ROM" in page and "the model scores" in page
    assert tmp_path.name not in page
    assert "No game was played for this page" in page and "none of the faults" not in page
    assert "should end in .html" in cli("report", "run", "--html", "page.txt").err


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_runs_of_earlier_releases_get_a_page(cli, version):
    shutil.copytree(FIXTURES / "formats" / version / "run", "run")
    assert cli("report", "run", "--html", "page.html").status == 0
    kept = read_evaluations(RunFolder(Path("run")))
    assert [each.takes_states_in_turn for each in kept] == [False] * len(kept)
    assert 'id="verdict"' in Path("page.html").read_text()


@pytest.mark.parametrize(("env", "preset"), [("CartPole-v1", "cpu"), ("Pendulum-v1", "ppo")])
def test_a_run_of_a_few_steps_in_any_environment_gets_a_page(env, preset):
    run = retro_dqn.train(env=env, config=preset, steps=8, settings={"evaluation.episodes": 1})
    assert "No training episode has ended" in run.report.read_text()


def test_a_failure_to_write_the_page_costs_nothing(cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.report.charts.endings", lambda history: 1 / 0)
    result = cli("train", "--env", "CartPole-v1", "--steps", 50, "--run-dir", "run", "--json")
    assert (result.status, result.json["report"]) == (0, None)
    assert "The run is saved" in result.err and Path("run/weights/best.safetensors").exists()


def test_eval_gives_each_episodes_last_variables(cli):
    played = cli("eval", "--policy", "random", "--episodes", 2, "--json").json
    assert [320 - last["boss"] for last in played["final_variables"]] == played["returns"]
    assert [last["hero"] for last in played["final_variables"]] == [0, 0]


def test_a_win_rates_interval():
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wins_text(Score([Episode(1, 1, "won", True)] * 10, {})) == "100% (72% to 100%)"
