"""Every config key. Keys with no default here take theirs from the presets in configs/."""

import math
import re
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from retro_dqn.config.forms import Document, allowed_in
from retro_dqn.records.spaces import ActionSpace
from retro_dqn.system.locations import DEFAULT_GAME

CONFIG_VERSION = 2
MOST_FEATURES = 1 << 16
MOST_RAM_BYTES = 2048
MOST_DEMOS = 64
MOST_STATES, MOST_SCRIPTS = 1024, 256
Challenge = Literal["no-hit", "fastest"]
CHALLENGES: tuple[str, ...] = get_args(Challenge)

Count = Annotated[int, Field(ge=1, le=10**12)]
Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Pixels = Annotated[int, Field(ge=0, le=4096)]
Address = Annotated[int, Field(ge=0, lt=2**32)]
Side = Annotated[int, Field(ge=1, le=4096)]


def _constant_as_points(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"should be a number or a list of [step, value] points, not {value!r}.")
    return [(0, value)]


def _in_step_order(points: list[tuple[int, float]]) -> list[tuple[int, float]]:
    if not points or any(first[0] >= second[0] for first, second in pairwise(points)):
        raise ValueError("should list [step, value] points, with the steps rising.")
    return points


Points = Annotated[
    list[tuple[Annotated[int, Field(ge=0)], Probability]],
    BeforeValidator(_constant_as_points),
    AfterValidator(_in_step_order),
]


def is_sequence(action: str) -> bool:
    """Whether it is an input script, such as "DOWN 2, RIGHT+B 2", and not one set of buttons."""
    return bool(re.search(r"[,;(]|\s[0-9]+\s*$", action[:10_000]))


def _action_name(action: str) -> str:
    buttons = (part.split()[-1] for part in action.split("+") if part.strip())
    return action if is_sequence(action) else "+".join(buttons)


def named_actions(actions: list[str]) -> dict[str, str]:
    return {_action_name(str(action)): action for action in actions}


def _name_listed_actions(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    named = named_actions(value)
    if len(named) < len(value):
        raise ValueError("lists the same buttons twice. Remove one, or write 'name: buttons'.")
    return named


# Name to buttons, such as {"throw": "UP+tap B"}. A list is named after its buttons.
Actions = Annotated[
    dict[str, str], Field(min_length=1, max_length=256), BeforeValidator(_name_listed_actions)
]


class Section(Document):
    @field_validator("*", mode="before")
    @classmethod
    def _no_stray_bool(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and bool not in allowed_in(cls, info.field_name):
            raise ValueError(f"cannot be {str(value).lower()}. Give a value, or null for none.")
        return value


class Coordinate(Section):
    """In screen pixels: `scale` * (the number at `address` - that at `camera`) + `offset`."""

    address: Address | None = None
    type: Literal["|u1", "<u2", ">u2"] = "|u1"
    camera: Address | None = None
    scale: Annotated[float, Field(ge=-4096, le=4096)] = 1
    offset: Annotated[float, Field(ge=-(2**32), le=2**32)] = 0


class PlayerPosition(Section):
    x: Coordinate
    y: Coordinate
    rom: Annotated[str, Field(max_length=40)] | None = None  # the SHA-1 of the one that it is for


class EnvConfig(Section):
    workers: Annotated[int, Field(ge=1, le=256)] | None = None
    backend: Literal["subprocess", "serial"] = "subprocess"
    actions: Actions | None = None
    action_bounds: Annotated[list[tuple[float, float]], Field(max_length=256)] | None = None
    observation: Literal["pixels", "variables", "pixels+variables", "ram"] = "pixels"
    variables: Annotated[list[str], Field(min_length=1, max_length=4096)] | None = None
    ram_addresses: (
        Annotated[list[Address], Field(min_length=1, max_length=MOST_RAM_BYTES)] | None
    ) = None
    view: Literal["auto", "screen", "player", "sprites", "screen+sprites"] = "screen"
    player: PlayerPosition | None = None
    tap: bool
    frame_skip: Annotated[int, Field(ge=1, le=240)]
    frame_stack: Annotated[int, Field(ge=1, le=16)]
    pooling: Literal["last", "max", "both"]
    colour: Literal["grey", "grey709", "rgb"]
    crop: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    size: tuple[Side, Side] | None
    whole_factors: bool
    whole_screen: bool = False
    flatten: StrictBool | None = None
    sticky: Annotated[float, Field(ge=0, lt=1)]
    idle_frames: Annotated[int, Field(ge=0, le=3600)]
    max_steps: Count = 27_000
    no_progress_steps: Count | None = 1_000
    rewind_share: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    frontier_tries: Annotated[int, Field(ge=0, le=10_000)] = 0
    skip_cut_scenes: bool = False

    @property
    def has_cells(self) -> bool:
        """Whether its view is cut into cells, around any player, and shows the last action."""
        return self.view not in ("auto", "screen")

    @property
    def has_sprites(self) -> bool:
        return "sprites" in self.view

    @property
    def stretches_screen(self) -> bool:
        """To the console's usual size, where a game changes its resolution."""
        return self.whole_screen and not self.crop

    @property
    def action_space(self) -> ActionSpace:
        assert self.actions, "a game or a model has settled them"
        return ActionSpace(list(self.actions), self.action_bounds)

    def stacked(self, frame_shape: tuple[int, ...]) -> tuple[int, ...]:
        return self.frame_stack * frame_shape[0], *frame_shape[1:]

    @property
    def packed_variables(self) -> int:
        """How many a frame holds beside its pixels."""
        return len(self.variables or ()) if self.observation == "pixels+variables" else 0


def _limit_or_auto(value: Any) -> Any:
    if value in (None, "auto") or (isinstance(value, int | float) and 0 < value < math.inf):
        return value
    raise ValueError(f"should be a number above 0, auto or null, not {value!r:.60}.")


_Delay = Annotated[int, Field(ge=0, le=1000)]


def _or_auto(kind: Any, wanted: str) -> BeforeValidator:
    """With one message, where a union would give one for each of its members."""
    adapter = TypeAdapter(kind)

    def checked(value: Any) -> Any:
        try:
            return "auto" if str(value).lower() == "auto" else adapter.validate_python(value)
        except ValidationError:
            raise ValueError(f"should be {wanted} or auto, not {value!r:.60}.") from None

    return BeforeValidator(checked)


class RewardConfig(Section):
    """Shapes what is learned from. Reported returns are always raw."""

    scale: Positive
    clip: Annotated[float | Literal["auto"] | None, BeforeValidator(_limit_or_auto)]
    life: Annotated[str, Field(max_length=1000)] | None = None  # in place of the folder's; or auto
    life_loss_penalty: Weight
    life_loss_ends_return: Annotated[bool | Literal["auto"], _or_auto(bool, "true, false")]
    life_loss_delay: Annotated[int | Literal["auto"], _or_auto(_Delay, "0 to 1,000 steps")] = 0
    win_bonus: Weight = 0
    # What each "auto" became, so that another game is measured afresh.
    measured: dict[str, Any] | None = None

    @property
    def limit(self) -> float | None:
        """A run measures "auto" when it starts."""
        return 1.0 if self.clip == "auto" else self.clip

    @property
    def ends_return(self) -> bool:
        return self.life_loss_ends_return is True

    @property
    def delay_steps(self) -> int:
        return 0 if self.life_loss_delay == "auto" else self.life_loss_delay


class Convolution(Section):
    channels: Annotated[int, Field(ge=1, le=1024)]
    kernel: Annotated[int, Field(ge=1, le=32)]
    stride: Annotated[int, Field(ge=1, le=32)]
    padding: Annotated[int, Field(ge=0, le=16)] = 0


class Atoms(Section):
    """The returns that C51 gives a probability to."""

    count: Annotated[int, Field(ge=2, le=1001)] = 51
    range: tuple[float, float] = (-10, 10)
    even_within: Positive | None = None

    @field_validator("range")
    @classmethod
    def _rises(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] >= ends[1]:
            raise ValueError("should be [lowest, highest].")
        return ends


class NetworkConfig(Section):
    convolutions: Annotated[list[Convolution], Field(max_length=16)]
    hidden: Annotated[list[Annotated[int, Field(ge=1, le=8192)]], Field(max_length=8)]
    torso: Literal["plain", "impala"] = "plain"
    spectral_norm: bool = False
    pool_to: Annotated[int, Field(ge=1, le=64)] | None = None
    centre_input: bool
    centre_from: Literal["random_play", "running"] = "random_play"
    layer_norm: bool
    dueling: bool
    noisy: bool = False
    value: Literal["scalar", "c51", "iqn"] = "scalar"
    atoms: Atoms = Atoms()
    quantiles: Annotated[int, Field(ge=1, le=256)] = 8
    heads: Annotated[int, Field(ge=1, le=64)] = 1


class AgentConfig(Section):
    algorithm: Literal["dqn", "ppo"] = "dqn"
    discount: Probability
    n_step: Annotated[int, Field(ge=1, le=100)]
    double: bool
    munchausen: bool = False
    munchausen_scale: Probability = 0.9
    munchausen_temperature: Positive = 0.03
    munchausen_floor: Annotated[float, Field(le=0)] = -1.0
    mask_chance: Annotated[float, Field(gt=0, le=1)] = 0.4
    loss: Literal["huber", "squared"]
    batch_size: Annotated[int, Field(ge=1, le=8192)]
    steps_per_update: Annotated[float, Field(ge=0.01)]
    random_shift: Annotated[int, Field(ge=0, le=16)] = 0
    target_sync_updates: Count
    epsilon: Points
    optimism: Points = [(0, 0.0)]
    weight_averaging: Probability = 0
    longest_random_steps: Annotated[int, Field(ge=1, le=10_000)]
    optimiser: Literal["adam", "rmsprop", "centred_rmsprop"]
    learning_rate: Points
    optimiser_epsilon: Positive
    max_gradient_norm: Positive | None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    cuda_graph: bool = True
    threads: Annotated[int, Field(ge=1, le=256)] | None = None


class ReplayConfig(Section):
    capacity_steps: Count
    devices: Annotated[list[str], Field(min_length=1, max_length=16)] | None = None
    prioritised: bool = False
    priority_exponent: Probability = 0.5
    importance: Points = [(0, 0.4), (500_000, 1.0)]


class PpoConfig(Section):
    rollout_steps: Annotated[int, Field(ge=2, le=10**7)] = 1024
    epochs: Annotated[int, Field(ge=1, le=1000)] = 4
    gae_lambda: Probability = 0.95
    clip: Positive = 0.2
    entropy_bonus: Weight = 0.01
    value_weight: Weight = 0.5
    threads: Annotated[int, Field(ge=1, le=256)] | None = None


class CuriosityConfig(Section):
    features: Literal["learned", "random"] | None = None
    weight: Positive = 0.05
    game_reward: Weight = 1.0


class DemoConfig(Section):
    start_share: Annotated[float, Field(ge=0, le=0.9)] | None = None
    batch_share: Annotated[float, Field(ge=0, le=0.9)] = 0.125
    imitation: Points | None = None
    route_bonus: Annotated[float, Field(ge=0, le=100)] = 0.25


class EvaluationConfig(Section):
    every_steps: Count | None
    episodes: Annotated[int, Field(ge=1, le=100_000)] = 30
    step_budget: Count = 10_000
    epsilon: Probability = 0.001
    sample: bool = False
    video_seconds: Annotated[float, Field(gt=0, le=600)] | None = None


class CheckpointConfig(Section):
    every_minutes: Positive | None = 3
    replay: bool = True
    keep: Annotated[int, Field(ge=1, le=1000)] = 2


class Limits(Section):
    """The first one reached ends a run."""

    steps: Count | None = None
    episodes: Count | None = None
    minutes: Positive | None = None
    stop_at: float | None = None


class GameChoice(Section):
    """A game, and the files that replace its folder's own; or a Gymnasium environment."""

    game: Annotated[str, Field(min_length=1)] = DEFAULT_GAME
    rom: str | None = None
    states: Annotated[list[str], Field(max_length=MOST_STATES)] = []
    scenario: str | None = None
    data: str | None = None
    env_id: Annotated[str, Field(min_length=1, max_length=256)] | None = None

    @property
    def played(self) -> str:
        """The name of the game or environment."""
        return self.env_id or Path(self.game).name.removesuffix("-v0")


class Config(Limits, GameChoice):
    version: int = CONFIG_VERSION
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    device: str = "auto"
    challenge: Challenge | None = None
    hooks: list[Literal["reward", "network", "wrappers", "loss"]] = []
    demos: Annotated[list[str], Field(max_length=MOST_DEMOS)] = []
    default_length: Limits
    warmup_steps: Annotated[int, Field(ge=0)]
    env: EnvConfig
    reward: RewardConfig
    network: NetworkConfig
    agent: AgentConfig
    replay: ReplayConfig
    ppo: PpoConfig = PpoConfig()
    curiosity: CuriosityConfig = CuriosityConfig()
    demo: DemoConfig = DemoConfig()
    evaluation: EvaluationConfig
    checkpoint: CheckpointConfig = CheckpointConfig()

    @property
    def limits(self) -> Limits:
        given = self.model_dump(include=set(Limits.model_fields), exclude_none=True)
        return Limits(**given) if given else self.default_length
