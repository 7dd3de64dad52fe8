"""Set a run up to go on from its newest whole checkpoint."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from retro_dqn.agents.device import choose_device, torch_threads
from retro_dqn.config.hooks import NAMES, NO_HOOKS, Hooks
from retro_dqn.config.layers import Layer, file_layer, last_value, sets_any
from retro_dqn.config.schema import Config, GameChoice, Limits
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.errors import FileError, UserError
from retro_dqn.runs.checkpoint import Checkpoint, newest_checkpoint
from retro_dqn.runs.folder import RunFolder, open_run
from retro_dqn.setup.agents import build_agent
from retro_dqn.setup.demos import learn_from_demos
from retro_dqn.setup.new_run import Run
from retro_dqn.setup.provenance import changed_files
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.system.machine import usable_cores

# The keys and sections that leave the replay and the weights valid. Hashes guard the game's files.
_MAY_CHANGE = {
    *Limits.model_fields,
    *(GameChoice.model_fields.keys() - {"env_id"}),
    *("version", "default_length", "device", "replay", "checkpoint", "evaluation"),
    *("agent.epsilon", "agent.learning_rate"),
    *("agent.threads", "agent.precision", "agent.cuda_graph", "ppo.threads", "env.backend"),
}


def _forbidden_changes(
    before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = ""
) -> Iterator[str]:
    for key, value in before.items():
        # By repr, since the order of the actions matters.
        if prefix + key in _MAY_CHANGE or repr(value) == repr(after[key]):
            continue
        if isinstance(value, dict) and not prefix:
            yield from _forbidden_changes(value, after[key], f"{key}.")
        else:
            yield prefix + key


def _for_this_machine(stored: Layer) -> Layer:
    values: dict[str, Any] = {}
    for section in ("agent", "ppo"):
        if isinstance(threads := last_value([stored], f"{section}.threads"), int):
            values[section] = {"threads": min(threads, usable_cores())}
    devices = [last_value([stored], key) for key in ("device", "replay.devices")]
    if "cuda" in str(devices).lower() and not torch.cuda.is_available():
        values |= {"device": "auto", "replay": {"devices": None}}
    return Layer("this machine", values)


@contextmanager
def resumed_run(run_dir: Path, request: Request) -> Iterator[Run]:
    with open_run(run_dir) as folder:
        stored = file_layer(folder.config)
        below = [stored, _for_this_machine(stored)]
        if has_new_limits := sets_any(request.layers, Limits.model_fields):
            below.append(Layer("the new limits", dict.fromkeys(Limits.model_fields)))
        checkpoint = newest_checkpoint(folder)
        saved, hashes = checkpoint.description.config, checkpoint.description.game_hashes
        config, spec = resolve(request, below, uses=NAMES)
        instead = "or start a new run from its weights with --init-from"
        if isinstance(spec, GameSpec) and (changed := changed_files(spec.integration, hashes)):
            raise FileError(
                folder.path,
                f"{' and '.join(changed)} changed since this run began. Put back what it had, "
                f"{instead}.",
            )
        if keys := list(_forbidden_changes(saved.model_dump(), config.model_dump())):
            raise UserError(
                f"{', '.join(keys)}: cannot change when {folder.path} resumes. Keep the run's own, "
                f"{instead}."
            )
        with continue_run(config, spec, folder, checkpoint, has_new_limits, request.hooks) as run:
            yield run


@contextmanager
def continue_run(
    config: Config,
    spec: Spec,
    folder: RunFolder,
    checkpoint: Checkpoint,
    has_new_limits: bool = False,
    hooks: Hooks = NO_HOOKS,
) -> Iterator[Run]:
    """From a config and a game that are known to fit the checkpoint."""
    has_new_limits |= config.limits != checkpoint.description.config.limits
    with torch_threads(config.agent.threads or 1):
        agent = build_agent(config, spec.frame_shape, choose_device(config.device), hooks)
        demos = [folder.demo(number) for number in range(len(config.demos))]
        curriculum = learn_from_demos(demos, config, spec, agent, hooks)
        yield Run(config, spec, agent, folder, hooks, curriculum, checkpoint, has_new_limits)
