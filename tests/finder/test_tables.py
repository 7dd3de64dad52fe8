"""The finder's decisions, on the tables of candidates that it stored. No emulator runs."""

from types import SimpleNamespace

import pytest
import yaml

from retro_dqn.errors import UserError
from retro_dqn.finder.findings import FAILURES, Code, Finding
from retro_dqn.finder.goals import is_disproved
from retro_dqn.finder.scorer import ROLES, rank
from retro_dqn.finder.table import read_table, table_bytes
from tests.support import FIXTURES

TABLES = FIXTURES / "candidates"
RIGHT = yaml.safe_load((TABLES / "right.yaml").read_text())


@pytest.mark.parametrize(
    ("game", "role"), [(game, role) for game, roles in RIGHT.items() for role in roles]
)
def test_the_right_candidate_is_sure_in_whatever_order_they_come(game, role):
    rows = read_table(TABLES / f"{game}.json")[role]
    for candidates in (rows, rows[::-1]):
        best = rank(role, candidates).best
        assert (best and str(best.place)) == RIGHT[game][role]


def test_every_weight_is_of_a_feature_that_some_candidate_has():
    tables = [read_table(path) for path in TABLES.glob("*.json")]
    measured = {name for t in tables for rows in t.values() for r in rows for name in r.features}
    weighed = {name for role in ROLES.values() for name in role.weights}
    assert weighed - measured == set()


def test_a_table_reads_back_and_one_of_a_later_version_is_refused(tmp_path):
    stored, copy = next(TABLES.glob("*.json")), tmp_path / "candidates.json"
    copy.write_bytes(table_bytes(read_table(stored)))
    assert copy.read_bytes() == stored.read_bytes()
    copy.write_bytes(stored.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(UserError, match="Upgrade"):
        read_table(copy)


@pytest.mark.parametrize(
    ("goal", "codes", "wins", "goes_on"),
    [
        ("boss", [Code.NO_WIN], 0, True),
        ("boss", [Code.FALSE_WIN], 1, True),
        ("boss", [Code.NO_LOSS], 3, False),
        ("clear", [Code.NO_WIN], 0, False),
        ("clear", [], 3, True),
        ("score", [Code.NO_SKILL], 0, False),
        ("score", [Code.NO_SKILL, Code.SCORE_IS_A_GUESS], 0, True),
        ("progress", [Code.PACING], 0, True),
        ("progress", [Code.NO_WIN, Code.STUCK], 0, False),
    ],
)
def test_auto_goes_on_to_its_next_goal_by_the_codes(goal, codes, wins, goes_on):
    proof = SimpleNamespace(wins=[None] * wins)
    found = SimpleNamespace(goal=goal, findings=[*map(Finding, codes)], proof=proof)
    assert is_disproved(found) == goes_on


def test_what_trials_never_came_to_see_is_no_failure():
    assert FAILURES.isdisjoint({Code.NO_ENDING, Code.NO_LOSS, Code.NO_WIN, Code.NO_SKILL})
