"""A user's reward function. It runs in the owner's process, so it need not be picklable."""

from collections.abc import Iterator, Sequence

import numpy as np

from retro_dqn.config.hooks import HookError, RewardHook, calling
from retro_dqn.envs.env import LARGEST_REWARD


def hooked_rewards(
    hook: RewardHook, names: Sequence[str], before: np.ndarray, after: np.ndarray, raw: np.ndarray
) -> Iterator[float]:
    """`before` and `after` are [env, variable], and `raw` is [env]."""
    for *values, raw_reward in zip(before.tolist(), after.tolist(), raw.tolist(), strict=True):
        old, new = (dict(zip(names, row, strict=True)) for row in values)
        with calling("The reward hook"):
            reward = hook(old, new, raw_reward)
            if not (hasattr(reward, "__float__") and abs(float(reward)) < LARGEST_REWARD):
                raise HookError(
                    f"The reward hook gave {reward!r:.60} for {(old, new, raw_reward)!r:.300}. "
                    "Return a finite number."
                )
        yield float(reward)
