"""Find by experiment the actions and the `life` that a folder, like stable-retro's, leaves out."""

from retro_dqn.config.schema import Config, RewardConfig, named_actions
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError, suggestion
from retro_dqn.experiments.folder_actions import find_folder_actions
from retro_dqn.experiments.life import find_life, life_candidates
from retro_dqn.experiments.pool import found_once
from retro_dqn.integration.files import other_scenarios
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.schema import SETTINGS_FILE

_MOST_SCENARIOS_NAMED = 6


def _settled_life(game: Integration, reward: RewardConfig, actions: dict[str, str]) -> RewardConfig:
    """What was found in a model's game gives way to this game's own."""
    life, was_found = reward.life, reward.life == (reward.measured or {}).get("life")
    if life and was_found and (game.settings.life or life not in game.variables):
        return reward.but(life=None)
    if life == "auto":
        is_open = not game.settings.life and life_candidates(game)
        life = found_once(game, find_life, actions) if is_open else None
        return reward.but(life=life, measured=(reward.measured or {}) | {"life": life})
    if life and life not in game.variables:
        fix = suggestion(life, game.variables)
        raise FileError(game.data_path, f"has no '{life}', which reward.life names. {fix}")
    return reward


def with_gaps_filled(game: Integration, config: Config) -> Config:
    actions = config.env.actions or game.settings.actions
    if not actions:
        found = found_once(game, find_folder_actions)
        actions = named_actions(found) if found else game.rom.console.default_actions
    reward = _settled_life(game, config.reward, actions)
    return config.but(env=config.env.but(actions=actions), reward=reward)


def _note_on_actions(spec: GameSpec) -> str | None:
    game, actions = spec.integration, spec.env.actions or {}
    if game.settings.actions:
        return None
    return (
        f"Its folder lists no actions, so it has these: [{', '.join(actions.values())}]. If a "
        "later ladder, door or item needs another, give your own list as 'actions' in "
        f"{game.folder.own_path / SETTINGS_FILE}."
    )


def _note_on_life(spec: GameSpec) -> str | None:
    game, reward = spec.integration, spec.reward
    if game.settings.life or "life" not in (reward.measured or {}):
        return None
    path = game.folder.own_path / SETTINGS_FILE
    if reward.life:
        return (
            f"`{reward.life}` is its 'life', as play shows. To choose another, name it in {path}."
        )
    if names := life_candidates(game):
        return (
            f"It has no 'life', since `{names[0]}` did not fall in trial play as lives or health "
            f"do. If it is that, write 'life: {names[0]}' in {path}."
        )
    return None


def _note_on_scenarios(spec: GameSpec, config: Config) -> str | None:
    game = spec.integration
    if config.scenario or game.settings.scenario:
        return None
    if not (names := [path.stem for path in other_scenarios(game.folder, game.scenario_path)]):
        return None
    more = ", and more" * (len(names) > _MOST_SCENARIOS_NAMED)
    return (
        f"Its folder has other scenarios, which may reward progress or end at a goal: "
        f"{', '.join(names[:_MOST_SCENARIOS_NAMED])}{more}. To use one, give --scenario {names[0]}."
    )


def notes_on_folder(spec: GameSpec, config: Config) -> list[str]:
    """What was chosen for the user, and how to choose otherwise."""
    notes = _note_on_actions(spec), _note_on_life(spec), _note_on_scenarios(spec, config)
    return [*filter(None, notes)]
