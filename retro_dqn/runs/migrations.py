"""Raise what earlier releases stored to today's formats, as it is opened.

Readers pass their documents through here, so that no other module knows an older format.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from retro_dqn.config.layers import Layer, file_layer, is_complete, merge_layers, merged
from retro_dqn.config.presets import nearest_preset
from retro_dqn.config.schema import Config

Document = dict[str, Any]
T = TypeVar("T")

# Configs

# A run's config.yaml of version 1 may lack these keys, and must not take today's presets' values.
_BEFORE_LATER_KEYS = {
    "env": {
        "rewind_share": 0,
        "whole_screen": False,
        "view": "screen",
        "player": None,
        "frontier_tries": 0,
        "skip_cut_scenes": False,
    },
    "reward": {"life": None, "life_loss_delay": 0},
    "agent": {"random_shift": 0, "optimism": 0, "weight_averaging": 0},
}


def _with_later_keys(layer: Layer) -> Layer:
    if layer.extends:
        return Layer(layer.source, layer.values, _with_later_keys(layer.extends))
    is_a_runs = is_complete(layer.values) and layer.values.get("version") == 1
    return Layer(layer.source, merged(_BEFORE_LATER_KEYS, layer.values)) if is_a_runs else layer


def read_config(preset_or_file: str | Path) -> Layer:
    """A user's file can be, or extend, a run's config.yaml of any release."""
    return _with_later_keys(file_layer(preset_or_file))


def was_flattened(axes: str, is_uint8: bool) -> bool:
    """Whether a Gymnasium picture was, in a run that was stored without `env.flatten`."""
    return not (is_uint8 and axes in ("hw", "hwc"))


def measured_keys(config: Config) -> set[str]:
    """For a run with no `reward.measured`: the keys that its preset leaves to "auto"."""
    preset = nearest_preset(config)[1]
    auto = {
        key for key in type(config.reward).model_fields if preset.get(f"reward.{key}") == "auto"
    }
    return auto | ({"scale"} if "clip" in auto else set())


# Hashes of a game's files

# The Castlevania folders gained `Soma HP` as their `life`, and their rules stayed as they were.
# For each boss, by the hashes of its data and settings before that: those since, and its variable.
_BEFORE_SOMAS_HP = {
    ("a8a9fa291952b369383922aa79943e973bb3eff6", "9c09c3056302e7640f0865a9ca93ea81b7dcc793"): (
        "8205306ccccf7ba24d74d934c117444d35e020c1",
        "f4a05c66e61e3149047bba624717b6b96920dc4e",
        "Creaking skull health",
    ),
    ("0d5149f6c6c85b421d219b85b9a431936bfe39ce", "480c264e5a0bda87ec0c53ebe5e0f9f54ec985d7"): (
        "0741fda74eb92c19d85fe9795eb3bad7649db76f",
        "0d6d3d9fd1d2a844fbedd4d7e80ec7ab68bac246",
        "Manticore health",
    ),
}


def _before_somas_hp(hashes: dict[str, str]) -> tuple[str, str, str] | None:
    return _BEFORE_SOMAS_HP.get((hashes.get("data", ""), hashes.get("settings", "")))


def game_hashes(stored: dict[str, str]) -> dict[str, str]:
    """A run that began before a shipped folder gained a variable goes on with that folder."""
    since = _before_somas_hp(stored)
    return stored | {"data": since[0], "settings": since[1]} if since else stored


def with_observed_variables(config: Config, hashes: dict[str, str]) -> Config:
    """If such a run observed all the variables, it keeps to those that there were."""
    since, env = _before_somas_hp(hashes), config.env
    if not since or env.observation != "variables" or env.variables:
        return config
    return config.but(env=env.but(variables=[since[2], "Soma health"]))


# Weights and checkpoints

# Files say "spread" where our own layers say "std". A user's network keeps its names.
_STD_TENSOR = r"^(?!.*custom\.)(.*\b(?:log|value|weight|bias))_{}$"


def stored_names(tensors: Mapping[str, T]) -> dict[str, T]:
    return {re.sub(_STD_TENSOR.format("std"), r"\1_spread", k): v for k, v in tensors.items()}


def todays_names(tensors: Mapping[str, T]) -> dict[str, T]:
    return {re.sub(_STD_TENSOR.format("spread"), r"\1_std", k): v for k, v in tensors.items()}


def weights_header(document: Document, checksum: str) -> Document:
    """Version 1 has no checksum, and may have scored games that a training limit had cut short."""
    document = {"checksum": checksum, **document}
    with suppress(LookupError, TypeError, AttributeError):  # its schema reports what is malformed
        endings = {episode["ending"] for episode in document["score"]["episodes"]}
        if document["score"].get("max_steps") is None and endings & {"no_progress", "time_limit"}:
            document["score"] = None
    return document


def unhashed_changes(trained: Config, played: Config) -> list[str]:
    """Version 1 has no hashes of its game's files, so only one that is no longer named shows."""
    return [k for k in ("scenario", "data") if getattr(trained, k) and not getattr(played, k)]


def checkpoint_frames(version: int, stored: IO[bytes], decompressed: IO[bytes]) -> IO[bytes]:
    return stored if version == 1 else decompressed


def checkpoint_state(state: Document, fresh_agent: Document) -> Document:
    """With the entries that later releases added. `fresh_agent` is a new agent's state."""
    agent = {"dice": fresh_agent["dice"], "measured": (0, 0), **state["agent"]}
    return {"curriculum": {"success": []}, "archive": {}, **state} | {
        "agent": agent,
        "progress": {"model_return": None, **state["progress"]},
    }


# The original Castlevania project's .pth.tar files

ORIGINAL_SHAPE = (2, 160, 240)
_ORIGINAL_ACTIONS = ["B", "UP", "DOWN", "LEFT", "RIGHT", "A", "L", "UP+B"]
_ORIGINAL_LAYERS = {
    "conv1": "convolutions.0",
    "conv2": "convolutions.1",
    "conv3": "convolutions.2",
    "output": "head",
}


def original_model(path: Path, stored: Document) -> tuple[Config, Document]:
    """The settings that it was trained with, and its tensors under our names."""
    heads = 1
    if "out_w" in stored:  # its bootstrapped agent: [head, feature, action]
        heads = len(stored["out_w"])
        stored["output.weight"] = stored["out_w"].transpose(1, 2).flatten(0, 1)
        stored["output.bias"] = stored["out_b"].flatten()
    state = {
        f"{ours}.{part}": stored[f"{theirs}.{part}"].float()
        for theirs, ours in _ORIGINAL_LAYERS.items()
        for part in ("weight", "bias")
    }
    state["scaler.offset"] = state["head.bias"].new_zeros(1, *ORIGINAL_SHAPE)
    state["scaler.scale"] = state["head.bias"].new_tensor(1 / 255)
    own = Layer(str(path), {"env": {"actions": _ORIGINAL_ACTIONS}, "network": {"heads": heads}})
    return merge_layers([file_layer("classic"), own]), state


# Other files


def is_episodes_header(line: bytes, todays: str) -> bool:
    """Earlier releases' episodes.csv lacks the columns of the state, or of some variables."""
    header, first = line.decode(errors="replace"), "".join(todays.partition("ending")[:2])
    columns = header.removesuffix("\n").split(",")
    return header.startswith(first) and {*columns} <= {*todays.split(",")}


def evaluation(document: Any) -> Any:
    """Version 1 drew each episode's start state at random."""
    is_first = isinstance(document, dict) and document.get("version") == 1
    return document | {"takes_states_in_turn": False} if is_first else document


def movie_folder(note: Document, movie: Path) -> Path | None:
    """Earlier movies name their game's folder, from their own."""
    folder = note.get("folder")
    return (movie.resolve().parent / str(folder)).resolve() if folder else None


def proof_record(document: Any) -> Any:
    """The first record that `new` wrote says that its proof failed, and not why."""
    if isinstance(document, dict) and document.get("failures") is None:
        why = "an earlier version made it, and could not prove it"
        return document | {"failures": [] if document.get("is_proven", True) else [why]}
    return document
