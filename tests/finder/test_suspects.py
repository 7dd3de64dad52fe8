"""Single steps of the finder, on the real emulator. The fixtures' sources have the true values."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from retro_dqn.emulation.state_maker import make_state
from retro_dqn.experiments.inputs import pressing
from retro_dqn.experiments.plays import RANDOM_PLAYS
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder.earnings import compare
from retro_dqn.finder.findings import FAILURES, Code
from retro_dqn.finder.goals import Finder
from retro_dqn.finder.losses import LossFinder
from retro_dqn.finder.proof import End, play_by
from retro_dqn.finder.replay import replay
from retro_dqn.finder.rewards import rules_for
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.suspects import Hints, Suspects, play_at_random
from retro_dqn.finder.traces.actions import Pad, find_control, find_pad
from retro_dqn.finder.traces.recordings import Recording
from retro_dqn.finder.traces.start import find_start
from retro_dqn.integration.inputs import parse_inputs
from retro_dqn.integration.rom import read_rom
from retro_dqn.integration.state import State
from tests.support import FIXTURES

HELD_FRAMES = 4000


class Game:
    """From the start that is found, or at once in a duel. With no `button`, the pad is found."""

    def __init__(self, stack, name, button=None):
        is_a_duel = name.startswith("duel")
        rom = read_rom(FIXTURES / ("duel" if is_a_duel else "arcade") / f"{name}.gba")
        script = "wait 10"
        if not is_a_duel:
            with TracerPool(rom, None) as pool:
                script = find_start(pool).script
        made = make_state(rom, None, parse_inputs(script, rom.console))
        self.state = State(Path("Start.state"), made.data)
        self.pool = stack.enter_context(TracerPool(rom, self.state))
        if button:
            control = find_control(self.pool)
            self.pad = Pad(["NOOP", "LEFT", "RIGHT"], [button], control, moved=control.positions)
        else:
            self.pad = find_pad(self.pool)

    def suspects(self, goal, **hints):
        plays = play_at_random(self.pool, self.pad)
        return Suspects(self.pool, self.pad, Hints(goal, **hints), plays, explores=False)

    def rules(self, suspects, goal):
        """With the ending, and with no doubt on either."""
        rules, findings = rules_for(suspects, goal)
        score = suspects.true_score if goal == "score" else None
        losses = LossFinder(self.pool, self.pad, suspects.plays, goal, suspects.players, score)
        proof, _ = losses.find(rules)
        assert (findings, proof.ending_fault) == ([], None)
        return proof.rules

    def holding(self, action, rules):
        inputs = pressing(self.pool.console, action, HELD_FRAMES)
        return self.pool.call(play_by, rules, inputs, self.pad.control)


@pytest.fixture
def open_game():
    with ExitStack() as stack:
        yield lambda *args: Game(stack, *args)


def entry(ranking):
    return ranking.best.entry["address"], ranking.best.entry["type"]


def goals_of_auto(suspects):
    return (goal for goal, _ in Finder(suspects, search=None)._goals())


@pytest.mark.parametrize(
    ("name", "button", "boss", "player"),
    [
        ("duel3", "B", (0x02012346, "<d2"), (0x03000801, "|d1")),
        ("duel4", "L", (0x03004000, "<u2"), (0x03004002, "<u2")),
    ],
)
def test_both_health_values_are_found_among_decoys(open_game, name, button, boss, player):
    game = open_game(name, button)
    suspects = game.suspects("boss")
    assert [entry(suspects.bosses[0]), entry(suspects.players)] == [boss, player]
    assert game.holding("NOOP", game.rules(suspects, "boss")).end is End.LOST


def test_a_boss_that_dies_above_zero_is_won_and_cleared_ram_is_no_win(open_game):
    game = open_game("arcade3", "B")
    rules = game.rules(suspects := game.suspects("boss"), "boss")
    assert entry(suspects.bosses[0]) == (0x2000061, "|u1")
    lost = game.holding("NOOP", rules)
    assert (lost.earned, lost.end) == (0, End.LOST)
    fight = Recording(game.state, parse_inputs("(RIGHT+B 2, RIGHT 2)*500", game.pool.console))
    assert game.pool.call(replay, rules, fight, game.pad.control).trial.end is End.WON


def test_a_boss_in_two_parts_is_won_when_both_are_down_and_is_none_with_no_player(open_game):
    game = open_game("twins", "B")
    rules = game.rules(suspects := game.suspects("boss"), "boss")
    parts = {rules.variables[name]["address"] for name in ("boss", "boss2")}
    assert parts == {0x2000060, 0x2000070}
    one_side = game.holding("LEFT+tap B", rules)
    assert (one_side.earned, one_side.end) == (12, End.LOST)

    suspects.players = Ranking()  # what falls may then be the player's own health
    assert [*goals_of_auto(suspects)] == ["survive"]


def test_a_game_with_no_lives_ends_by_a_flag(open_game):
    game = open_game("arcade4", "B")
    rules = game.rules(game.suspects("score"), "score")
    played = game.holding("tap B", rules)
    assert "player" not in rules.variables
    assert played.earned > 0 and played.end is End.LOST and played.frames < 240


def test_a_quick_game_of_one_button_starts_in_time_and_its_blank_digits_count(open_game):
    game = open_game("flap")
    idle = game.holding("NOOP", game.rules(suspects := game.suspects("score"), "score"))
    assert entry(suspects.scores) == (0x2000070, "<n3") and game.pad.actions == ["NOOP", "tap A"]
    assert idle.earned == 0 and 20 < idle.frames < 100


def test_a_mirrored_score_beats_a_gauge_and_the_game_ends_with_its_last_life(open_game):
    game = open_game("gallery", "B")
    rules = game.rules(suspects := game.suspects("score"), "score")
    assert entry(suspects.scores) == (0x2000070, "<u2")
    assert 2.5 * 240 < game.holding("tap B", rules).frames < 3.5 * 240  # a life lasts 240


def test_progress_is_paid_across_wraps(open_game):
    game = open_game("arcade2", "B")
    suspects = game.suspects("auto")
    assert next(goals_of_auto(suspects)) == "progress"
    rules = game.rules(suspects, "progress")
    addresses = [rules.variables[name]["address"] for name in ("progress", "player")]
    assert addresses == [0x2000090, 0x2000050]
    onward = game.holding("RIGHT", rules)
    assert onward.earned > 32 and onward.earned == pytest.approx((onward.frames - 20) / 8, abs=3)
    assert game.holding("LEFT", rules).earned == 0


def test_a_level_that_scrolls_up_is_found_past_a_menu_with_a_running_number(open_game, monkeypatch):
    monkeypatch.setattr("retro_dqn.experiments.plays.RANDOM_PLAYS", RANDOM_PLAYS)  # few go up
    game = open_game("tower", "A")
    suspects = game.suspects("auto")
    assert next(goals_of_auto(suspects)) == "progress"
    assert suspects.progress.best.place.address == 0x2000080
    rules = game.rules(suspects, "progress")
    assert game.holding("UP", rules).earned > 300 and game.holding("RIGHT", rules).earned == 0


def test_rooms_that_flip_are_progress(open_game):
    game = open_game("rooms", "A")
    suspects = game.suspects("auto")
    assert next(goals_of_auto(suspects)) == "progress"
    room, rules = suspects.progress.best.place, game.rules(suspects, "progress")
    assert room.address == 0x2000090
    onward = game.holding("RIGHT", rules)
    walked = suspects.plays.with_more(game.pool, [pressing(game.pool.console, "RIGHT", 4000)], {})
    assert onward.earned == walked.series(room)[-1][onward.frames // 4] - 3 > 3
    assert game.holding("LEFT", rules).earned == 0


def test_a_reward_that_pacing_farms_fails_its_proof(open_game):
    game = open_game("cave0", "A")
    one_way = Rule({"x": {"address": 0x2000010, "type": "|u1"}}, {"x": {"op": "sign", "reward": 1}})
    walk, pad = pressing(game.pool.console, "RIGHT", 200), replace(game.pad, actions=["NOOP"])
    (finding,) = compare(game.pool, Rules(one_way), pad, [walk], paces=True).findings
    assert finding.code is Code.PACING and finding.code in FAILURES
