"""From a resolved config and a checked game to all that training takes."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from retro_dqn.agents.agent import Agent
from retro_dqn.agents.device import choose_device, torch_threads
from retro_dqn.config.hooks import NO_HOOKS, Hooks
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.integration.hashes import game_hashes
from retro_dqn.integration.packing import pack_game
from retro_dqn.runs.checkpoint import Checkpoint, Description
from retro_dqn.runs.folder import RunFolder, create_run
from retro_dqn.runs.packed_game import PackedGame
from retro_dqn.runs.weights import Weights
from retro_dqn.setup.games.folder_gaps import notes_on_folder
from retro_dqn.setup.games.player_view import describe_view
from retro_dqn.setup.parts.agents import build_agent
from retro_dqn.setup.parts.demos import learn_from_demos
from retro_dqn.setup.parts.fine_tuning import start_from
from retro_dqn.setup.settings.rewards import describe_reward
from retro_dqn.starts.training_starts import TrainingStarts
from retro_dqn.system.atomic import write_file

log = logging.getLogger("retro_dqn")


@dataclass(frozen=True)
class Run:
    """A run that resumes has a checkpoint."""

    config: Config
    spec: Spec
    agent: Agent
    folder: RunFolder
    hooks: Hooks
    starts: TrainingStarts
    checkpoint: Checkpoint | None = None
    has_new_limits: bool = False
    starts_from_a_model: bool = False

    @property
    def doubts(self) -> Sequence[str]:
        return self.spec.integration.proof.doubts if isinstance(self.spec, GameSpec) else ()

    def describe(self) -> Description:
        hashes = game_hashes(self.spec.integration) if isinstance(self.spec, GameSpec) else {}
        return Description(config=self.config, game_hashes=hashes, hook_hashes=self.hooks.hashes())

    def pack_game(self) -> PackedGame | None:
        return pack_game(self.spec.integration) if isinstance(self.spec, GameSpec) else None


@contextmanager
def begin_run(
    config: Config,
    spec: Spec,
    run_dir: Path | None,
    model: Weights | None = None,
    hooks: Hooks = NO_HOOKS,
) -> Iterator[Run]:
    device = choose_device(config.device)
    with torch_threads(config.agent.threads or 1):
        agent = build_agent(config, spec.frame_shape, device, hooks)
        if model:
            start_from(agent, config, spec, model)
        demos = [Path(path).expanduser().absolute() for path in config.demos]
        config = config.but(demos=list(map(str, demos)))
        spec, starts = learn_from_demos(demos, config, spec, agent, hooks)
        log.info(
            "Training %s on %s with %d emulators, seed %d",
            *(spec.name, device, config.env.workers, config.seed),
        )
        if isinstance(spec, GameSpec) and "pixels" in spec.env.observation:
            log.info("It sees %s.", describe_view(spec.env))
        log.info("It learns from %s.", describe_reward(config, spec))
        for note in notes_on_folder(spec, config) if isinstance(spec, GameSpec) else ():
            log.info("%s", note)
        with create_run(spec.name, run_dir) as folder:
            for number, path in enumerate(demos):  # a resume reads these copies
                write_file(folder.demo(number), path.read_bytes())
            if not model:  # with a config and no checkpoint, a resume begins from scratch
                folder.write_config(config)
            yield Run(config, spec, agent, folder, hooks, starts, None, False, bool(model))


@contextmanager
def continue_run(
    config: Config,
    spec: Spec,
    folder: RunFolder,
    checkpoint: Checkpoint | None,
    has_new_limits: bool = False,
    hooks: Hooks = NO_HOOKS,
) -> Iterator[Run]:
    """From a config and a game that are known to fit the checkpoint."""
    has_new_limits |= bool(checkpoint and config.limits != checkpoint.description.config.limits)
    with torch_threads(config.agent.threads or 1):
        agent = build_agent(config, spec.frame_shape, choose_device(config.device), hooks)
        demos = [folder.demo(number) for number in range(len(config.demos))]
        spec, starts = learn_from_demos(demos, config, spec, agent, hooks)
        yield Run(config, spec, agent, folder, hooks, starts, checkpoint, has_new_limits)
