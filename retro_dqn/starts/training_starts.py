"""Share the training envs among true starts, rewinding, the frontier and demonstrations."""

from collections.abc import Callable, Sequence

from retro_dqn.envs.env import Trail
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.start_chooser import StartChooser
from retro_dqn.records.steps import Episode, SavedState
from retro_dqn.starts.curriculum import Curriculum
from retro_dqn.starts.demos import Demo
from retro_dqn.starts.frontier import STALL_STEPS, Frontier


def why_no_snapshots(spec: Spec) -> str | None:
    if not isinstance(spec, GameSpec):
        return f"{spec.name} has no snapshots"
    if reason := spec.why_script_is_not_restored:
        return f"no snapshot holds what the Lua script remembers, since it {reason}"
    return None


def why_no_skipping(spec: Spec) -> str | None:
    return "your wrappers are to see every step" if spec.wrapping else why_no_snapshots(spec)


def why_no_frontier(spec: Spec) -> str | None:
    """A player that moves only along a line has no way to search for, and time must go on."""
    player = spec.env.player
    if reason := why_no_snapshots(spec):
        return reason
    if not player or None in (player.x.address, player.y.address):
        return f"{spec.name} has no player that is known to move both across and up"
    if not spec.env.rewind_share:
        return "env.rewind_share is 0"
    return None


def has_a_frontier(spec: Spec) -> bool:
    return bool(spec.env.frontier_tries) and not why_no_frontier(spec)


def why_no_rewinding(spec: Spec) -> str | None:
    if reason := why_no_snapshots(spec):
        return reason
    if not (spec.life_name or has_a_frontier(spec)):
        return f"{spec.name} names no 'life' variable, and has no frontier"
    return None


def _share_of(envs: Sequence[int], share: float) -> set[int]:
    """Spread evenly. A share below 1 never holds the first env, which viewers show."""
    return {env for n, env in enumerate(envs) if int((n + 1) * share) > int(n * share)}


class TrainingStarts(StartChooser):
    def __init__(
        self, spec: Spec, seed: int, demos: Sequence[Demo] = (), demo_share: float = 0
    ) -> None:
        self._no_progress_steps, envs = spec.env.no_progress_steps, range(spec.env.workers or 1)
        self._has_a_frontier = has_a_frontier(spec)
        self._skips_cut_scenes = spec.env.skip_cut_scenes and not why_no_skipping(spec)
        shown = [cell for demo in demos for cell in demo.cells.values() if self._has_a_frontier]
        self.frontier, self.curriculum = Frontier(spec, seed, shown), Curriculum(demos)
        self.demo_envs = _share_of(envs, demo_share if len(self.curriculum) else 0)
        others = [env for env in envs if env not in self.demo_envs]
        rewind_share = 0 if why_no_rewinding(spec) else spec.env.rewind_share
        self.rewinding_envs = _share_of(others, rewind_share)

    def start(self, env: int, seed: int) -> Start:
        limit = self._no_progress_steps
        if env in self.demo_envs:
            return self.curriculum.start(env, seed)
        if next_try := self.frontier.start(env, seed):
            return next_try
        start = Start(seed, stall_steps=limit, skips_cut_scenes=self._skips_cut_scenes)
        if env not in self.rewinding_envs:
            return start
        start = start._replace(is_logged=False, rewinds=True)
        if not self._has_a_frontier:
            return start
        return start._replace(stall_steps=min(STALL_STEPS, limit or STALL_STEPS), keeps_cells=True)

    def on_episode(self, env: int, episode: Episode, take_trail: Callable[[], Trail]) -> bool:
        if env in self.demo_envs:
            self.curriculum.on_episode(env, episode)
            return True
        has_stalled = self._has_a_frontier and episode.ending == "no_progress"
        if has_stalled or self.frontier.is_trying(env):
            self.frontier.on_episode(env, episode, take_trail())
            return True
        return False

    def metrics(self) -> dict[str, float]:
        return self.frontier.metrics() | self.curriculum.metrics()

    def state_dict(self) -> SavedState:
        return {"curriculum": self.curriculum.state_dict(), "archive": self.frontier.state_dict()}

    def load_state_dict(self, state: SavedState) -> None:
        self.curriculum.load_state_dict(state["curriculum"])
        self.frontier.load_state_dict(state["archive"])
