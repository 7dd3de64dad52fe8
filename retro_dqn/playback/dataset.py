"""Write a player's episodes as files that other programs can learn from."""

import io
import json
import logging
import random
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from retro_dqn.agents.players import Player
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.gym.env import GameEnv
from retro_dqn.envs.spec import Spec
from retro_dqn.errors import FileError
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.system.atomic import replace_together, writing
from retro_dqn.system.opencv import cv2

log = logging.getLogger("retro_dqn")

DATASET_VERSION = 1


def refuse_used_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileError(
            folder, "is not empty, and a dataset overwrites nothing. Give another --out."
        )


def _png(screen: np.ndarray) -> bytes:
    return cv2.imencode(".png", screen[..., ::-1])[1].tobytes()


class _Writer:
    """Writes frames as they come, and keeps only their sum in memory."""

    def __init__(self, spec: Spec, env: GameEnv, player: Player) -> None:
        self._spec, self._env, self._player = spec, env, player
        self.sum = np.zeros(spec.screen_shape)
        self.frames = 0
        self.action_counts = dict.fromkeys(spec.action_space.choices, 0)

    def _save_screen(self, path: Path) -> None:
        screen = self._env.render()
        path.write_bytes(_png(screen))
        # A Gymnasium environment may change its picture's size in play.
        self.sum += cv2.resize(screen, self.sum.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        self.frames += 1

    def episode(self, folder: Path, seed: int) -> Episode:
        env, player, space = self._env, self._player, self._spec.action_space
        rng = random.Random(derive_seed(seed, "dice"))
        observation = env.reset(seed=seed)[0]
        self._save_screen(folder / f"{0:06}.png")
        batch: Any = create_empty_array(env.observation_space)
        rows: list[tuple[Any, ...]] = []
        while env.episode is None:
            best, values = player.decide(concatenate(env.observation_space, [observation], batch))
            action = player.choose(space.unbatch(best)[0], values[0], space, rng)
            observation, *outcome, _ = env.step(action)
            rows.append((action, *outcome))
            self._save_screen(folder / f"{len(rows):06}.png")
            if isinstance(action, int):
                self.action_counts[space.names[action]] += 1
        actions, rewards, terminated, truncated = map(np.array, zip(*rows, strict=True))
        np.savez(
            folder / "steps.npz",
            actions=actions,
            rewards=rewards.astype(np.float32),
            terminated=terminated,
            truncated=truncated,
        )
        return env.episode


def write_dataset(
    spec: Spec, player: Player, episodes: int, seed: int, folder: Path, model: Path | None
) -> Score:
    """The folder is complete after each episode, so an interrupted dataset can still be used."""
    spec.require_screen("A dataset")
    entries: list[dict[str, Any]] = []
    description = {
        "version": DATASET_VERSION,
        "game": spec.name,
        "model": model and model.name,
        "seed": seed,
        "epsilon": player.epsilon,
        "actions": spec.action_names,
        "frame_shape": spec.screen_shape,
        "steps_per_second": spec.steps_per_second,
        "env": spec.env.model_dump(mode="json", exclude={"workers"}),
        "episodes": entries,
    }
    played, partial = [], folder / ".partial"
    with GameEnv(spec, "rgb_array") as env, writing(folder):
        writer = _Writer(spec, env, player)
        for number in range(episodes):
            name, its_seed = f"episode_{number:06}", derive_seed(seed, "episode", number) % 2**53
            partial.mkdir(parents=True)
            try:
                episode = writer.episode(partial, its_seed)
                partial.rename(folder / name)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
            played.append(episode)
            entries.append(
                {"folder": name, "seed": its_seed, "steps": episode.steps}
                | {"return": episode.raw_return, "ending": episode.ending}
            )
            _write_summary(folder, writer.sum / writer.frames, description)
            log.info("%s: %d steps, return %g", name, episode.steps, episode.raw_return)
    return Score(played, writer.action_counts, max_steps=spec.env.max_steps)


def _write_summary(folder: Path, mean: np.ndarray, description: dict[str, Any]) -> None:
    np.save(array := io.BytesIO(), mean.astype(np.float32))
    replace_together(
        {
            folder / "mean.npy": array.getvalue(),
            folder / "mean.png": _png(mean.round().astype(np.uint8)),
            folder / "dataset.json": json.dumps(description, indent=1).encode(),
        }
    )
