"""Which preset a run was made from. A config is stored whole, and does not say."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from retro_dqn.config.layers import CASES, file_layer, merge_layers, preset_names
from retro_dqn.config.schema import Config, Limits

# These change where or how long a run goes on, and not what it learns in a step.
_INCIDENTAL = {
    *Limits.model_fields,
    *("seed", "version", "default_length", "checkpoint", "evaluation"),
    *("agent.threads", "ppo.threads", "reward.measured"),
}


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if prefix + key in _INCIDENTAL:
            continue
        if isinstance(value, dict) and not prefix:
            yield from _flattened(value, f"{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)


def learning_settings(config: Config) -> dict[str, str]:
    """By dotted key, as text."""
    return dict(_flattened(config.model_dump(mode="json")))


@cache
def _of_preset(name: str, case: str | None) -> dict[str, str]:
    return learning_settings(merge_layers([file_layer("cpu"), file_layer(name)], case))


def nearest_preset(config: Config) -> tuple[str, dict[str, str]]:
    """Its name and settings. `gpu` learns as `cpu` does, and is named so."""
    own, names = learning_settings(config).items(), dict.fromkeys(["cpu", *preset_names()])
    presets = [(n, _of_preset(n, c)) for n in names for c in (CASES if config.env_id else [None])]
    return min(presets, key=lambda preset: len(own - preset[1].items()))
