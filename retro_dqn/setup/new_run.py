"""Set a new run up: resolve its config, build its agent, make its folder."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from retro_dqn.agents.agent import Agent
from retro_dqn.agents.device import choose_device, torch_threads
from retro_dqn.config.hooks import NAMES, NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, file_layer, last_value, measured_afresh
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import fresh_seed
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.integration.movie import read_movie
from retro_dqn.integration.written import require_proof
from retro_dqn.records.spaces import is_vector
from retro_dqn.runs.checkpoint import Checkpoint
from retro_dqn.runs.folder import RunFolder, create_run, find_weights, refuse_used_folder
from retro_dqn.runs.weights import Weights, load_weights
from retro_dqn.setup.agents import build_agent
from retro_dqn.setup.challenges import challenge_settings
from retro_dqn.setup.demos import keep_demos, learn_from_demos
from retro_dqn.setup.fine_tuning import added_actions, inherited_layers, start_from
from retro_dqn.setup.ignored import warn_of_ignored
from retro_dqn.setup.model_games import with_game_found
from retro_dqn.setup.movie_games import game_of_movie
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.rewards import describe_reward, settle_reward
from retro_dqn.starts.curriculum import Curriculum
from retro_dqn.system.machine import usable_cores

log = logging.getLogger("retro_dqn")


@dataclass(frozen=True)
class Run:
    """All that training takes. A run that resumes has a checkpoint."""

    config: Config
    spec: Spec
    agent: Agent
    folder: RunFolder
    hooks: Hooks
    curriculum: Curriculum
    checkpoint: Checkpoint | None = None
    has_new_limits: bool = False
    starts_from_a_model: bool = False

    @property
    def doubts(self) -> Sequence[str]:
        return self.spec.integration.proof.doubts if isinstance(self.spec, GameSpec) else ()


def require_trainable(spec: Spec) -> None:
    """Not on rules that `new` found, and then saw to be wrong."""
    if isinstance(spec, GameSpec):
        require_proof(spec.integration.proof, spec.integration.folder.path)
        for doubt in spec.integration.proof.doubts:
            log.warning("%s is not proven: %s.", spec.name, doubt)


def _game_of_the_demos(request: Request) -> list[Layer]:
    demos = last_value(request.layers, "demos")
    if request.game or request.env_id or not (isinstance(demos, list) and demos):
        return []
    movie = read_movie(Path(str(demos[0])).expanduser())
    return [Layer(str(movie.path), {"game": game_of_movie(movie, request)})]


def with_choices_made(config: Config, spec: Spec, cores: int) -> Config:
    """With the seed and the threads that the user left open."""
    # A vector's layers are so small that threads would mostly wait for each other.
    cores = 1 if is_vector(spec.frame_shape) else cores
    # Half of the cores are left to the emulators, and small networks gain nothing past four.
    threads = config.agent.threads or min(max(cores // 2, 1), 4)
    chosen = {
        "seed": fresh_seed() if config.seed is None else config.seed,
        "reward": config.reward.model_copy(update={"measured": config.reward.measured or {}}),
        "agent": config.agent.model_copy(update={"threads": threads}),
    }
    if config.agent.algorithm == "ppo":  # the emulators wait while it learns
        threads = config.ppo.threads or config.agent.threads or min(cores, 8)
        chosen["ppo"] = config.ppo.model_copy(update={"threads": threads})
    return config.model_copy(update=chosen)


def new_run(
    request: Request, run_dir: Path | None = None, init_from: str | Path | None = None
) -> AbstractContextManager[Run]:
    if run_dir:
        refuse_used_folder(run_dir)
    request = replace(request, layers=[*map(measured_afresh, request.layers)])
    device = choose_device(str(last_value(request.layers, "device") or "auto"))
    path = find_weights(init_from, None) if init_from else None
    model = (
        (with_game_found(load_weights(path), path, request, as_trained=False), path)
        if path
        else None
    )
    below = inherited_layers(*model) if model else _game_of_the_demos(request)
    below += challenge_settings(request.layers)
    defaults = file_layer("gpu" if device.type == "cuda" else "cpu")
    config, spec = resolve(request, below, defaults, NAMES)
    if model:
        again = inherited_layers(*model, spec) + challenge_settings(request.layers)
        again += filter(None, [added_actions(model[0], spec, request.layers)])
        if again != below:
            config, spec = resolve(request, again, defaults, NAMES)
    require_trainable(spec)
    warn_of_ignored(request.layers, config, spec)
    config, spec = settle_reward(config, spec)
    config = with_choices_made(config, spec, usable_cores())
    return begin_run(config, spec, run_dir, model, request.hooks)


@contextmanager
def begin_run(
    config: Config,
    spec: Spec,
    run_dir: Path | None,
    model: tuple[Weights, Path] | None = None,
    hooks: Hooks = NO_HOOKS,
) -> Iterator[Run]:
    """From a config that is resolved, and a game that is checked."""
    device = choose_device(config.device)
    with torch_threads(config.agent.threads or 1):
        agent = build_agent(config, spec.frame_shape, device, hooks)
        if model:
            start_from(agent, config, spec, *model)
        demos = [Path(path).expanduser().absolute() for path in config.demos]
        config = config.model_copy(update={"demos": list(map(str, demos))})
        spec, curriculum = learn_from_demos(demos, config, spec, agent, hooks)
        log.info(
            "Training %s on %s with %d emulators, seed %d",
            *(spec.name, device, config.env.workers, config.seed),
        )
        log.info("It learns from %s.", describe_reward(config, spec))
        with create_run(spec.name, run_dir) as folder:
            keep_demos(demos, folder)
            if not model:  # with a config and no checkpoint, a resume begins from scratch
                folder.write_config(config)
            yield Run(config, spec, agent, folder, hooks, curriculum, None, False, bool(model))
