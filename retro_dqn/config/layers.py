"""Merge presets, files, --set and flags into one config. The last layer wins."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from retro_dqn.config.documents import (
    parse_yaml,
    read_yaml_mapping,
    require_known_version,
    validate,
)
from retro_dqn.config.schema import CONFIG_VERSION, Config, GameChoice
from retro_dqn.errors import FileError, UserError, suggestion
from retro_dqn.system import locations

# These mappings are one value: a later layer replaces them, and does not add to them.
_WHOLE_VALUES = {"actions", "default_length", "player"}
# The kinds of Gymnasium environment for which a layer can hold further settings, under `when`.
CASES = ("vector_env", "picture_env", "atari_env")
_OF_THE_MACHINE = {"env": {"workers", "backend"}, "agent": {"threads"}, "ppo": {"threads"}}
MOST_EXTENSIONS = 8
_LATER_SECTIONS = {"env_id", "ppo", "curiosity", "hooks", "demos", "demo", "challenge"}


@dataclass(frozen=True)
class Layer:
    source: str
    values: Mapping[str, Any]
    extends: "Layer | None" = None


def preset_names() -> list[str]:
    return sorted(path.stem for path in locations.PRESETS.glob("*.yaml"))


def is_complete(values: Mapping[str, Any]) -> bool:
    """As a run's config.yaml is, of any release."""
    return values.keys() >= Config.model_fields.keys() - _LATER_SECTIONS


def file_layer(preset_or_file: str | Path, extended_by: tuple[Path, ...] = ()) -> Layer:
    """A file that another `extends` is looked for beside that one."""
    name = str(preset_or_file)
    path = (extended_by[-1].parent if extended_by else Path()) / Path(name).expanduser()
    if name.lower() in preset_names():
        path = locations.PRESETS / f"{name.lower()}.yaml"
    elif not path.exists():
        problem = f"'{name}' is no file and no preset. {suggestion(name, preset_names())}"
        raise (
            FileError(extended_by[-1], f"extends: {problem}") if extended_by else UserError(problem)
        )
    values = read_yaml_mapping(path)
    if (base := values.pop("extends", None)) is None:
        return Layer(str(path), values)
    if len(extended_by) == MOST_EXTENSIONS:
        raise FileError(path, f"extends: goes round in a circle, or past {MOST_EXTENSIONS} files.")
    return Layer(str(path), values, file_layer(base, (*extended_by, path)))


def model_layer(source: object, config: Config, keys: Iterable[str] | None = None) -> Layer:
    """A model's settings, without the workers and threads of the machine that trained it."""
    include = None if keys is None else set(keys)
    return Layer(str(source), config.model_dump(include=include, exclude=_OF_THE_MACHINE))


def measured_afresh(layer: Layer) -> Layer:
    """With "auto" again for what a stored config only measured, as the game may be another now."""
    values, reward = layer.values, layer.values.get("reward")
    if isinstance(reward, Mapping) and isinstance(measured := reward.get("measured"), Mapping):
        keys = [key for key, value in measured.items() if reward.get(key, ...) == value]
        auto = {key: 1 if key == "scale" else "auto" for key in keys}
        if "clip" not in keys:  # which alone has a scale measured
            auto.pop("scale", None)
        values = {**values, "reward": {**reward, **auto, "measured": None}}
    return Layer(layer.source, values, layer.extends and measured_afresh(layer.extends))


def dotted_layer(source: str, key: str, value: Any) -> Layer:
    for part in reversed(key.split(".")):
        value = {part: value}
    return Layer(source, value)


def dotted_keys_layer(source: str, settings: Mapping[str, Any]) -> Layer:
    values: dict[str, Any] = {}
    for key, value in settings.items():
        values = merged(values, dotted_layer(source, key, value).values)
    return Layer(source, values)


def assignment_layer(assignment: str) -> Layer:
    source = f"--set {assignment:.80}"
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise UserError(f"{source}: write KEY=VALUE, as in --set agent.batch_size=64.")
    return dotted_layer(source, key.strip(), parse_yaml(text, source))


def flags_layer(**flags: Any) -> Layer:
    return Layer("the options", {k: v for k, v in flags.items() if v is not None and v != []})


def merged(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(below)
    for key, value in above.items():
        both_sections = isinstance(value, Mapping) and isinstance(below.get(key), Mapping)
        result[key] = (
            merged(below[key], value) if both_sections and key not in _WHOLE_VALUES else value
        )
    return result


def _for_case(layers: Iterable[Layer], case: str | None) -> Iterator[Layer]:
    for layer in layers:
        yield from _for_case([layer.extends] if layer.extends else [], case)
        version = layer.values.get("version", CONFIG_VERSION)
        require_known_version(version, CONFIG_VERSION, layer.source)
        yield Layer(layer.source, {k: v for k, v in layer.values.items() if k != "when"})
        cases = layer.values.get("when", {})
        for name, values in cases.items() if isinstance(cases, Mapping) else [(cases, None)]:
            if name not in CASES or not isinstance(values, Mapping):
                raise FileError(
                    layer.source, f"when: should give settings under any of {', '.join(CASES)}."
                )
            if name == case:
                yield Layer(f"{layer.source}, under when.{name}", values)


def last_value(layers: Iterable[Layer], key: str) -> Any:
    """One key, unchecked, for what must be known before the layers can be merged."""
    found: Any = {}
    for layer in _for_case(layers, None):
        found = merged(found, layer.values)
    for part in key.split("."):
        found = found.get(part) if isinstance(found, Mapping) else None
    return found


def sets_any(layers: Iterable[Layer], keys: Iterable[str]) -> bool:
    return any(layer.values.keys() & keys for layer in _for_case(layers, None))


def game_choice(layers: Iterable[Layer]) -> GameChoice:
    choice = GameChoice()
    for layer in _for_case(layers, None):
        own = {key: value for key, value in layer.values.items() if key in GameChoice.model_fields}
        kept = choice.model_dump(exclude_unset=True)
        if "game" in own:  # another game's ROM and states make no sense for this one
            kept = kept | {"env_id": None} if own["game"] == kept.get("game") else {}
        choice = validate(GameChoice, kept | own, layer.source) if own else choice
    return choice


def merge_layers(layers: Iterable[Layer], case: str | None = None) -> Config:
    """The first layer is complete. Checking after each one blames the layer at fault."""
    values: dict[str, Any] = {}
    for layer in _for_case(layers, case):
        values = merged(values, layer.values)
        config = validate(Config, values, layer.source)
    return config.but(version=CONFIG_VERSION)  # whatever its layers were written for
