"""Watch an agent: its action, its Q-values and its return beside the picture."""

import time
from collections.abc import Callable
from pathlib import Path

from retro_dqn.config.schema import Config
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.playback.controls import RIGHT_STICK
from retro_dqn.playback.person import Person
from retro_dqn.playback.speaker import Speaker
from retro_dqn.playback.style import bar_lengths
from retro_dqn.playback.window import Pacer, Row, Window, require_display
from retro_dqn.records.steps import StepView
from retro_dqn.training.callbacks import Callback
from retro_dqn.training.progress import Progress

_LAST_FRAME_SECONDS = 1.0


class Viewer:
    """With a `person`, the game's own keys and any gamepad play."""

    def __init__(
        self,
        spec: Spec,
        scale: int | None = None,
        quit_label: str = "quit",
        person: Person | None = None,
    ) -> None:
        spec.require_screen("--render")
        self._person = person
        self._console = spec.integration.rom.console if isinstance(spec, GameSpec) else None
        self._names, self._quit_label = spec.action_names, quit_label
        title = f"retro-dqn: {spec.name}"
        self._window = Window(title, spec.screen_shape, len(self._names) + 12, scale)
        self._pacer = Pacer(spec.frames_per_second)
        self._sound_rate = spec.sound_rate
        self._speaker: Speaker | None = None
        self.is_paused = False
        self.has_quit = False

    def _persons_rows(self) -> list[Row]:
        if not (person := self._person):
            return []
        device = "gamepad" if self._window.controls.has_gamepad else "keyboard"
        if person.is_opponent:
            return [Row("You have pad 2", device)]
        if person.is_playing:
            return [Row("You have the pad", device), Row("Backspace", "hand back", dim=True)]
        return [Row("Any game button", "take over", dim=True)]

    def _rows(self, view: StepView) -> list[Row]:
        values = view.q_values
        bars = bar_lengths(values)
        ending = view.episode.ending.replace("_", " ") if view.episode else ""
        is_replaced = self._person and self._person.is_playing and not self._person.is_opponent
        chosen = view.action if isinstance(view.action, int) and not is_replaced else None
        return [
            Row("Return", f"{view.return_so_far:,.6g}"),
            Row() if chosen is None else Row("Action", self._names[chosen], marked=True),
            Row("Paused" if self.is_paused else "", ending),
            Row(view.value_kind, dim=True),
            *(
                Row(name[:11], f"{values[action]:.2f}", bars[action], action == chosen)
                for action, name in enumerate(self._names)
            ),
            Row(),
            Row("Space", "pause", dim=True),
            Row("N", "one step", dim=True),
            Row("Q or Esc", self._quit_label, dim=True),
            *self._persons_rows(),
        ]

    def _handle_keys(self) -> bool:
        """Returns whether the user asked for a single step."""
        wants_step = False
        for key in self._window.controls.keys_pressed():
            self.has_quit |= key in ("q", "escape")
            wants_step |= key == "n" or (key == "right" and (self.is_paused or not self._person))
            self.is_paused = wants_step or self.is_paused != (key in ("space", "p"))
            if self._person and key in ("backspace", RIGHT_STICK):
                self._person.hand_back()
        return wants_step

    def show_at_once(self, view: StepView) -> None:
        """Draw the last screen, and stay on it for as long as the viewer pauses."""
        self._window.draw(view.screens[-1], self._rows(view))
        while not self._handle_keys() and self.is_paused and not self.has_quit:
            self._window.draw(view.screens[-1], self._rows(view))
            time.sleep(0.03)

    def __call__(self, view: StepView) -> None:
        """Show a step's frames at the game's own speed."""
        rows = self._rows(view)
        if view.sounds:
            self._speaker = self._speaker or Speaker(self._sound_rate)
            self._speaker.play(view.sounds)
        for screen in view.screens[:-1]:
            self._pacer.wait()
            self._window.draw(screen, rows)
        self._pacer.wait()
        self.show_at_once(view)
        if self._person and self._console:
            stepping_keys = ["right"] if self.is_paused and not self._person.is_playing else []
            buttons = self._window.controls.buttons(self._console, stepping_keys)
            if not view.episode:
                self._person.press(buttons)
        until = time.monotonic() + _LAST_FRAME_SECONDS
        # Hold the last frame, except on a console, whose game continues for a moment.
        while view.episode and not (view.sounds or self.has_quit) and time.monotonic() < until:
            time.sleep(0.03)
            self.show_at_once(view)

    def close(self) -> None:
        if self._speaker:
            self._speaker.close()
        self._window.close()


class TrainingViewer(Callback):
    """Shows the first worker at training speed. Closing it leaves the run going."""

    _EVERY_SECONDS = 1 / 20

    def __init__(self) -> None:
        require_display("Train without --render, then see it with: retro-dqn play --video FILE.mp4")
        self._viewer: Viewer | None = None
        self._drawn_at = 0.0

    def on_start(self, config: Config, spec: Spec, run_dir: Path) -> None:
        self._viewer = Viewer(spec, quit_label="close only")

    def on_steps(self, progress: Progress, look: Callable[[], StepView]) -> None:
        viewer = self._viewer
        if viewer and (viewer.is_paused or time.monotonic() - self._drawn_at > self._EVERY_SECONDS):
            viewer.show_at_once(look())
            self._drawn_at = time.monotonic()
            if viewer.has_quit:
                self.on_end()

    def on_end(self) -> None:
        if self._viewer:
            self._viewer.close()
            self._viewer = None
