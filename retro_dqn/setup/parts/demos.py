"""From a run's demonstrations to its starts and its agent's demonstration replay."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from retro_dqn.agents.base import BaseAgent
from retro_dqn.agents.replays import build_replay
from retro_dqn.config.hooks import Hooks
from retro_dqn.config.schema import MOST_DEMOS, Config
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.experiments.rollouts import run_on_env
from retro_dqn.experiments.route import find_route
from retro_dqn.integration.folders import DEMO_FILE
from retro_dqn.integration.stages import StageFiles
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.starts.demos import Demo, load_demo
from retro_dqn.starts.training_starts import TrainingStarts

log = logging.getLogger("retro_dqn")

_SNAPSHOT_BYTES = 256 << 20
# Where rewards come often, the agent soon plays better than a search did, and following that holds
# it back. Each pair is the share of starts, and the steps over which imitation fades.
_FOR_SPARSE = (0.5, 200_000)
_FOR_DENSE = (0.125, 8_000)
_SPARSE_FROM_STEPS = 100  # for each reward


def _with_route(spec: Spec, demo: Demo, bonus: float) -> Spec:
    """The demonstration's own steps get its bonus too."""
    found = run_on_env(spec, find_route, demo.cells, demo.returns, bonus)
    if not found:
        return spec
    route, bonuses = found
    for taken in bonuses.keys() - {0}:
        demo.steps[taken].results["learning_reward"] += bonuses[taken]
    count = sum(len(waypoints) - 1 for waypoints in route.waypoints)
    log.info("Rewards are far apart, so %d waypoints along the route each add %g.", count, bonus)
    return replace(spec, route=route)


def _demo_replay(
    demos: Sequence[Demo], config: Config, spec: Spec, agent: BaseAgent
) -> FrameReplay:
    """A step with no action is never drawn, but its reward counts for the steps before it."""
    n_step = config.agent.n_step
    steps_kept = sum(len(demo.steps) for demo in demos) + n_step + 1
    replay = build_replay(config, spec.frame_shape, agent.device, demo_steps=steps_kept)
    unmatched, frames_stored = list[int](), 0
    for demo in demos:
        first, *rest = demo.steps
        replay.begin_episodes([0], first.first_frames)
        for steps in rest:
            agent.store(steps._replace(actions=steps.actions.clip(min=0)), replay)
        unmatched += [frames_stored + step for step in demo.unmatched_steps]
        frames_stored += len(demo.steps)
    for _ in range(n_step):  # a step is drawn only once this many slots follow it
        replay.begin_episodes([0], first.first_frames)
    replay.exclude(0, unmatched)
    replay.sync()
    return replay


def _is_sparse(demo: Demo) -> bool:
    return demo.mean_wait >= _SPARSE_FROM_STEPS


def with_the_folders_demo(config: Config, spec: Spec, hooks: Hooks) -> Config:
    """Where rewards come far apart in it, as the agent may then never find them by itself."""
    path = spec.integration.folder.file(DEMO_FILE) if isinstance(spec, GameSpec) else None
    if not path or not _is_sparse(load_demo(spec, path, hooks.reward, snapshot_bytes=1)):
        return config
    log.info("Rewards are far apart, so it learns from %s too. --set demos=[] leaves it out.", path)
    return config.but(demos=[str(path)])


def with_the_folders_stages(config: Config, spec: Spec) -> Config:
    """The routes of `solve --stages` through those of its stages that the run starts from."""
    if not isinstance(spec, GameSpec):
        return config
    files = StageFiles(spec.integration.folder)
    chosen = {state.path.resolve() for state in spec.integration.states}
    stages = [n for n in range(len(files.passed())) if files.state(n).resolve() in chosen]
    in_turn = chain.from_iterable(zip_longest(*map(files.movies, stages)))
    if not (paths := [str(path.absolute()) for path in in_turn if path][:MOST_DEMOS]):
        return config
    log.info(
        "It starts from %d routes of the search too. --set demos=[] leaves them out.", len(paths)
    )
    return config.but(demos=paths)


def learn_from_demos(
    paths: Sequence[Path], config: Config, spec: Spec, agent: BaseAgent, hooks: Hooks
) -> tuple[Spec, TrainingStarts]:
    """The spec gains any route, and the limit on stalls that the demonstrations need."""
    demos = [load_demo(spec, path, hooks.reward, _SNAPSHOT_BYTES // len(paths)) for path in paths]
    for path, demo in zip(paths, demos, strict=True):
        log.info("Demonstration %s: %s", path, demo)
    limit, needed = spec.env.no_progress_steps, 2 * max((d.longest_stall for d in demos), default=0)
    if limit and needed > limit:
        log.info(
            "env.no_progress_steps rises to %s, twice a demonstration's longest stall.",
            f"{needed:,}",
        )
        spec = replace(spec, env=spec.env.but(no_progress_steps=needed))
    # One route would mislead in the other demonstrations' stages.
    is_of_one_state = len({demo.cells[0].room for demo in demos}) == 1
    if is_of_one_state and config.demo.route_bonus and not hooks.reward:
        spec = _with_route(spec, max(demos, key=lambda d: d.returns[-1]), config.demo.route_bonus)
    is_sparse = any(map(_is_sparse, demos))
    share, imitation_steps = _FOR_SPARSE if is_sparse else _FOR_DENSE
    share = share if config.demo.start_share is None else config.demo.start_share
    agent.imitation = config.demo.imitation or [(0, 1.0), (imitation_steps, 0.0)]
    has_actions = any(len(demo.unmatched_steps) < len(demo.steps) - 1 for demo in demos)
    if has_actions and config.demo.batch_share:
        agent.demo_replay = _demo_replay(demos, config, spec, agent)
    return spec, TrainingStarts(spec, derive_seed(config.seed or 0, "frontier"), demos, share)
