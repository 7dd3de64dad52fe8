"""Open a trained model, or a simple policy, together with the game that it is to play."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retro_dqn.agents.players import Player, held_action, policy_player, simple_player
from retro_dqn.config.hooks import needed_to_play
from retro_dqn.config.layers import model_layer
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.integration.actions import parse_action
from retro_dqn.integration.hashes import changed_files
from retro_dqn.runs.folder import find_weights
from retro_dqn.runs.migrations import unhashed_changes
from retro_dqn.setup.choose.by_model import compared_keys, with_game_found
from retro_dqn.setup.choose.by_name import game_name
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.settings.ignored import warn_of_training_cut

if TYPE_CHECKING:
    from retro_dqn.runs.weights import Weights

log = logging.getLogger("retro_dqn")


class OpenPlayer(NamedTuple):
    spec: Spec
    player: Player
    weights: Path | None
    other_rules: Sequence[str] = ()
    is_as_trained: bool = False  # so that what its run stored is of this game too


def _open_weights(model: str | Path | None, request: Request, is_own: bool = False) -> "Weights":
    from retro_dqn.runs.weights import load_weights  # a simple policy needs no torch

    path = find_weights(model, game_name(request))
    if not is_own:
        log.info("Model: %s", path)
    if (weights := load_weights(path)).is_original and not request.game:
        game = weights.config.game
        log.warning("%s names no game, so it plays %s. Give --game.", path.name, game)
    return with_game_found(weights, request)


def _other_rules(weights: "Weights", config: Config, spec: Spec, request: Request) -> list[str]:
    """With a warning, unless the user named the files."""
    if not isinstance(spec, GameSpec):
        return []
    hashes, unnamed = weights.game_hashes, compared_keys(request)
    others = changed_files(spec.integration, hashes, hashes.keys() & unnamed)
    for key in [] if hashes else unhashed_changes(weights.config, config):
        if key in unnamed:
            others.append(f"the {key} file ({getattr(spec.integration, f'{key}_path')})")
    if others:
        log.warning(
            "%s was not trained with %s, so its returns may not compare with its run's. "
            "--scenario, --data and --state choose other files.",
            *(weights.path, " and ".join(others)),
        )
    return others + changed_files(spec.integration, hashes, hashes.keys() - unnamed)


def _resolve_for(weights: "Weights", request: Request) -> tuple[Config, Spec, list[str]]:
    from retro_dqn.setup.parts.agents import require_fit

    config, spec = resolve(request, [model_layer(weights.path, weights.config)])
    require_fit(weights, spec)
    return config, spec, _other_rules(weights, config, spec, request)


def model_spec(model: str | Path, request: Request) -> Spec:
    """The game as the model saw it."""
    return _resolve_for(_open_weights(model, request), request)[1]


def _open_model(
    model: str | Path | None, request: Request, device: str, is_own: bool
) -> OpenPlayer:
    from retro_dqn.agents.device import choose_device, torch_threads
    from retro_dqn.setup.parts.agents import load_policy

    weights = _open_weights(model, request, is_own)
    request.hooks.require(needed_to_play(weights.config.hooks), weights.path)
    policy = load_policy(weights, choose_device(device), request.hooks, is_own)
    config, spec, other_rules = _resolve_for(weights, request)
    player = policy_player(policy, config.evaluation)
    player = replace(player, decide=torch_threads(1)(player.decide))  # the emulators need the cores
    may_differ = request.chooses_files and not weights.game_hashes
    is_as_trained = config.env_id == weights.config.env_id and not (other_rules or may_differ)
    return OpenPlayer(spec, player, weights.path, other_rules, is_as_trained)


def _with_held_buttons(spec: Spec, policy: str) -> Spec:
    """Where experiments chose the actions, any other buttons can be held too."""
    kind, _, held = policy.partition(":")
    if (
        kind.lower() != "hold"
        or not isinstance(spec, GameSpec)
        or spec.integration.settings.actions
    ):
        return spec
    with suppress(ValueError):  # the player names the actions that there are
        action = parse_action(held, held, spec.integration.rom.console)
        if held_action(held, spec.env) is None:
            env = spec.env.but(actions=(spec.env.actions or {}) | {held: held})
            return replace(spec.with_env(env), actions=(*spec.actions, action))
    return spec


def open_player(
    model: str | Path | None,
    request: Request,
    policy: str | None = None,
    device: str = "cpu",
    epsilon: float | None = None,
    is_own: bool = False,
) -> OpenPlayer:
    warn_of_training_cut(request.layers)
    if policy:
        spec = _with_held_buttons(resolve(request)[1], policy)
        opened = OpenPlayer(spec, simple_player(policy, spec.env), None)
    else:
        opened = _open_model(model, request, device, is_own)
    player = opened.player if epsilon is None else replace(opened.player, epsilon=epsilon)
    return opened._replace(player=player)
