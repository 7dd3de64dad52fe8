"""The training loop.

Two batches of envs alternate: one steps while the other's results are stored, its next actions
are chosen, and the agent updates. The order is fixed, so the replay ratio is the configured one
and a seed repeats whatever the load.
"""

from collections import deque
from collections.abc import Callable

from retro_dqn.agents.agent import Agent
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.records.steps import StepView
from retro_dqn.training.logger import Logger


def run_loop(envs: VectorEnv, agent: Agent, logger: Logger, keep_going: Callable[[], bool]) -> None:
    """On envs that have been started.

    `keep_going` may take its time: the steps in flight wait, and nothing changes by it.
    """
    progress, batches, idle = logger.progress, deque(envs.batches), len(envs.batches)

    def look() -> StepView:
        action = envs.spec.action_space.unbatch(steps.actions)[0]
        so_far = 0.0 if 0 in steps.started else float(steps.results["return_so_far"][0])
        return StepView(
            [envs.screen(0)], action, first_values, so_far, None, agent.policy.value_kind
        )

    progress.measure_pace_from_here()
    while keep_going():
        if progress.pace_from[1] < agent.warm_at_step <= progress.steps:
            progress.measure_pace_from_here()
        for _ in range(idle):
            batch = batches[0][: progress.steps_left(envs.steps_in_flight)]
            batches.rotate(-1)
            if batch:
                obs = envs.observations[batch.start : batch.stop]
                actions, values = agent.act(obs, batch, progress.steps)
                envs.send(batch, actions)
                if 0 in batch:
                    first_values = values[0]
        agent.update(progress.steps)
        steps, idle = envs.recv(), 1
        agent.observe(steps)
        logger.record(steps)
        if 0 in steps.envs[:1]:  # the first env is idle now, so its screen can be fetched
            logger.callbacks.emit("on_steps", progress, look)
