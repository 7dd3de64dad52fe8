"""The Python interface. Bad input raises `retro_dqn.UserError`."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import retro_dqn.envs.gym.registration  # noqa: F401
from retro_dqn.config.hooks import LossHook, NetworkHook, RewardHook, Wrapper, checked_hooks
from retro_dqn.config.layers import dotted_layer, last_value
from retro_dqn.envs.gym.env import RENDER_MODES, GameEnv, GameVectorEnv
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import UserError
from retro_dqn.runs.folder import find_weights
from retro_dqn.setup.arguments import Name, Names, make_request, with_train_flags
from retro_dqn.setup.models import model_spec, open_player
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.training.callbacks import Callback
from retro_dqn.training.evaluation import Evaluation, evaluate_player

if TYPE_CHECKING:
    from retro_dqn.agents.policy import Policy
    from retro_dqn.envs.views.model_view import ModelView
    from retro_dqn.tools.solving import SolveResult
    from retro_dqn.tools.stages.solving import StagesResult
    from retro_dqn.training.result import TrainResult

log = logging.getLogger("retro_dqn")


def _request(
    game: Name | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    reward: RewardHook | None = None,
    network: NetworkHook | None = None,
    wrappers: Sequence[Wrapper] = (),
    loss: LossHook | None = None,
    **options: Any,
) -> Request:
    changes = [dotted_layer("settings", key, value) for key, value in (settings or {}).items()]
    return make_request(game, changes, checked_hooks(reward, network, wrappers, loss), **options)


def _for_env(request: Request, model: Name | None) -> tuple[Spec, int | None]:
    """People score policies in these envs, so one cuts a stuck game short only when asked to."""
    spec = model_spec(model, request) if model else resolve(request)[1]
    is_asked = last_value(request.layers, "env.no_progress_steps")
    return spec, spec.env.no_progress_steps if is_asked else None


def make_env(
    game: Name | None = None,
    *,
    env: str | None = None,
    config: Names = (),
    settings: Mapping[str, Any] | None = None,
    model: Name | None = None,
    wrappers: Sequence[Wrapper] = (),
    render_mode: str | None = None,
    rom: Name | None = None,
    state: Names = (),
    scenario: Name | None = None,
    data: Name | None = None,
    integrations: Name | None = None,
    challenge: str | None = None,
    trust_lua: bool = False,
) -> GameEnv:
    """A Gymnasium env with discrete actions, stacked frames and the raw scenario reward.

    `config` names presets or files, and `settings` changes keys, as in {"env.sticky": 0}.
    `env` names a Gymnasium environment in place of a game. With `model`, the game, actions and
    frames are those that the model was trained on.
    """
    options: dict[str, Any] = {"rom": rom, "state": state, "scenario": scenario, "data": data}
    options |= {"integrations": integrations, "challenge": challenge, "trust_lua": trust_lua}
    request = _request(
        game, env=env, config=config, settings=settings, wrappers=wrappers, **options
    )
    spec, stall_steps = _for_env(request, model)
    return GameEnv(spec, render_mode, stall_steps)


# By this, gymnasium.make adds its wrappers for the modes "rgb_array_list" and "human".
make_env.metadata = {"render_modes": RENDER_MODES}  # type: ignore[attr-defined]


def make_vec_env(
    game: Name | None = None,
    num_envs: int = 1,
    *,
    model: Name | None = None,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> GameVectorEnv:
    """A Gymnasium vector env of `num_envs` worker processes. It takes `make_env`'s keywords.

    `max_episode_steps` truncates as Gymnasium's TimeLimit does, and -1 sets no such limit.
    """
    if max_episode_steps not in (None, -1) and not (
        isinstance(max_episode_steps, Integral) and max_episode_steps > 0
    ):
        raise UserError(f"max_episode_steps: should be 1 or more, not {max_episode_steps!r}.")
    spec, stall_steps = _for_env(_request(game, **options), model)
    if max_episode_steps and 0 < max_episode_steps < spec.env.max_steps:
        spec = replace(spec, env=spec.env.but(max_steps=int(max_episode_steps)))
    return GameVectorEnv(spec, num_envs, render_mode, stall_steps)


def train(
    game: Name | None = None,
    *,
    env: str | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    minutes: float | None = None,
    stop_at: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    config: Names = (),
    settings: Mapping[str, Any] | None = None,
    run_dir: Name | None = None,
    init_from: Name | None = None,
    resume: Name | None = None,
    demo: Names = (),
    goal: str | None = None,
    reward: RewardHook | None = None,
    network: NetworkHook | None = None,
    wrappers: Sequence[Wrapper] = (),
    loss: LossHook | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool | None = None,
    videos: bool = False,
    render: bool = False,
    rom: Name | None = None,
    state: Names = (),
    scenario: Name | None = None,
    data: Name | None = None,
    integrations: Name | None = None,
    challenge: str | None = None,
    trust_lua: bool = False,
) -> TrainResult:
    """As `retro-dqn train`. Ctrl-C saves, then raises a KeyboardInterrupt that has `result`.

    Progress is shown in a terminal or a notebook, unless `progress` says otherwise.
    """
    if resume and (run_dir or init_from):
        raise UserError("resume goes with neither run_dir nor init_from.")
    from retro_dqn.playback.progress import displays
    from retro_dqn.tools import training

    options: dict[str, Any] = {"rom": rom, "state": state, "scenario": scenario, "data": data}
    options |= {"integrations": integrations, "challenge": challenge, "trust_lua": trust_lua}
    options |= {"reward": reward, "network": network, "wrappers": wrappers, "loss": loss}
    request = _request(game, env=env, config=config, settings=settings, **options)
    limits = {"steps": steps, "episodes": episodes, "minutes": minutes, "stop_at": stop_at}
    request = with_train_flags(request, demo, videos, **limits, seed=seed, device=device)
    callbacks = [*displays(progress, render), *callbacks]
    folder, resumed = (Path(path).expanduser() if path else None for path in (run_dir, resume))
    result = training.train(request, folder, init_from, resumed, callbacks, goal)
    if warning := result.warning():
        log.warning("%s", warning)
    return result


def evaluate(
    model: Name | None = None,
    *,
    episodes: int = 100,
    seed: int | None = None,
    policy: str | None = None,
    epsilon: float | None = None,
    device: str = "auto",
    **options: Any,
) -> Evaluation:
    """As `retro-dqn eval`. It takes `game`, and `train`'s keywords for its files and hooks."""
    if episodes < 1 or (model and policy):
        raise UserError("evaluate needs at least 1 episode, and a model or a policy, not both.")
    return evaluate_player(
        open_player(model, _request(**options), policy, device, epsilon), episodes, seed
    )


def solve(
    game: Name | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    stop_at: float | None = None,
    challenge: str | None = None,
    seed: int | None = None,
    out: Name | None = None,
    video: Name | None = None,
    save_state: str | None = None,
    progress: bool | None = None,
    **options: Any,
) -> SolveResult:
    """As `retro-dqn solve`. Ctrl-C returns the best so far. It takes `make_env`'s files too."""
    from retro_dqn.playback.progress import SearchProgress
    from retro_dqn.tools import solving

    movie, film = (Path(path).expanduser() if path else None for path in (out, video))
    with closing(SearchProgress(progress)) as show:
        limits, request = (minutes, steps, stop_at), _request(game, challenge=challenge, **options)
        return solving.solve(request, *limits, seed, movie, film, save_state, show)


def solve_stages(
    game: Name,
    stages: int | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    out: Name | None = None,
    video: Name | None = None,
    play: Sequence[Name] = (),
    progress: bool | None = None,
    **options: Any,
) -> StagesResult:
    """As `retro-dqn solve --stages`, where None is `all`."""
    from retro_dqn.playback.progress import WalkProgress
    from retro_dqn.tools.stages import solving

    if stages is not None and not (isinstance(stages, Integral) and stages > 0):
        raise UserError(f"stages: give a number from 1, or None for all, and not {stages!r:.60}.")
    movie, film = (Path(path).expanduser() if path else None for path in (out, video))
    with closing(WalkProgress(progress)) as show:
        request, limits = _request(game, **options), (stages, minutes, steps)
        return solving.solve_stages(request, *limits, seed, movie, film, [*map(Path, play)], show)


def load(
    model: Name | None = None, *, device: str = "cpu", network: NetworkHook | None = None
) -> Policy:
    """A run folder's best weights, or a weights file. It needs no ROM."""
    from retro_dqn.agents.device import choose_device
    from retro_dqn.runs.weights import load_weights
    from retro_dqn.setup.parts.agents import load_policy

    path, hooks = find_weights(model, None), checked_hooks(network=network)
    return load_policy(load_weights(path), choose_device(device), hooks)


def load_view(model: Name | None = None) -> ModelView:
    """What a model sees, to feed its policy from a loop of your own."""
    from retro_dqn.setup.model_views import load_model_view

    return load_model_view(find_weights(model, None))
