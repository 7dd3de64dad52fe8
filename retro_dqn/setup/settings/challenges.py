"""What a challenge needs of a game, and the settings that it trains with."""

from collections.abc import Sequence

from retro_dqn.config.layers import Layer, file_layer, last_value
from retro_dqn.config.schema import CHALLENGES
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


def require_challenge_fits(challenge: str | None, game: Integration) -> None:
    needs = {"win": challenge, "life": challenge == "no-hit"}
    for key in (key for key, needed in needs.items() if needed and not getattr(game.settings, key)):
        raise FileError(
            game.folder.path / SETTINGS_FILE,
            f"has no '{key}', which the challenge {challenge} needs. Add it.",
        )


def describe_challenge(challenge: str, life: str | None) -> str:
    return f"in the challenge {challenge}, {_RULES[challenge].format(life=life)}"
