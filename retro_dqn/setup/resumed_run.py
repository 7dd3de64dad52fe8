"""Set a run up to go on from its newest whole checkpoint."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retro_dqn.agents.device import choose_device
from retro_dqn.config.hooks import NAMES, Hooks
from retro_dqn.config.layers import Layer, flags_layer, game_choice, last_value, sets_any
from retro_dqn.config.presets import by_dotted_key
from retro_dqn.config.schema import Config, GameChoice, Limits
from retro_dqn.envs.spec import GameSpec
from retro_dqn.errors import FileError, UserError
from retro_dqn.integration.hashes import changed_files
from retro_dqn.runs.checkpoint import Description, newest_checkpoint
from retro_dqn.runs.folder import RunFolder, open_run
from retro_dqn.runs.migrations import read_config
from retro_dqn.setup.choose.stored_rules import compare_with_hashes
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import resolve
from retro_dqn.setup.run import Run, continue_run
from retro_dqn.setup.settings.ignored import warn_of_ignored
from retro_dqn.setup.settings.rewards import settle_reward
from retro_dqn.system.machine import usable_cores

log = logging.getLogger("retro_dqn")

# The keys and sections that leave the replay and the weights valid. Hashes guard the game's files.
_MAY_CHANGE = {
    *Limits.model_fields,
    *(GameChoice.model_fields.keys() - {"env_id"}),
    *("version", "default_length", "device", "replay", "checkpoint", "evaluation"),
    *("agent.epsilon", "agent.optimism", "agent.learning_rate"),
    *("agent.threads", "agent.precision", "agent.cuda_graph", "ppo.threads", "env.backend"),
    *("reward.measured", "env.frontier_tries", "env.skip_cut_scenes"),
}


def _forbidden_changes(before: Config, after: Config) -> list[str]:
    was, now = (by_dotted_key(config.model_dump(), _MAY_CHANGE) for config in (before, after))
    for values in (was, now):  # the order of the actions matters
        values["env.actions"] = [*(values["env.actions"] or {}).items()]
    return [key for key in was if was[key] != now[key]]


def _for_this_machine(stored: Layer) -> Layer:
    values: dict[str, Any] = {}
    for section in ("agent", "ppo"):
        if isinstance(threads := last_value([stored], f"{section}.threads"), int):
            values[section] = {"threads": min(threads, usable_cores())}
    devices = [last_value([stored], key) for key in ("device", "replay.devices")]
    if "cuda" in str(devices).lower() and choose_device("auto").type != "cuda":
        values |= {"device": "auto", "replay": {"devices": None}}
    return Layer("this machine", values)


def _instead(folder: RunFolder) -> str:
    return f"or start a new run from its weights with --init-from {shlex.quote(str(folder.path))}"


def _require_same_game(spec: GameSpec, saved: Description, folder: RunFolder) -> None:
    """After an error, the scenario or script at fault has to be fixed."""
    game, hashes = spec.integration, saved.game_hashes
    fixable = {"scenario", "scripts"} if saved.stopped_by_error else set()
    if changed := changed_files(game, hashes, hashes.keys() - fixable):
        raise FileError(
            folder.path,
            f"{' and '.join(changed)} changed since this run began. Put back what it had, "
            f"{_instead(folder)}",
        )
    for fixed in changed_files(game, hashes, fixable):
        log.warning("%s changed since the error. Replay keeps the rewards that it had.", fixed)


def _warn_of_changed_hooks(hooks: Hooks, saved: Description, folder: RunFolder) -> None:
    for name, now in hooks.hashes().items():
        if saved.hook_hashes.get(name, now) != now:
            log.warning(
                "the code of %s changed since %s was saved. If its rewards or observations "
                "now differ, put it back, %s",
                *(hooks.file or f"your {name}", folder.path, _instead(folder)),
            )


@contextmanager
def resumed_run(run_dir: Path, request: Request) -> Iterator[Run]:
    with open_run(run_dir) as folder:
        stored = read_config(folder.config)
        below = [stored, _for_this_machine(stored)]
        if has_new_limits := sets_any(request.layers, Limits.model_fields):
            below.append(Layer("the new limits", dict.fromkeys(Limits.model_fields)))
        is_blank = folder.has_only_begun() and not any(folder.checkpoints.glob("*.zip"))
        checkpoint = None if is_blank else newest_checkpoint(folder)
        if checkpoint and (hashes := checkpoint.description.game_hashes):
            choice, keys = game_choice([stored]), ["scenario", "scripts"]
            found = compare_with_hashes(choice, request, hashes, keys)
            below.append(flags_layer(scenario=found.choice.scenario))
        if checkpoint and not last_value([stored], "env.variables"):
            observed = {"env": {"variables": checkpoint.description.config.env.variables}}
            below.append(Layer("the checkpoint", observed))
        config, spec = resolve(request, below, uses=NAMES)
        config, spec = settle_reward(config, spec)
        if checkpoint:
            saved = checkpoint.description
            if isinstance(spec, GameSpec):
                _require_same_game(spec, saved, folder)
            if keys := _forbidden_changes(saved.config, config):
                raise UserError(
                    f"{', '.join(keys)}: cannot change when {folder.path} resumes. Keep the run's "
                    f"own, {_instead(folder)}"
                )
            _warn_of_changed_hooks(request.hooks, saved, folder)
        else:
            log.info("%s ended before its first checkpoint, so it begins again.", folder.path)
        warn_of_ignored(request.layers, config, spec)
        with continue_run(config, spec, folder, checkpoint, has_new_limits, request.hooks) as run:
            yield run
