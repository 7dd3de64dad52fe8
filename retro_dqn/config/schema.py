"""Every config key. Keys with no default here take theirs from the presets in configs/.

The text below each one is its entry in docs/reference.md, which `make docs` writes.
"""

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
    """Parallel envs, one process each. null is 8 for each core, up to 64. For PPO it is
    `ppo.rollout_steps` / 32, so that its horizon is the same on any machine."""
    backend: Literal["subprocess", "serial"] = "subprocess"
    """`serial` steps all envs in the calling process, for debugging. It cannot run Lua or survive
    an emulator crash."""
    actions: Actions | None = None
    """Replaces the folder's actions, or those found by experiment."""
    action_bounds: Annotated[list[tuple[float, float]], Field(max_length=256)] | None = None
    """Set by the run: the bounds of a continuous action space."""
    observation: Literal["pixels", "variables", "pixels+variables", "ram"] = "pixels"
    """What a frame is. `ALE/...` offers `pixels` and `ram`."""
    variables: Annotated[list[str], Field(min_length=1, max_length=4096)] | None = None
    """The variables of `data.json` that are observed. null is all, in the order of their names."""
    ram_addresses: (
        Annotated[list[Address], Field(min_length=1, max_length=MOST_RAM_BYTES)] | None
    ) = None
    """The bytes that `ram` observes, up to 2,048. null is all of an Atari's, and elsewhere the
    variables' and those that move in random play. So list any that moves only late in a game."""
    view: Literal["auto", "screen", "player", "sprites", "screen+sprites"] = "screen"
    """How the screen becomes a frame. `auto` is `sprites` on the GBA and the Atari 2600, and else
    `player`. With no position of the player, those are `screen+sprites` and `screen`. It is
    `screen` with wrappers, an exact `env.size` or a Gymnasium env. Sprites need `grey` and `max`
    pooling."""
    player: PlayerPosition | None = None
    """The player's position on the screen, for the view, stalls and the frontier. null finds it by
    experiment. Each of `x` and `y` is `scale` * (the number at `address` - that at `camera`) +
    `offset`, and has a `type`: `|u1`, `<u2` or `>u2`. A model adds its ROM's hash as `rom`."""
    tap: bool
    """With `false`, an action's `tap` buttons are held for the whole step."""
    frame_skip: Annotated[int, Field(ge=1, le=240)]
    """Frames in each step."""
    frame_stack: Annotated[int, Field(ge=1, le=16)]
    """Steps stacked in each observation."""
    pooling: Literal["last", "max", "both"]
    """How a step's last two frames are combined. `both` gives separate channels."""
    colour: Literal["grey", "grey709", "rgb"]
    """`grey709` has Rec. 709's weights. `rgb` is slower, and rarely helps. With `grey`, each view
    but `screen` has shades of its own."""
    crop: tuple[Pixels, Pixels, Pixels, Pixels] | None = None
    """`[x, y, width, height]`. null is the scenario's."""
    size: tuple[Side, Side] | None
    """`[width, height]`, or null for the full screen. Small frames keep CPU training fast."""
    whole_factors: bool
    """Downscales by integer factors to fit within `env.size`, which is many times faster: `[84,
    84]` gives a screen of 80x80 on the GBA. `false` gives exactly `env.size`."""
    whole_screen: bool = False
    """If a game changes resolution, its screen is stretched to the console's usual size. With
    `false` or a crop, pixels stay where stable-retro puts them: a narrow screen is padded, a
    tall one is cut, and high resolution is halved."""
    flatten: StrictBool | None = None
    """`true` treats a Gymnasium environment's image as a vector."""
    sticky: Annotated[float, Field(ge=0, lt=1)]
    """Sticky actions: the probability that a frame repeats the previous frame's buttons. It also
    applies in evaluation."""
    idle_frames: Annotated[int, Field(ge=0, le=3600)]
    """No-op starts: each episode begins with up to this many frames without input."""
    max_steps: Count = 27_000
    """The episode time limit, in training and in evaluation."""
    no_progress_steps: Count | None = 1_000
    """Training truncates an episode after this many steps with no gain and no new place. Raise it
    if a reward takes a longer wait. A demonstration raises it to twice its own longest stall."""
    rewind_share: Annotated[float, Field(ge=0, le=0.9)] = 0.0
    """The fraction of training envs that rewind after a lost life, and turn to the frontier soon
    after they stall."""
    frontier_tries: Annotated[int, Field(ge=0, le=10_000)] = 0
    """The tries from snapshots that follow a stall. 0 turns the frontier off."""
    skip_cut_scenes: bool = False
    """Training passes a stretch in which no input matters as one step. It does not with wrappers,
    the Atari's paddles, or a Lua script whose state cannot be saved."""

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
    """Multiplies each step's reward. With `reward.clip: auto` it is measured by random play, unless
    you set it: a typical reward becomes 1, and the largest at most 10."""
    clip: Annotated[float | Literal["auto"] | None, BeforeValidator(_limit_or_auto)]
    """Clips the scaled reward to plus or minus this value. null does not clip. Nor does `auto`,
    since clipping makes many small rewards worth more than one large one."""
    life: Annotated[str, Field(max_length=1000)] | None = None
    """The variable whose fall is a lost life. `auto` is the folder's `life`, or else one with a
    name like `lives` that play confirms. null is the folder's, or none."""
    life_loss_penalty: Weight
    """Is subtracted when the game's `life` variable falls, in addition to any penalty in the
    scenario. With less, agents learn to take a hit for each one they land."""
    life_loss_ends_return: Annotated[bool | Literal["auto"], _or_auto(bool, "true, false")]
    """Whether a lost life is terminal for learning. `auto` is false where the agent might take a
    hit to escape other penalties, and with a Lua reward, a `reward` hook or wrappers."""
    life_loss_delay: Annotated[int | Literal["auto"], _or_auto(_Delay, "0 to 1,000 steps")] = 0
    """The steps between a fatal hit and the fall of `life`, which are never learned from. `auto`
    measures it, up to 480 frames."""
    win_bonus: Weight = 0
    """Is added for a win, after clipping or a reward hook."""
    measured: dict[str, Any] | None = None
    """Set by the run: the value that each `auto` took. A run that starts from this one measures
    them again, except those that you set or edited."""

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
    """A list of `{channels, kernel, stride, padding}`, each followed by ReLU. Vector observations
    skip them."""
    hidden: Annotated[list[Annotated[int, Field(ge=1, le=8192)]], Field(max_length=8)]
    """The sizes of the fully connected layers."""
    torso: Literal["plain", "impala"] = "plain"
    """With `impala`, each convolution is followed by max-pooling and two residual blocks."""
    spectral_norm: bool = False
    """Spectral normalisation in those blocks."""
    pool_to: Annotated[int, Field(ge=1, le=64)] | None = None
    """Max-pools the last convolution's output to this width and height."""
    centre_input: bool
    """Subtracts the mean observation and rescales, so that small sprites stand out from the
    background. Vector features are standardised one by one. The statistics are saved with the
    model."""
    centre_from: Literal["random_play", "running"] = "random_play"
    """Measures those statistics once, before the first update. `running` keeps updating them."""
    layer_norm: bool
    """LayerNorm in the fully connected layers."""
    dueling: bool
    """Separate value and advantage outputs."""
    noisy: bool = False
    """Noisy fully connected and output layers. Evaluation uses no noise."""
    value: Literal["scalar", "c51", "iqn"] = "scalar"
    """Scalar Q-values, or a distribution by C51 or IQN."""
    atoms: Atoms = Atoms()
    """C51's support, in units of learning reward. With `even_within`, atoms are evenly spaced that
    near to 0 and ever wider apart beyond, and the range grows to twice any return that nears its
    edge. The model saves the range. With `even_within: null` the support is fixed and even, as
    in the paper, and the run warns if returns outgrow it."""
    quantiles: Annotated[int, Field(ge=1, le=256)] = 8
    """IQN's quantiles, which are sampled for updates and evenly spaced for acting."""
    heads: Annotated[int, Field(ge=1, le=64)] = 1
    """More than 1 is bootstrapped DQN."""


class AgentConfig(Section):
    algorithm: Literal["dqn", "ppo"] = "dqn"
    """Of this section, PPO uses only the discount, the batch size, the optimiser's settings, the
    precision and the threads."""
    discount: Probability
    """Gamma, for each step."""
    n_step: Annotated[int, Field(ge=1, le=100)]
    """The length of n-step returns."""
    double: bool
    """Double DQN targets."""
    munchausen: bool = False
    """Munchausen targets, instead of double ones."""
    munchausen_scale: Probability = 0.9
    """The paper's alpha."""
    munchausen_temperature: Positive = 0.03
    """The paper's tau."""
    munchausen_floor: Annotated[float, Field(le=0)] = -1.0
    """The paper's lower clip."""
    mask_chance: Annotated[float, Field(gt=0, le=1)] = 0.4
    """In bootstrapped DQN, the probability that a head learns from a given transition."""
    loss: Literal["huber", "squared"]
    """For scalar Q-values."""
    batch_size: Annotated[int, Field(ge=1, le=8192)]
    """Transitions in each update."""
    steps_per_update: Annotated[float, Field(ge=0.01)]
    """Env steps for each update. With the batch size, this sets the replay ratio."""
    random_shift: Annotated[int, Field(ge=0, le=16)] = 0
    """Augmentation: each sampled image is shifted by up to this many pixels, so that what is
    learned in one place carries over to nearby places. Images under 32 pixels a side are not
    shifted."""
    target_sync_updates: Count
    """Updates between copies to the target network."""
    epsilon: Points
    """A schedule for the fraction of steps with a random action. A try at the frontier takes more.
    """
    optimism: Points = [(0, 0.0)]
    """A schedule, from 0 to 1. In training, each Q-value gets a bonus of this many upper
    semi-deviations of its return distribution, so the agent retries actions that sometimes
    succeed. The envs range from no bonus to twice this. It fades out because it encourages risks
    in games about dodging. Scalar Q-values get no bonus."""
    weight_averaging: Probability = 0
    """Evaluations and saved models use a running average of the weights, over about this fraction
    of all updates so far, because it scores more steadily. 0 uses the latest weights.
    Checkpoints hold both."""
    longest_random_steps: Annotated[int, Field(ge=1, le=10_000)]
    """A random action is repeated for up to this many steps, usually few. 1 is plain
    epsilon-greedy."""
    optimiser: Literal["adam", "rmsprop", "centred_rmsprop"]
    """`centred_rmsprop` is the 2015 paper's."""
    learning_rate: Points
    """A schedule for the optimiser's step size."""
    optimiser_epsilon: Positive
    """The optimiser's epsilon."""
    max_gradient_norm: Positive | None
    """null turns gradient clipping off."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` uses bf16 if the hardware supports it, except for images under 32 pixels a side."""
    cuda_graph: bool = True
    """Runs DQN's action selection and updates as CUDA graphs. If capture fails, the run warns and
    continues without them."""
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """The learner's torch threads. null is half of the cores, up to 4, and 1 for vector
    observations."""


class ReplayConfig(Section):
    capacity_steps: Count
    """The buffer's size. If it does not fit in memory, the error names a size that does."""
    devices: Annotated[list[str], Field(min_length=1, max_length=16)] | None = None
    """Where frames are stored. null is the learner's device, `[cpu]` is host memory, and `[cuda:0,
    cuda:1]` splits them equally."""
    prioritised: bool = False
    """Samples transitions in proportion to their last error."""
    priority_exponent: Probability = 0.5
    """Alpha. 0 is uniform sampling."""
    importance: Points = [(0, 0.4), (500_000, 1.0)]
    """A schedule for beta, the importance-sampling exponent."""


class PpoConfig(Section):
    rollout_steps: Annotated[int, Field(ge=2, le=10**7)] = 1024
    """Steps in a rollout, summed over all envs: SB3's `n_steps * n_envs`."""
    epochs: Annotated[int, Field(ge=1, le=1000)] = 4
    """Passes over each rollout."""
    gae_lambda: Probability = 0.95
    """GAE's lambda."""
    clip: Positive = 0.2
    """The clip range of the probability ratio."""
    entropy_bonus: Weight = 0.01
    """The entropy coefficient."""
    value_weight: Weight = 0.5
    """The value loss coefficient. That loss is in units of the returns' standard deviation."""
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """Torch threads for updates, during which the emulators wait. null is `agent.threads`, or all
    cores up to 8, or 1 for vector observations. Use 1 for runs that share a machine."""


class CuriosityConfig(Section):
    features: Literal["learned", "random"] | None = None
    """What the forward model predicts. null turns curiosity off."""
    weight: Positive = 0.05
    """The intrinsic reward for a prediction error one standard deviation above the rollout's mean.
    """
    game_reward: Weight = 1.0
    """Multiplies the game's learning reward. 0 learns from the intrinsic reward alone."""


class DemoConfig(Section):
    start_share: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """The fraction of envs whose episodes start along a demonstration. null is 0.5 if its rewards
    are sparse (100 steps apart on average), and otherwise 0.125."""
    batch_share: Annotated[float, Field(ge=0, le=0.9)] = 0.125
    """The fraction of each batch that is sampled from the demonstrations."""
    imitation: Points | None = None
    """A schedule for the weight of the imitation loss. null falls from 1 to 0 over 200,000 steps if
    rewards are sparse, and otherwise over 8,000."""
    route_bonus: Annotated[float, Field(ge=0, le=100)] = 0.25
    """The learning reward for each waypoint of a demonstration's route, where that goes 100 steps
    with no reward. 0, a `reward` hook, or demonstrations from several states turn it off."""


class EvaluationConfig(Section):
    every_steps: Count | None
    """null evaluates only at the end. Otherwise short evaluations come too, from step 10,000 and at
    growing intervals."""
    episodes: Annotated[int, Field(ge=1, le=100_000)] = 30
    """The most episodes in an evaluation."""
    step_budget: Count = 10_000
    """No new episode starts after this many steps of an evaluation. Raising it also lifts the final
    scoring's limits, of 10,000 steps for a game and 18 seconds in all."""
    epsilon: Probability = 0.001
    """The fraction of random actions, also in `eval` and `play`."""
    sample: bool = False
    """PPO samples its actions instead of taking the most likely, also in `eval` and `play`. The
    `ppo` preset turns this on, except for vector observations."""
    video_seconds: Annotated[float, Field(gt=0, le=600)] | None = None
    """Saves a video of this length from each evaluation."""


class CheckpointConfig(Section):
    every_minutes: Positive | None = 3
    """The interval grows if saving would take over 2.5% of the time. null saves only at the end and
    on a signal."""
    replay: bool = True
    """`false` leaves the replay buffer out, so a resumed run repeats its warm-up."""
    keep: Annotated[int, Field(ge=1, le=1000)] = 2
    """The number of checkpoints that are kept."""


class Limits(Section):
    """The first one reached ends a run."""

    steps: Count | None = None
    """Ends the run at this step. The first limit that is reached counts."""
    episodes: Count | None = None
    """Ends the run at this episode."""
    minutes: Positive | None = None
    """Of training alone: start-up, evaluations and the report come on top."""
    stop_at: float | None = None
    """Ends the run once the same weights reach this mean raw return in an evaluation, and again on
    new seeds. Set alone, it is the only limit."""


class GameChoice(Section):
    """A game, and the files that replace its folder's own; or a Gymnasium environment."""

    game: Annotated[str, Field(min_length=1)] = DEFAULT_GAME
    """Like `--game`. Setting it discards the files chosen for an earlier `game`."""
    rom: str | None = None
    """Like `--rom`."""
    states: Annotated[list[str], Field(max_length=MOST_STATES)] = []
    """Like `--state`."""
    scenario: str | None = None
    """Like `--scenario`."""
    data: str | None = None
    """Like `--data`."""
    env_id: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """Like `--env`."""

    @property
    def played(self) -> str:
        """The name of the game or environment."""
        return self.env_id or Path(self.game).name.removesuffix("-v0")


class Config(Limits, GameChoice):
    version: int = CONFIG_VERSION
    """The format's version."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    """Makes a run reproducible. With null, a fresh one is drawn and printed."""
    device: str = "auto"
    """`auto`, `cpu`, `cuda` or `cuda:N`. If PyTorch cannot use the GPU, `auto` says why and uses
    the CPU."""
    challenge: Challenge | None = None
    """Like `--challenge`."""
    hooks: list[Literal["reward", "network", "wrappers", "loss"]] = []
    """Set by the run: which of your own functions it uses."""
    demos: Annotated[list[str], Field(max_length=MOST_DEMOS)] = []
    """Like `--demo`. Giving `[]` leaves out a folder's own."""
    default_length: Limits
    """The limits of a run that sets none. Crypt Warden's folder sets 2 minutes."""
    warmup_steps: Annotated[int, Field(ge=0)]
    """Steps before DQN's first update, like SB3's `learning_starts`. PPO ignores it."""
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
