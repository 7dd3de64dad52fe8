"""Write a player's episodes as files that other programs can learn from."""

import io
import json
import logging
import random
import shutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.utils import seeding

from retro_dqn.agents.players import Player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.gym.env import episode_seed
from retro_dqn.envs.spec import Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import FileError
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode, Steps
from retro_dqn.system.atomic import replace_together, writing
from retro_dqn.system.opencv import png_bytes
from retro_dqn.training.evaluation import Games, Rollout, play_episodes

log = logging.getLogger("retro_dqn")

DATASET_VERSION = 1


def refuse_used_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(
            folder, "is not empty, and a dataset overwrites nothing. Give another --out."
        )


def _name(number: int) -> str:
    return f"episode_{number:06}"


@dataclass(frozen=True, kw_only=True)
class _Games(Games):
    """Each begins as `make_env` does after `reset(seed=...)`, so that a user can replay it."""

    unfinished: Path  # where their folders lie meanwhile

    def seed_of(self, number: int) -> int:
        return derive_seed(self.seed, "episode", number) % 2**53  # exact in any JSON reader

    def rng_of(self, number: int) -> random.Random:
        return random.Random(derive_seed(self.seed_of(number), "dice"))

    def start_of(self, spec: Spec, number: int) -> Start:
        seed = episode_seed(seeding.np_random(self.seed_of(number))[0])
        return Start(seed, screens_to=self.unfinished / _name(number))


class _Writer:
    """A watcher that adds each episode to the dataset as it ends. The envs write the screens."""

    def __init__(self, envs: VectorEnv, games: _Games, folder: Path, about: dict[str, Any]) -> None:
        self._envs, self._games, self._folder, self._about = envs, games, folder, about
        self._results: dict[Rollout, list[np.void]] = defaultdict(list)
        self._entries: list[dict[str, Any]] = []
        self._sum, self._screens = np.zeros(envs.spec.screen_shape), 0

    def __call__(self, steps: Steps, playing: Mapping[int, Rollout]) -> None:
        for row, env in enumerate(steps.envs.tolist()):
            self._results[playing[env]].append(steps.results[row])
            if episode := steps.episodes.get(row):
                self._sum += self._envs.call(env, attrgetter("screen_files.sum"))
                self._screens += episode.steps + 1
                self._add(playing[env], episode)

    def _add(self, rollout: Rollout, episode: Episode) -> None:
        name, results = _name(rollout.number), np.array(self._results.pop(rollout))
        written = self._games.unfinished / name
        np.savez(
            written / "steps.npz",
            actions=np.array(rollout.actions),
            rewards=results["reward"].astype(np.float32),
            terminated=results["terminated"],
            truncated=results["truncated"],
        )
        written.rename(self._folder / name)
        self._entries.append(
            {"folder": name, "seed": self._games.seed_of(rollout.number), "steps": episode.steps}
            | {"return": episode.raw_return, "ending": episode.ending}
        )
        self._write_summary()
        log.info("%s: %d steps, return %g", name, episode.steps, episode.raw_return)

    def _write_summary(self) -> None:
        mean, entries = self._sum / self._screens, sorted(self._entries, key=lambda e: e["folder"])
        np.save(array := io.BytesIO(), mean.astype(np.float32))
        description = json.dumps(self._about | {"episodes": entries}, indent=1)
        replace_together(
            {
                self._folder / "mean.npy": array.getvalue(),
                self._folder / "mean.png": png_bytes(mean.round().astype(np.uint8)),
                self._folder / "dataset.json": description.encode(),
            }
        )


def write_dataset(
    spec: Spec, player: Player, episodes: int, seed: int, folder: Path, model: Path | None
) -> Score:
    """The folder is complete after each episode, so an interrupted dataset can still be used."""
    spec.require_screen("A dataset")
    about = {
        "version": DATASET_VERSION,
        "game": spec.name,
        "model": model and model.name,
        "seed": seed,
        "epsilon": player.epsilon,
        "actions": spec.action_names,
        "frame_shape": spec.screen_shape,
        "steps_per_second": spec.steps_per_second,
        "env": spec.env.model_dump(mode="json", exclude={"workers"}),
    }
    games = _Games(seed, episodes, unfinished=folder / ".partial")
    try:
        with VectorEnv(spec, min(spec.env.workers or 1, episodes), 2) as envs, writing(folder):
            return play_episodes(envs, player, games, [_Writer(envs, games, folder, about)]).score
    finally:
        shutil.rmtree(games.unfinished, ignore_errors=True)
