"""A model's view and frame stack, for a loop of the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from retro_dqn.config.schema import EnvConfig
from retro_dqn.envs.views.choice import make_view
from retro_dqn.envs.views.gym import GymPictureView, GymVectorView
from retro_dqn.envs.views.layouts import layout_of
from retro_dqn.envs.views.sprite_tables import SCREEN_SIZES, UnreadableStateError
from retro_dqn.envs.views.stacks import FrameStacks
from retro_dqn.envs.views.view import Memory, Screens, View
from retro_dqn.errors import UserError
from retro_dqn.integration.actions import Gamepad
from retro_dqn.integration.consoles import Console
from retro_dqn.integration.inputs import parse_actions
from retro_dqn.records.spaces import Action, is_vector, unpack

Ram = Mapping[int, bytes] | np.ndarray | None
Variables = Mapping[str, int] | None


class ModelView:
    """Turns a game's screens, RAM and variables into what `policy.act` takes."""

    def __init__(
        self,
        config: EnvConfig,
        observation_shape: tuple[int, ...],
        console: Console | None,
        variable_names: Sequence[str],
    ) -> None:
        """With no console, the model is of a Gymnasium environment."""
        self._config, self._console, self._names = config, console, variable_names
        self._shape = observation_shape[0] // config.frame_stack, *observation_shape[1:]
        self._stacks = FrameStacks(1, config.frame_stack, self._shape)
        self._view: View | None = None  # made from the first screen, whose size no model keeps
        self.frame_skip, self._pad = config.frame_skip, None
        if console:
            actions = parse_actions(config.actions or {}, console, "the model")
            self._pad = Gamepad(actions, console, config.frame_skip, config.tap)

    def reset(
        self,
        screen: Any = None,
        *,
        ram: Ram = None,
        variables: Variables = None,
        state: bytes | None = None,
    ) -> Any:
        """An episode's first observation."""
        screens = [np.asarray(screen)]
        self._view = self._view or self._view_for(screens[0])
        self._stacks.begin(0, self._frame(screens, None, self._memory(ram, variables, state)))
        if self._pad:
            self._pad.restart()
        return self._observation()

    def step(
        self,
        *screens: Any,
        action: Action | None = None,
        ram: Ram = None,
        variables: Variables = None,
        state: bytes | None = None,
    ) -> Any:
        """The observation after `action`, from the screens of its frames, oldest first."""
        if self._view and self._config.has_cells and action is None:
            raise UserError("This model sees its last action. Give step(*screens, action=action).")
        last_two = [*map(np.asarray, screens[-2:] or [None])]
        self._stacks.push([0], self._frame(last_two, action, self._memory(ram, variables, state)))
        return self._observation()

    def buttons(self, action: int) -> list[np.ndarray]:
        """What a console's action presses on each of its frames, for stable-retro's `step`."""
        if not self._pad:
            raise UserError("Only a console has buttons. Give the action itself to env.step().")
        return [self._pad.next_frame(action) for _ in range(self._pad.lengths[action])]

    def _observation(self) -> Any:
        stack, config = self._stacks.observations[0].copy(), self._config
        return unpack(stack, config.packed_variables, config.frame_stack)

    def _require_picture(self, screen: np.ndarray) -> None:
        is_rgb = screen.shape[2:] == (3,)
        if not is_vector(self._shape) and (screen.dtype != np.uint8 or (self._pad and not is_rgb)):
            raise UserError(
                f"This model sees the screen, and got {screen.dtype} of shape {screen.shape}. Give "
                "each as uint8 [height, width, 3]; a list of them goes in as step(*screens)."
            )

    def _uncropped(self, screen: np.ndarray) -> np.ndarray:
        """One that stable-retro has cropped goes back to its place, on black."""
        crop = self._config.crop
        if not crop or screen.shape[1::-1] != crop[2:]:
            return screen
        x, y, width, height = crop
        usual = SCREEN_SIZES.get(self._console.name if self._console else "", (0, 0))
        sides = max(usual[0], y + height), max(usual[1], x + width)
        whole = np.zeros((*sides, *screen.shape[2:]), screen.dtype)
        whole[y : y + height, x : x + width] = screen
        return whole

    def _view_for(self, screen: np.ndarray) -> View:
        config, view = self._config, None
        self._require_picture(screen)
        screen = self._uncropped(screen)
        if self._console or config.observation == "ram":
            view = make_view(config, screen.shape, self._names, self._console)
        elif is_vector(self._shape):
            view = GymVectorView(screen.size)
        elif layout := layout_of(spaces.Box(0, 255, screen.shape, np.uint8)):
            view = GymPictureView(config, layout)
        if not view or view.shape != self._shape:
            raise self._misfit(screen)
        return view

    def _misfit(self, screen: np.ndarray) -> UserError:
        return UserError(
            f"An input of shape {screen.shape} does not give this model's frames of shape "
            f"{self._shape}. Give the whole screen, or the environment's own observation."
        )

    def _memory(self, ram: Ram, variables: Variables, state: bytes | None) -> Memory:
        def blocks() -> Mapping[int, bytes | np.ndarray]:
            if isinstance(ram, Mapping):
                return ram
            if ram is None or self._console:  # stable-retro's get_ram() drops the addresses
                source = "env.data.memory.blocks" if self._console else "env.unwrapped.ale.getRAM()"
                raise UserError(f"This model reads RAM. Give ram={source}.")
            return {0: np.array(ram, np.uint8)}

        def variable(name: str) -> int:
            if not variables or name not in variables:
                raise UserError(f"This model reads '{name}'. Give variables=env.data.lookup_all().")
            return variables[name]

        def byte(address: int) -> int:
            for start, block in blocks().items():
                if 0 <= address - start < len(block):
                    return int(block[(address - start) ^ swaps_bytes])
            raise LookupError(address)

        def core_state() -> bytes:
            if not isinstance(state, bytes):
                raise UserError("This model reads the sprites. Give state=env.em.get_state().")
            return state

        swaps_bytes = bool(self._console and self._console.swaps_bytes)
        return Memory(blocks, variable, swaps_bytes, byte, core_state)

    def _frame(self, screens: Screens, action: Action | None, memory: Memory) -> np.ndarray:
        if not self._view:
            raise UserError("Call reset() before step().")
        self._require_picture(screens[-1])
        try:
            frame = self._view([*map(self._uncropped, screens)], memory, action)
        except UnreadableStateError:
            raise UserError(
                "That is no state of this model's console. Give state=env.em.get_state()."
            ) from None
        if frame.shape != self._shape:
            raise self._misfit(screens[-1])
        return frame
