"""Settings that a user gave, and that this algorithm or game never reads."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from retro_dqn.algorithms import ALGORITHMS, algorithm_of
from retro_dqn.config.layers import CASES, Layer, is_complete, last_value, preset_names
from retro_dqn.config.presets import preset_config
from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import GymSpec, Spec
from retro_dqn.records.spaces import is_vector
from retro_dqn.starts.training_starts import why_no_frontier, why_no_rewinding, why_no_skipping
from retro_dqn.system import locations

log = logging.getLogger("retro_dqn")

_MUNCHAUSEN = "agent.munchausen_scale agent.munchausen_temperature agent.munchausen_floor"
_PICTURES = "env.colour env.crop env.size env.whole_factors env.pooling env.view"
# The env or a hook settles these, so only another value goes unread.
_SETTLED = ("env.frame_skip", "env.sticky", "env.idle_frames", "network.value", "network.heads")
_TORSO = "network.convolutions network.torso network.pool_to"


def _unread(config: Config, spec: Spec) -> Iterator[tuple[str, str]]:
    """Keys and whole sections, with the reason."""
    network, env, own = config.network, config.env, algorithm_of(config)
    of_others = [key for other in ALGORITHMS.values() if other is not own for key in other.own_keys]
    is_gym = isinstance(spec, GymSpec)
    is_plain_gym = isinstance(spec, GymSpec) and not spec.is_atari
    algorithm, value = f"agent.algorithm is {config.agent.algorithm}", network.value
    no_rewinding, no_frontier = why_no_rewinding(spec), why_no_frontier(spec)
    no_skipping = why_no_skipping(spec)
    rules = [
        (True, " ".join(of_others), algorithm),
        (
            "loss" in config.hooks,
            "network.value network.heads agent.double agent.loss agent.munchausen agent.cuda_graph",
            "your loss hook replaces DQN's, on scalar values",
        ),
        (bool(env.action_bounds), "evaluation.sample", "the actions are continuous"),
        (value != "scalar", "agent.loss", f"network.value is {value}"),
        (value == "scalar", "agent.optimism", f"network.value is {value}"),
        (value != "c51", "network.atoms", f"network.value is {value}"),
        (value != "iqn", "network.quantiles", f"network.value is {value}"),
        (not config.agent.munchausen, _MUNCHAUSEN, "agent.munchausen is false"),
        (network.heads == 1, "agent.mask_chance", "network.heads is 1"),
        (not network.centre_input, "network.centre_from", "network.centre_input is false"),
        (
            not config.replay.prioritised,
            "replay.priority_exponent replay.importance",
            "replay.prioritised is false",
        ),
        (not config.curiosity.features, "curiosity.weight", "curiosity.features is null"),
        (not config.demos, "demo", "there is no --demo"),
        (
            "reward" in config.hooks,
            "reward.scale reward.clip reward.life_loss_penalty",
            "your reward hook's result is learned from as it stands",
        ),
        (
            not spec.life_name,
            "reward.life_loss_penalty reward.life_loss_ends_return reward.life_loss_delay",
            f"{spec.name} names no 'life' variable",
        ),
        (bool(no_rewinding), "env.rewind_share", no_rewinding or ""),
        (bool(no_frontier), "env.frontier_tries", no_frontier or ""),
        (bool(no_skipping), "env.skip_cut_scenes", no_skipping or ""),
        ("network" in config.hooks, _TORSO, "your network hook replaces the convolutions"),
        (
            is_vector(spec.frame_shape),
            f"{_TORSO} replay.devices agent.random_shift",
            "the agent sees no picture",
        ),
        (is_vector(spec.view.shape), _PICTURES, "the agent sees no picture"),
        (
            "variables" not in env.observation,
            "env.variables",
            f"env.observation is {env.observation}",
        ),
        (env.observation != "ram", "env.ram_addresses", f"env.observation is {env.observation}"),
        (is_gym, "env.player reward.life", f"{spec.name} is no console's game"),
        (is_gym, "env.tap", f"{spec.name} has its own actions"),
        (is_plain_gym, "env.frame_skip env.sticky env.idle_frames", "a step is the env's own"),
        (not is_plain_gym, "env.flatten", "it is for Gymnasium environments other than Atari"),
    ]
    for holds, keys, reason in rules:
        for name in keys.split() if holds else ():
            fields = [] if "." in name else type(getattr(config, name)).model_fields
            yield from ((key, reason) for key in [f"{name}.{f}" for f in fields] or [name])


@cache
def _presets() -> list[Layer]:
    configs = [preset_config(name, case) for name in preset_names() for case in (None, *CASES)]
    return [Layer("a preset", config.model_dump(mode="json")) for config in configs]


def _chooses(layer: Layer, key: str, config: Config) -> bool:
    if Path(layer.source).parent == locations.PRESETS:
        return False
    if layer.extends and _chooses(layer.extends, key, config):
        return True
    if (value := last_value([Layer(layer.source, layer.values)], key)) is None:
        return False
    section, name = key.split(".")
    if key in _SETTLED:
        return bool(value != getattr(getattr(config, section), name))
    # A run's config.yaml lists every key, so there only an edit is a choice.
    is_a_presets = any(value == last_value([preset], key) for preset in _presets())
    return not (is_complete(layer.values) and is_a_presets)


def warn_of_training_cut(layers: Sequence[Layer]) -> None:
    """For the commands that score."""
    if last_value(layers, "env.no_progress_steps"):
        log.warning(
            "env.no_progress_steps: ignored, as a score is of a whole game. env.max_steps caps one."
        )


def warn_of_ignored(layers: Sequence[Layer], config: Config, spec: Spec) -> None:
    """`layers` are the user's. One file may serve several algorithms, so this refuses nothing."""
    by_reason: dict[str, list[str]] = {}
    for key, reason in dict(reversed(list(_unread(config, spec)))).items():
        if any(_chooses(layer, key, config) for layer in layers):
            by_reason.setdefault(reason, []).append(key)
    for reason, keys in by_reason.items():
        log.warning("%s: ignored, as %s.", ", ".join(sorted(keys)), reason)
