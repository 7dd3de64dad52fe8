"""The speed of the emulators alone and of the learner alone, which a run can at best approach."""

import random
import time
from contextlib import ExitStack
from typing import Any

import numpy as np

from benchmarks.common import Result, spec_of
from retro_dqn.config.layers import file_layer, flags_layer, merge_layers
from retro_dqn.config.schema import Config
from retro_dqn.emulation.emulator import Emulator
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.rows import RESULT
from retro_dqn.integration.actions import Gamepad
from retro_dqn.records.steps import Steps
from retro_dqn.system.machine import usable_cores
from retro_dqn.workers.process import WorkerProcess

_SECONDS = 8
_STEPS_BETWEEN_RESTARTS = 120  # random play is still alive by then


class BareEmulator:
    """Random play, with no scenario, no screens and no messages."""

    def __init__(self, spec: GameSpec) -> None:
        self._spec, self._emulator = spec, Emulator(spec.integration.rom)

    def steps_per_second(self, seconds: float) -> float:
        spec, emulator, rng = self._spec, self._emulator, random.Random(0)
        pad = Gamepad(spec.actions, emulator.console, spec.env.frame_skip)
        steps, began = 0, time.monotonic()
        while time.monotonic() - began < seconds:
            if steps % _STEPS_BETWEEN_RESTARTS == 0:
                emulator.restore(spec.integration.states[0])
            action = rng.randrange(len(spec.actions))
            for _ in range(spec.env.frame_skip):
                emulator.press(pad.next_frame(action))
                emulator.run_frame()
            steps += 1
        return steps / (time.monotonic() - began)


def emulators_alone(spec: GameSpec, seconds: float = _SECONDS) -> float:
    """Steps/s, on all cores."""
    with ExitStack() as opened:
        cores = range(usable_cores())
        workers = [opened.enter_context(WorkerProcess(BareEmulator, spec)) for _ in cores]
        for worker in workers:
            worker.send("steps_per_second", seconds)
        return sum(worker.receive(10 * seconds) for worker in workers)


def filled_agent(
    spec: GameSpec, preset: str, device: str, replay: dict[str, Any], steps: int
) -> tuple[Any, Config]:
    """On one thread, with noise in its replay."""
    import torch

    from retro_dqn.setup.parts.agents import build_agent

    torch.set_num_threads(1)
    workers = np.arange(50)
    env = {"workers": len(workers), "actions": spec.env.actions}
    own = flags_layer(seed=0, warmup_steps=0, env=env, replay=replay)
    config = merge_layers([file_layer(preset), own])
    agent, rng = (
        build_agent(config, spec.frame_shape, torch.device(device)),
        np.random.default_rng(0),
    )
    for batch in range(steps // len(workers)):
        frames = rng.integers(256, size=(len(workers), *spec.frame_shape), dtype="u1")
        envs, started = (workers, []) if batch else (workers[:0], workers.tolist())
        results = np.zeros(len(envs), RESULT)
        agent.observe(Steps(envs, 0 * envs, results, frames[envs], {}, started, frames[started]))
    return agent, config


def _learner(spec: GameSpec, preset: str, device: str) -> float:
    agent = filled_agent(spec, preset, device, {}, steps=2000)[0]
    first = step = 1000
    agent.update(step)
    began = time.monotonic()
    while time.monotonic() - began < _SECONDS:
        step += 1000
        agent.update(step)
        agent.take_metrics(0)  # waits for the device
    return (step - first) / (time.monotonic() - began)


def measure(game: str, device: str = "cpu") -> Result:
    preset = "cpu" if device == "cpu" else "gpu"
    spec = spec_of(game, {}, preset)
    return {"emulators": emulators_alone(spec), "learner": _learner(spec, preset, device)}
