"""A sweep's file, and the settings that it asks to try."""

import itertools
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from retro_dqn.config.documents import read_yaml_mapping, validate
from retro_dqn.config.schema import Count, GameChoice, Positive, Section
from retro_dqn.errors import FileError

MOST_TRIALS = 10_000
_CHOSEN_ELSEWHERE = {
    "seed": "seeds",
    "device": "resources",
    **dict.fromkeys(GameChoice.model_fields, "games"),
}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def config_names(value: Any) -> list[str]:
    names = _listed(value)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("should name presets or files. Single keys go under 'set'.")
    return names


def _with_dotted_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    dotted: dict[Any, Any] = {}
    for key, inner in value.items():
        below = _with_dotted_keys(inner) if isinstance(inner, dict) else None
        dotted |= {f"{key}.{k}": v for k, v in below.items()} if below else {key: inner}
    return dotted


Choices = Annotated[list[Any], Field(min_length=1)]
Game = Annotated[GameChoice, BeforeValidator(lambda v: {"game": v} if isinstance(v, str) else v)]


class Distribution(Section):
    """What one key is drawn from."""

    choice: Choices | None = None
    uniform: tuple[float, float] | None = None
    log_uniform: tuple[Positive, Positive] | None = None
    integer: tuple[int, int] | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_list_is_a_choice(cls, value: Any) -> Any:
        return {"choice": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> "Distribution":
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("should be a list, or one of uniform, log_uniform and integer.")
        ends = self.uniform or self.log_uniform or self.integer
        if ends and ends[0] > ends[1]:
            raise ValueError("should be [lowest, highest].")
        return self

    def draw(self, rng: random.Random) -> Any:
        if self.choice:
            return rng.choice(self.choice)
        if self.integer:
            return rng.randint(*self.integer)
        low, high = self.uniform or self.log_uniform or (0, 0)
        share = rng.random()
        value = low + share * (high - low) if self.uniform else low ** (1 - share) * high**share
        return min(max(float(f"{value:.4g}"), low), high)  # short enough to read in a table


class RandomSearch(Section):
    samples: Count
    seed: int = 0
    keys: Annotated[dict[str, Distribution], Field(min_length=1)]

    def draw(self, sample: int) -> dict[str, Any]:
        """Adding samples or keys does not change earlier draws."""
        return {
            key: distribution.draw(random.Random(f"{self.seed}/{sample}/{key}"))
            for key, distribution in self.keys.items()
        }


class Resources(Section):
    """What each trial gets."""

    cpus: Annotated[float, Field(ge=0.1, le=1024)] = 1
    gpus: Annotated[float, Field(ge=0, le=1)] = 0


class Asha(Section):
    grace_steps: Count
    reduction: Annotated[int, Field(ge=2, le=100)] = 3

    def last_rung(self, steps: int) -> int | None:
        """Trials are compared at `grace_steps` times each power of `reduction`."""
        rung = self.grace_steps
        while rung * self.reduction <= steps:
            rung *= self.reduction
        return rung if rung <= steps else None


class SweepFile(BaseModel):
    model_config = Section.model_config

    version: int = 1
    """The format's version."""
    games: Annotated[list[Game], Field(max_length=100), BeforeValidator(_listed)] = []
    """Up to 100 names, folders, or entries with the keys `game`, `rom`, `states`, `scenario`,
    `data` or `env_id`. With none, it is the config's game."""
    seeds: Annotated[
        list[Annotated[int, Field(ge=0, lt=2**63, strict=True)]], Field(min_length=1)
    ] = [1, 2, 3]
    """Each combination is trained with each of these."""
    config: Annotated[list[str], BeforeValidator(config_names)] = []
    """Presets or files, like `--config`. Paths are relative to the working directory."""
    set: dict[str, Any] = {}
    """Single keys, like `--set`."""
    grid: Annotated[dict[str, Choices], BeforeValidator(_with_dotted_keys)] = {}
    """Lists of values for any config keys. Every combination is tried. The key `config` varies the
    preset or file, as in `config: [cpu, ppo]`."""
    random: RandomSearch | None = None
    """Random search, with `samples` draws for each point of the grid, from its own `seed`. Each
    entry under `keys` is a list of choices, or `uniform`, `log_uniform` or `integer` with
    inclusive bounds."""
    resources: Resources = Resources()
    """Each trial's `cpus` and `gpus` (at most 1), which may be fractions. They determine its
    default preset, workers and threads."""
    asha: Asha | None = None
    """Stops weak trials early. At `grace_steps`, and each time that this is multiplied by
    `reduction` (default 3), a trial continues only if it is in the best 1/`reduction` of its
    game's trials so far."""
    score_episodes: Annotated[int, Field(ge=1, le=10_000, strict=True)] = 30
    """The number of fresh episodes that score a trial's best weights."""
    restarts: Annotated[int, Field(ge=0, le=1000, strict=True)] = 5
    """How many times a trial whose process dies is restarted."""

    def settings_to_try(self) -> Iterator[dict[str, Any]]:
        """Each point of the grid with each random sample."""
        search = self.random
        for values in itertools.product(*self.grid.values()):
            for drawn in map(search.draw, range(search.samples)) if search else [{}]:
                yield dict(zip(self.grid, values, strict=True)) | drawn


def _problems(sweep: SweepFile) -> Iterator[str]:
    drawn = sweep.random.keys if sweep.random else {}
    for section, keys in (("set", sweep.set), ("grid", sweep.grid), ("random.keys", drawn)):
        for key in keys.keys() & _CHOSEN_ELSEWHERE.keys():
            yield f"{section}.{key}: is chosen by '{_CHOSEN_ELSEWHERE[key]}'. Move it there."
    for key in drawn.keys() & sweep.grid.keys():
        yield f"{key}: is under both grid and random. Keep one."
    if len(set(sweep.seeds)) < len(sweep.seeds):
        yield "seeds: lists one twice. Remove it."
    if any(game.env_id and "game" in game.model_fields_set for game in sweep.games):
        yield "games: an entry has both game and env_id. Make it two."
    samples = sweep.random.samples if sweep.random else 1
    points = math.prod(map(len, sweep.grid.values()))
    if points * samples * len(sweep.seeds) * (len(sweep.games) or 1) > MOST_TRIALS:
        yield f"asks for more than the limit of {MOST_TRIALS:,} trials. Search fewer values."


def read_sweep(path: Path) -> SweepFile:
    document = read_yaml_mapping(path)
    if not document:
        raise FileError(path, "is empty. Give it 'games', 'seeds' and a 'grid' to search.")
    sweep = validate(SweepFile, document, path)
    if problems := list(_problems(sweep)):
        raise FileError(path, *problems)
    return sweep
