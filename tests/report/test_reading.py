"""What a reader finds on the page, and does with it, in a real browser."""

import re
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.ui import Select

import retro_dqn
from retro_dqn.report.write import html_report
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.groups import group_by_settings
from retro_dqn.runs.history import read_history
from retro_dqn.setup.request import Request
from retro_dqn.tools import training
from tests.conftest import WITH_REPORT
from tests.support import UNMEASURED, wait_for
from tests.toys import CLOCK, TICK, X, Y, add, at_least, nes_rom, pressing, store, toy, when

PHONE = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
SMALL = {"env.workers": 2, "replay.capacity_steps": 2000, "evaluation.episodes": 4} | UNMEASURED


def wall_level():
    """RIGHT walks up to a wall at 40. After START, as in Stage2, it does nothing."""
    walk = when(Y, 0, when(X, 40, pressing("RIGHT", add(X, 1)), holds=False))
    starts = {"Stage1": "wait 8", "Stage2": "wait 8, START, wait 8"}
    rom, rules = nes_rom(walk + pressing("START", store(Y, 1))), {"x": {"reward": 1}}
    config = {"env": {"max_steps": 400}}
    options = {"actions": ["RIGHT", "RIGHT+A"], "starts": starts, "config": config}
    return toy(rom, {"x": X}, rules, {"x": at_least(99)}, name="games/Wall", **options)


@contextmanager
def training_with_reports(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("RETRO_DQN_STORE", str(folder / ".store"))
        patch.setattr(training, "_with_report", WITH_REPORT)
        yield


@pytest.fixture(scope="module")
def at_a_wall(tmp_path_factory):
    """A run that is too short for any episode to end."""
    with training_with_reports(folder := tmp_path_factory.mktemp("wall")):
        options = {"state": "Stage1", "steps": 120, "seed": 1, "settings": SMALL}
        return retro_dqn.train(wall_level(), run_dir=folder / "run", **options)


@pytest.fixture(scope="module")
def masher(tmp_path_factory):
    """A run whose model holds one action, where a point is for a new press."""
    released = when(0xF0, 0, store(Y, 1), mask=0x40)
    rom = nes_rom(TICK + released + pressing("B", when(Y, 1, add(X, 1), store(Y, 0))))
    with training_with_reports(folder := tmp_path_factory.mktemp("masher")):
        rules = {"points": {"reward": 1}}, {"clock": at_least(600)}
        game = toy(rom, {"points": X, "clock": (CLOCK, "<u2")}, *rules, actions=["NOOP", "B"])
        settings = SMALL | {"evaluation.epsilon": 0.05, "agent.double": False}
        return retro_dqn.train(
            game, run_dir=folder / "single", steps=777, seed=1, settings=settings
        )


@pytest.fixture(scope="module")
def ablation(masher):
    """The page of that run beside two of the default, whose folders it comes before."""
    runs = [masher.run_dir]
    for seed in (2, 3):
        runs.append(shutil.copytree(masher.run_dir, masher.run_dir.with_name(f"usual{seed}")))
        config = read_history(runs[-1]).config
        RunFolder(runs[-1]).write_config(config.but(seed=seed, agent=config.agent.but(double=True)))
    groups = group_by_settings([*map(read_history, runs)])
    page = masher.run_dir.with_name("all.html")
    page.write_bytes(html_report(groups, Request(), opens_the_game=False))
    return page


@pytest.fixture
def read(browser):
    def open_page(path, on_a_phone=False):
        if on_a_phone:
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
            browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        browser.get(Path(path).absolute().as_uri())
        return lambda selector: browser.find_element("css selector", selector).text

    yield open_page
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})
    assert browser.get_log("browser") == []


def test_games_that_stop_at_one_wall_get_its_clip_and_commands_that_work(
    at_a_wall, browser, read, cli
):
    text = read(at_a_wall.report)
    assert "4 of 4 games get to a return of about 40" in text("#advice")
    assert "none of the faults" not in text("#advice")
    link = browser.find_element("link text", "See the clip.").get_dom_attribute("href")
    assert "A stall" in text(link) and "the video ends at step 310" in text("#games")
    clip = browser.find_element("css selector", f"{link} video")
    assert wait_for(lambda: clip.get_property("duration")) == pytest.approx(4, abs=0.2)

    for command in text("#advice pre").replace("RUN", str(at_a_wall.run_dir)).split("&&"):
        done = cli(*shlex.split(command)[1:], "--steps", 20, "--json")
        assert done.status == 0 and "Wall" in done.err


def test_a_later_page_draws_the_runs_own_final_games(at_a_wall, read, cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.report.write.Scorer", None)
    assert cli("report", at_a_wall.run_dir, "--html", "a.html").status == 0
    own = [*map(read(at_a_wall.report), ("#games", "#advice"))]
    assert [*map(read("a.html"), ("#games", "#advice"))] == own


def test_a_run_in_which_no_episode_has_ended_gets_a_page_of_the_state_asked_for(
    at_a_wall, read, cli
):
    assert at_a_wall.episodes == 0
    result = cli("report", at_a_wall.run_dir, "--state", "Stage2", "--html", "a.html", "--json")
    (listed,) = result.json["runs"]
    assert (listed["steps"], listed["mean_return"], listed["model_return"]) == (120, None, 40)
    text = read("a.html")
    assert "scores 0.0" in text("#verdict") and "from Stage2" in text("#verdict")
    assert "40" not in text("#verdict") and "--state Stage2" in text("#advice")
    misspelt = cli("report", at_a_wall.run_dir, "--state", "Stage22", "--html", "b.html")
    assert misspelt.status == 1 and not Path("b.html").exists()


def test_a_video_on_other_files_has_no_score_of_the_runs_own(at_a_wall, cli, monkeypatch):
    monkeypatch.setattr("retro_dqn.playback.learning_video._CHAPTER_SECONDS", 0.1)
    monkeypatch.setattr("retro_dqn.playback.learning_video._LAST_CHAPTER_SECONDS", 0.1)
    result = cli("report", at_a_wall.run_dir, "--state", "Stage2", "--video", "a.mp4", "--json")
    assert result.json["chapters"] == ["Random play", "Best, at 120 steps"]


def test_a_model_below_random_play_gets_no_all_clear(masher, read):
    text = read(masher.report)
    assert "It is worse than random play" in text("#verdict")
    assert "before its first update" in text("#advice")


def test_a_page_for_which_nothing_was_played_gives_no_all_clear(ablation, read):
    text = read(ablation)
    assert "No game was played" in text("#advice") and "lost no life" not in text("#failures")


def test_the_games_are_whole_ones_of_the_verdict_and_the_totals_are_the_runs(masher, read):
    text, returns = read(masher.report), masher.best_evaluation.returns
    shown = re.findall(r"(\w+) game: a return of (\d+), done after", text("#games"))
    assert dict(shown).keys() == {"best", "typical", "worst"}
    assert (float(shown[0][1]), float(shown[-1][1])) == (max(returns), min(returns))
    assert f"{masher.best_evaluation.mean_return:.1f}" in text("#verdict")
    assert "777 steps" in text("header")
    assert f"Training averaged {masher.mean_return:.1f}" in text("#training")
    assert "not the model's score" in text("#training")


def test_each_click_on_a_time_line_seeks_its_playing_video(masher, browser, read):
    read(masher.report)
    video = browser.find_element("css selector", ".game video")
    area = browser.find_element("css selector", ".time-line .nsewdrag")
    seconds = wait_for(lambda: video.get_property("duration"))
    script = "const v = arguments[0]; v.onseeking = () => (window.sought = v.currentTime); v.play()"
    browser.execute_script(script + "; v.scrollIntoView({block: 'center'})", video)
    for share in (0.6, 0.1, 0.4, 0.2, 0.7):
        browser.execute_script("window.sought = null")
        offset = round((share - 0.5) * area.rect["width"])
        pointer = ActionChains(browser, duration=0).move_to_element_with_offset(area, offset, 0)
        pointer.pause(0.3).click().perform()  # the video's time moves on meanwhile
        sought = wait_for(lambda: browser.execute_script("return window.sought"), 10)
        assert sought == pytest.approx(share * seconds, abs=0.3)


def test_each_group_is_named_by_how_it_differs_from_its_preset_with_its_runs(
    ablation, browser, read
):
    read(ablation)
    single, usual = (body.text for body in browser.find_elements("css selector", "#runs tbody")[1:])
    assert single.startswith("1: Toy, cpu, agent.double=false") and "\nsingle 1 777" in single
    assert "agent.double" not in usual and "usual2" in usual and "usual3" in usual
    first, second = (item.text for item in browser.find_elements("css selector", "#curves li"))
    assert first == f"{single.splitlines()[0]} (1 run)" and second.endswith("(2 runs)")
    browser.find_element("css selector", "#curves li input").click()
    hidden = "return byId('curve-chart').data.filter((trace) => trace.visible === false).length"
    assert browser.execute_script(hidden) == 2


def test_on_a_phone_legends_are_whole_and_a_swipe_over_a_chart_scrolls(ablation, browser, read):
    read(ablation, on_a_phone=True)
    items = browser.find_elements("css selector", ".legend li")
    assert len(items) >= 5 and all(i.rect["x"] + i.rect["width"] <= 360 for i in items)
    chart = browser.find_element("id", "curve-chart")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", chart)
    before = browser.execute_script("return scrollY")
    for kind, y in [("Start", 400), *(("Move", y) for y in range(380, 200, -20)), ("End", None)]:
        touch = {"type": f"touch{kind}", "touchPoints": [{"x": 200, "y": y}] if y else []}
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", touch)
    wait_for(lambda: browser.execute_script("return scrollY") > before + 100, 10)


def test_after_back_the_menus_say_what_the_charts_show(ablation, browser, read):
    text = read(ablation)
    Select(browser.find_element("id", "against")).select_by_visible_text("minutes")
    browser.execute_script("onunload = () => {}")  # so that Back loads the page again
    Path("other.html").write_text("<link rel=icon href=data:,>")
    read("other.html")
    browser.back()
    chosen = Select(browser.find_element("id", "against")).first_selected_option.text
    assert chosen == text("#curve-chart .xtitle")
