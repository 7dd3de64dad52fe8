"""Start a run from a model, in a way that keeps what it has learned."""

import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from retro_dqn.agents.base import BaseAgent
from retro_dqn.algorithms import algorithm_of
from retro_dqn.config.hooks import needed_to_play
from retro_dqn.config.layers import Layer, dotted_layer, last_value, model_layer
from retro_dqn.config.schedules import value_at
from retro_dqn.config.schema import Config, GameChoice
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError
from retro_dqn.integration.hashes import changed_files
from retro_dqn.runs import migrations
from retro_dqn.runs.weights import Weights
from retro_dqn.setup.games.console import OpenGame
from retro_dqn.setup.parts.agents import load_state, require_fit
from retro_dqn.setup.resolve import Opened

log = logging.getLogger("retro_dqn")

Points = list[tuple[int, float]]

_INHERITED = (
    *GameChoice.model_fields,
    *("challenge", "hooks", "env", "reward", "network", "agent", "ppo", "curiosity"),
)
_MOST_EPSILON = 0.1
# A new optimiser takes full-sized steps at once, on a replay that is still small.
_RAMP_STEPS, _FIRST_SHARE_OF_RATE = 20_000, 0.1


def _from_step(schedule: Points, step: int) -> Points:
    """What was left of a schedule."""
    return [(0, value_at(schedule, step)), *((at - step, v) for at, v in schedule if at > step)]


def _measured_keys(weights: Weights, game: Opened | None) -> set[str]:
    """Of `reward`, those that an "auto" chose for the model's game."""
    reward = weights.config.reward
    if reward.measured is not None:
        return {key for key, value in reward.measured.items() if getattr(reward, key, ...) == value}
    if game is None or weights.is_original:
        return set()
    if isinstance(game, OpenGame) and weights.game_hashes:
        keys = weights.game_hashes.keys() - {"states"}
        is_same = not changed_files(game.integration, weights.game_hashes, keys)
    else:
        is_same = game.name == weights.config.played
    return set() if is_same else migrations.measured_keys(weights.config)


def inherited_layers(weights: Weights, game: Opened | None = None) -> list[Layer]:
    """The model's settings, with its schedules going on from where they stood.

    What was measured on its game is left out. `game` is the new one, once that is open.
    """
    # Going on with another reward or loss is what --init-from is for.
    config = weights.config.but(hooks=needed_to_play(weights.config.hooks))
    agent, source = config.agent, str(weights.path)
    last_step = agent.epsilon[-1][0] if weights.is_original else weights.steps
    epsilon = _from_step(agent.epsilon, last_step)
    rates = _from_step(agent.learning_rate, weights.steps)
    ramp = [(0, rates[0][1] * _FIRST_SHARE_OF_RATE), (_RAMP_STEPS, value_at(rates, _RAMP_STEPS))]
    rest: dict[str, Any] = {
        "agent": {
            "epsilon": [(step, min(value, _MOST_EPSILON)) for step, value in epsilon],
            "optimism": _from_step(agent.optimism, weights.steps),
            "learning_rate": ramp + [point for point in rates if point[0] > _RAMP_STEPS],
        },
        "replay": config.replay.model_dump(include={"prioritised", "priority_exponent"}),
        "evaluation": config.evaluation.model_dump(include={"epsilon", "sample"}),
    }
    model = model_layer(source, config, None if weights.is_original else _INHERITED)
    reward = config.reward.model_dump(exclude={"measured", *_measured_keys(weights, game)})
    return [Layer(source, {**model.values, "reward": reward}), Layer(source, rest)]


def added_actions(weights: Weights, game: Opened, layers: Sequence[Layer]) -> list[Layer]:
    """Those that the game's folder has gained since, unless the user's `layers` choose."""
    if not isinstance(game, OpenGame) or last_value(layers, "env.actions"):
        return []
    own, now = weights.config.env.actions or {}, game.integration.settings.actions or {}
    had = {*(weights.game_actions or own).values(), *own.values()}
    if not (weights.game_actions or had <= set(now.values())):
        return []
    added = {name: buttons for name, buttons in now.items() if buttons not in had}
    return [dotted_layer(game.name, "env.actions", own | added)] if added else []


def _by_action(old: Tensor, rows: Sequence[int | None]) -> Tensor:
    """[head, action, ...]. A new action starts as the average one, and so is not yet the best."""
    return torch.stack([old.mean(dim=1) if row is None else old[:, row] for row in rows], dim=1)


def _with_actions(
    state: Mapping[str, Tensor], config: Config, rows: Sequence[int | None]
) -> dict[str, Tensor]:
    """`rows` has, for each action, its number among the model's own."""
    state, network, count = dict(state), config.network, len(config.env.actions or ())
    for name in [name for name in state if name.startswith(("head.", "actor."))]:
        old = state[name].unflatten(0, (network.heads, count + network.dueling, -1))
        new, value = _by_action(old[:, :count], rows), old[:, count:]
        if not name.endswith("_std"):  # the advantages' mean is taken off, and has changed
            value = value + (new.mean(dim=1) - old[:, :count].mean(dim=1))[:, None]
        state[name] = torch.cat([new, value], dim=1).flatten(0, 2)
    return state


def _action_rows(weights: Weights, config: Config) -> list[int | None]:
    theirs, ours = (list((c.env.actions or {}).values()) for c in (weights.config, config))
    for change, actions in (("Added", {*ours} - {*theirs}), ("Dropped", {*theirs} - {*ours})):
        if actions:
            log.info("%s actions: %s", change, ", ".join(sorted(actions)))
    return [theirs.index(action) if action in theirs else None for action in ours]


def start_from(agent: BaseAgent, config: Config, spec: Spec, weights: Weights) -> None:
    theirs, ours, path = weights.config.agent.algorithm, config.agent.algorithm, weights.path
    if theirs != ours:
        raise FileError(path, f"is a {theirs} model, and agent.algorithm is {ours}. Use its own.")
    require_fit(weights, spec, may_change_actions=True)
    rows = _action_rows(weights, config)
    for name, network in agent.networks.items():
        state = weights.target if name == "target" else weights.online
        if rows != list(range(len(weights.config.env.actions or ()))):
            with contextlib.suppress(RuntimeError):  # a head that belies its settings
                state = _with_actions(state, weights.config, rows)
        load_state(network, state, path)
    agent.keep_centring(weights.steps)
    log.info("Starting from %s", path)
    reads_epsilon = "agent.epsilon" in algorithm_of(config).own_keys
    if reads_epsilon and (epsilon := value_at(config.agent.epsilon, 0)) > 0.5:
        log.warning(
            "agent.epsilon starts at %g, and so much random play can undo what the model has "
            "learned. To keep it, give --set agent.epsilon=0.02.",
            epsilon,
        )
