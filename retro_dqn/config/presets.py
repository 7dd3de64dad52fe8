"""Which preset a run was made from. A config is stored whole, and does not say."""

import json
from collections.abc import Container, Mapping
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


def by_dotted_key(values: Mapping[str, Any], left_out: Container[str]) -> dict[str, Any]:
    """`left_out` has keys and whole sections."""
    found: dict[str, Any] = {}
    for name, section in values.items():
        inner = section if isinstance(section, dict) else {"": section}
        found |= {f"{name}.{k}".rstrip("."): v for k, v in inner.items() if name not in left_out}
    return {key: value for key, value in found.items() if key not in left_out}


def learning_settings(config: Config) -> dict[str, str]:
    """By dotted key, as text."""
    values = by_dotted_key(config.model_dump(mode="json"), _INCIDENTAL)
    return {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}


@cache
def preset_config(name: str, case: str | None) -> Config:
    return merge_layers([file_layer("cpu"), file_layer(name)], case)


def nearest_preset(config: Config) -> tuple[str, dict[str, str]]:
    """Its name and settings. `gpu` learns as `cpu` does, and is named so."""
    own, names = learning_settings(config).items(), dict.fromkeys(["cpu", *preset_names()])
    cases = CASES if config.env_id else [None]
    presets = [(name, learning_settings(preset_config(name, c))) for name in names for c in cases]
    return min(presets, key=lambda preset: len(own - preset[1].items()))
