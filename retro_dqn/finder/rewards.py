"""Each goal's reward and win, from its suspects."""

from collections.abc import Sequence

import numpy as np

from retro_dqn.envs.position import SQUARE_PIXELS
from retro_dqn.experiments.numbers import BYTE, Place
from retro_dqn.experiments.plays import Plays
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.finder import rank, scorer
from retro_dqn.finder.evidence import endings
from retro_dqn.finder.evidence.health import Health
from retro_dqn.finder.evidence.progress import Scrolling
from retro_dqn.finder.evidence.score import score_evidence
from retro_dqn.finder.findings import Code, Finding
from retro_dqn.finder.rules import Rule, Rules
from retro_dqn.finder.suspects import Suspects

FEW_HITS = 5  # a boss that takes no more gives too sparse a reward by itself


def damage(pool: TracerPool, plays: Plays, boss: Place, step: int) -> Rule:
    """A number on the screen that attacks raise, and that each fall of the boss clears."""
    falls = [np.flatnonzero(np.diff(values) < 0).tolist() for values in plays.series(boss)]
    for suspect in scorer.rank("score", score_evidence(pool, plays, plays.peaceful)).all:
        series = plays.series(suspect.place)
        cleared = [
            (np.diff(values[max(sample - 2, 0) : sample + 8]) < 0).any()
            for values, samples in zip(series, falls, strict=True)
            for sample in samples
            if values[max(sample - 2, 0)]
        ]
        if suspect.box and suspect.place.type.is_named and cleared and all(cleared):
            most = max(int(values.max()) for values in series)
            return suspect.reward("damage", round(step / most, 4))
    return Rule()


def part_name(goal: str, number: int) -> str:
    """Of a variable: "boss", "boss2" and so on."""
    return goal if number == 1 else f"{goal}{number}"


def _running_out(pool: TracerPool, plays: Plays, goal: str, parts: Sequence[Health]) -> Rules:
    """Each fall of any part earns, and it is won when all have run out."""
    reward, victory = Rule(), Rule()
    for number, part in enumerate(parts, 1):
        name = part_name(goal, number)
        reward |= Rule({name: part.entry}, {name: {"penalty": -1}})
        victory |= endings.running_out(pool, plays, name, part) or endings.at_its_last(name, part)
    if goal == "boss" and not parts[1:] and parts[0].start <= FEW_HITS * parts[0].step:
        reward |= damage(pool, plays, parts[0].place, parts[0].step)
    return Rules(reward, victory=victory)


def new_places(suspects: Suspects) -> Rules:
    """A place is a square of the screen, in a room or a stretch of a level."""
    places = [Place(int(suspects.pool.addresses[offset]), BYTE) for offset in suspects.positions]
    sized = dict(zip("xy", [(place, SQUARE_PIXELS) for place in places], strict=False))
    views = {f"view_{'yx'[s.is_sideways]}": s for s in suspects.scrolling.sure[::-1]}
    sized |= {name: (s.place, max(round(64 / s.pixels), 1)) for name, s in views.items()}
    sized |= {"room": (suspects.rooms[0].place, 1)} if suspects.rooms else {}
    entries = {name: place.entry for name, (place, _) in sized.items()}
    return Rules(Rule(entries) if sized else None, places={n: s for n, (_, s) in sized.items()})


def rules_for(suspects: Suspects, goal: str) -> tuple[Rules, list[Finding]]:
    """Without an ending, and with the findings on the reward."""
    if goal == "boss" and suspects.bosses[0].best:
        return _running_out(suspects.pool, suspects.bosses[1], goal, suspects.bosses[0].sure), []
    if goal == "clear" and suspects.clear.best:
        return _running_out(suspects.pool, suspects.plays, goal, suspects.clear.sure), []
    if goal == "places" and (places := new_places(suspects)).reward:
        return places, []
    if goal == "score" and (score := suspects.scores.best):
        opponent = rank.opponent_of(score, suspects.scores.all)
        reward = score.reward(goal, 1) | (opponent.reward("opponent", -1) if opponent else Rule())
        return Rules(reward), [] if suspects.true_score else [Finding(Code.SCORE_IS_A_GUESS)]
    if goal == "progress" and (progress := suspects.progress.best):
        is_a_guess = isinstance(progress, Scrolling) and rank.roams(suspects.scrolling)
        return Rules(progress.reward(goal)), [Finding(Code.WAY_IS_A_GUESS)] if is_a_guess else []
    return Rules(None), [] if goal == "survive" else [Finding(Code.NO_SUSPECT, (goal,))]
