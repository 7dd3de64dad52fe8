"""What a challenge needs of a game, and the settings that it trains with."""

from collections.abc import Sequence

from retro_dqn.config.layers import Layer, file_layer, last_value
from retro_dqn.config.schema import CHALLENGES
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError, UserError, suggestion
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.schema import SETTINGS_FILE
from retro_dqn.system import locations

_RULES = {
    "no-hit": "the first fall of `{life}` loses the fight",
    "fastest": "of two wins, the sooner is the better",
}


def challenge_flag(name: str | None) -> list[Layer]:
    """ "none" drops the challenge that a model remembers."""
    if name is None:
        return []
    if (name := name.strip().lower()) not in (*CHALLENGES, "none"):
        raise UserError(f"challenge: '{name:.60}' is not known. {suggestion(name, CHALLENGES)}")
    return [Layer("--challenge", {"challenge": None if name == "none" else name})]


def challenge_settings(layers: Sequence[Layer]) -> list[Layer]:
    """For the challenge that these layers choose. They go just below them."""
    name = str(last_value(layers, "challenge")).strip().lower()
    path = locations.PRESETS / "challenges" / f"{name}.yaml"
    return [file_layer(path)] if name in CHALLENGES and path.is_file() else []


def _lacks(game: Integration, key: str, challenge: str) -> FileError:
    path = game.folder.own_path / SETTINGS_FILE
    fix = "Add it." if path.is_file() else "Write this file, with that key."
    return FileError(path, f"has no '{key}', which the challenge {challenge} needs. {fix}")


def require_win(challenge: str | None, game: Integration) -> None:
    if challenge and not game.settings.win:
        raise _lacks(game, "win", challenge)


def require_life(challenge: str | None, spec: GameSpec) -> None:
    if challenge == "no-hit" and not spec.life_name:
        raise _lacks(spec.integration, "life", challenge)


def describe_challenge(challenge: str, life: str | None) -> str:
    return f"in the challenge {challenge}, {_RULES[challenge].format(life=life)}"
