"""Environments that keep Gym's interface from before 0.26, behind Gymnasium's."""

import inspect
from typing import Any

import gymnasium


def _keywords(env: Any, method: str) -> set[str]:
    """Of seed and options, those that every layer down to the env itself takes."""
    parameters = inspect.signature(getattr(env, method)).parameters
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    own = {name for name in ("seed", "options") if takes_any or name in parameters}
    return own & _keywords(env.env, method) if isinstance(env, gymnasium.Wrapper) else own


class OldGymAdapter(gymnasium.Wrapper):
    """A `seed` method, a `reset` that takes or gives less, and a `step` of four values."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._keywords = _keywords(env, "reset")
        # Others often hand the seed to np.random.seed, or to C, which take 32 bits.
        self._takes_any_seed = type(env.unwrapped).__module__.startswith("gymnasium.")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        given: dict[str, Any] = {"options": options} if options else {}
        if seed is not None:
            seed = seed if self._takes_any_seed else seed % 2**31
            if "seed" in self._keywords:
                given["seed"] = seed
            else:
                gymnasium.Env.reset(self.unwrapped, seed=seed)
            if callable(seed_method := getattr(self.unwrapped, "seed", None)):
                seed_method(seed)
        result: Any = self.env.reset(**given)
        has_info = isinstance(result, tuple) and len(result) == 2
        has_info = has_info and isinstance(result[1], dict | None)
        if has_info and isinstance(self.observation_space, gymnasium.spaces.Tuple):
            has_info = isinstance(result[0], tuple | list)
        return (result[0], result[1] or {}) if has_info else (result, {})

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, *ends, info = self.env.step(action)
        info = info or {}
        if len(ends) == 1:
            is_cut = bool(ends[0] and info.get("TimeLimit.truncated"))
            ends = [ends[0] and not is_cut, is_cut]
        terminated, truncated = map(bool, ends)
        return observation, reward, terminated, truncated, info
