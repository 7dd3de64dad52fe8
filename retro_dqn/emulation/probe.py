"""The quick load checks that need an emulator. They run in a worker, under a time limit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from retro_dqn.emulation.emulator import Emulator
from retro_dqn.emulation.scoring import make_scorer
from retro_dqn.errors import FileError
from retro_dqn.integration.loader import Integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.rules import passes
from retro_dqn.integration.schema import Variable
from retro_dqn.workers.process import WorkerLost, WorkerProcess

PROBE_SECONDS = 10.0
_IDLE_FRAMES = 16


def seconds_for(frames: int) -> float:
    """A time limit for a worker. One that plays slower than real time has hung."""
    return PROBE_SECONDS + frames / 60


@dataclass(frozen=True)
class Probe:
    screen_shape: tuple[int, ...]
    frames_per_second: float
    variables: dict[str, int]
    sound_rate: float
    aspect_ratio: float
    script_cost: float = 0.0  # what a Lua reward takes for each frame


def _outside_ram(variable: Variable, blocks: Mapping[int, int]) -> str | None:
    def fits(address: int) -> bool:
        return any(0 <= address - start <= size - variable.width for start, size in blocks.items())

    if fits(variable.address):
        return None
    spans = ", ".join(f"0x{start:X} to 0x{start + size - 1:X}" for start, size in blocks.items())
    # Cheat lists and RAM viewers often give an offset into a block.
    as_offset = [
        start + variable.address for start, size in blocks.items() if variable.address < size
    ]
    guesses = " or ".join(
        f'"0x{address:X}" ({address})' for address in as_offset[:2] if fits(address)
    )
    guess = f" If it is an offset, write the bus address {guesses}." if guesses else ""
    return f"{variable.width} bytes at 0x{variable.address:X} lie outside RAM ({spans}).{guess}"


class Prober:
    """The part that runs in the worker."""

    def __init__(self, integration: Integration) -> None:
        self._integration = integration
        self._emulator, folder, rom = Emulator(integration.rom), integration.folder, integration.rom
        is_own = rom.path.parent == folder.path
        self._emulator.named_as = folder.as_arguments(None if is_own else str(rom.path))

    def unreadable_variables(self) -> dict[str, str]:
        blocks = {start: len(data) for start, data in sorted(self._emulator.ram().items())}
        variables = self._integration.variables
        problems = {name: _outside_ram(variable, blocks) for name, variable in variables.items()}
        self._emulator.define({name: variables[name] for name in variables if not problems[name]})
        return {name: problem for name, problem in problems.items() if problem}

    def load_state(self, index: int) -> Probe:
        emulator = self._emulator
        emulator.begin(self._integration.states[index])
        values = dict(sorted(emulator.read_all().items()))
        return Probe(
            emulator.screen().shape,
            emulator.frames_per_second,
            values,
            emulator.sound_rate,
            emulator.aspect_ratio(),
        )

    def script_cost(self) -> float:
        """The cost that most frames bring while nothing is pressed, or 0."""
        self.load_state(0)
        scorer, rewards = make_scorer(self._emulator, self._integration), Counter[float]()
        scorer.restart()
        for _ in range(_IDLE_FRAMES):
            self._emulator.run_frame()
            reward, is_done = scorer.score_frame()
            rewards[reward] += 1
            if is_done:
                break
        ((usual, count),) = rewards.most_common(1)
        return max(-usual, 0.0) if 2 * count > _IDLE_FRAMES else 0.0

    def try_scenario(self, index: int) -> None:
        integration, emulator = self._integration, self._emulator
        before = self.load_state(index).variables
        scorer = make_scorer(emulator, integration)
        scorer.restart()
        emulator.run_frame()
        if not scorer.score_frame()[1]:
            emulator.run_frame()
            scorer.score_frame()  # a script may fail only once it has a frame to compare with
            return
        now, done = emulator.read_all(), integration.scenario.done
        causes = [
            f"'{name}' is {now[name]}"
            for _, group in done.groups("")
            for name, test in group.variables.items()
            if passes(test, name, now, before)
        ]
        cause = f"{done.script} is true" if done.script else " and ".join(causes)
        raise FileError(
            integration.scenario_path,
            f"done: holds on the first frame of {integration.states[index].path.name} "
            f"({cause or 'it has no tests'}). Correct the test, the address or the state.",
        )


def probe(integration: Integration, findings: Problems) -> Probe | None:
    """The game at its first start state, or None if no state loaded."""
    first = None
    suspect: Path | str = integration.rom.path
    fix = "It cannot run this ROM: try another version of the game."
    try:
        with findings.catching(), WorkerProcess(Prober, integration) as worker:
            unreadable = worker.call("unreadable_variables", seconds=PROBE_SECONDS)
            for name, problem in unreadable.items():
                findings.error(integration.data_path, f"info.{name}: {problem}")
            for index, state in enumerate(integration.states):
                with findings.catching():
                    suspect, fix = state.path, "Is it a state of this console and game?"
                    loaded = worker.call("load_state", index, seconds=PROBE_SECONDS)
                    first = first or loaded
                    if integration.scenario.uses_lua:
                        suspect = ", ".join(map(str, integration.scripts))
                        fix = "Look for a loop that never ends."
                    if not unreadable:
                        worker.call("try_scenario", index, seconds=PROBE_SECONDS)
            if first and integration.scenario.player_reward.script and not findings.errors:
                first = replace(
                    first, script_cost=worker.call("script_cost", seconds=PROBE_SECONDS)
                )
    except WorkerLost as lost:
        with findings.catching():
            raise lost.blamed_on(suspect, "when it tried this", fix) from None
    return first
