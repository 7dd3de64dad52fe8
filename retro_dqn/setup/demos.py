"""From a run's demonstrations to its curriculum and its agent's demonstration replay."""

from collections.abc import Sequence
from pathlib import Path

from retro_dqn.agents.base import BaseAgent
from retro_dqn.config.hooks import Hooks
from retro_dqn.config.schema import Config
from retro_dqn.config.seeds import derive_seed
from retro_dqn.envs.curriculum import Curriculum
from retro_dqn.envs.demos import load_demo
from retro_dqn.envs.spec import Spec
from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.runs.folder import RunFolder
from retro_dqn.system.atomic import replacing, writing

_SNAPSHOT_BYTES = 256 << 20


def learn_from_demos(
    paths: Sequence[Path], config: Config, spec: Spec, agent: BaseAgent, hooks: Hooks
) -> Curriculum:
    demos = [load_demo(spec, path, hooks.reward, _SNAPSHOT_BYTES // len(paths)) for path in paths]
    if demos and config.demo.batch_share:
        n_step = config.agent.n_step
        replay = agent.demo_replay = FrameReplay(
            sum(len(demo.steps) for demo in demos) + n_step + 1,
            *(1, spec.frame_shape, config.env.frame_stack, n_step, config.agent.discount),
            derive_seed(config.seed or 0, "demos"),
            agent.device,
            heads=config.network.heads,
        )
        for first, *rest in (demo.steps for demo in demos):
            replay.begin_episode(0, first.first_frames[0])
            for steps in rest:
                rewards, terminal = steps.results["learning_reward"], agent.terminal(steps)
                replay.add(steps.envs, steps.actions, rewards, terminal, steps.frames)
        for _ in range(n_step):  # a step is drawn only once this many slots follow it
            replay.begin_episode(0, first.first_frames[0])
    return Curriculum(demos, config.demo.start_share, config.env.workers or 1)


def keep_demos(paths: Sequence[Path], folder: RunFolder) -> None:
    """A resume reads these copies."""
    for number, path in enumerate(paths):
        with writing(folder.path):
            folder.demo(number).parent.mkdir(exist_ok=True)
        with replacing(folder.demo(number)) as file:
            file.write(path.read_bytes())
