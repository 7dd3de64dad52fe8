"""An agent plays a game's stages in a row, and is put back to a stage's start where it fails."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field

from retro_dqn.agents.players import Player
from retro_dqn.envs.env import Env
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec, Spec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError, command
from retro_dqn.experiments.breaks import break_inputs
from retro_dqn.experiments.pool import TracerPool
from retro_dqn.experiments.tracer import Tracer
from retro_dqn.integration.loader import find_state
from retro_dqn.integration.stages import StageFiles
from retro_dqn.integration.state import Snapshot, State
from retro_dqn.playback.show import Outputs, open_viewers
from retro_dqn.records.scores import Score
from retro_dqn.records.steps import Episode
from retro_dqn.stages.scenery import Picture, find_alike
from retro_dqn.training.evaluation import Games, play_episodes
from retro_dqn.training.filming import Camera

log = logging.getLogger("retro_dqn")

TRIES = 3  # at each stage, by default
_RUN_ON_SECONDS = 1


def _snapshot(env: Env) -> bytes:
    return env.retro_game.emulator.zeroed_snapshot()


def _go_on(tracer: Tracer, won: bytes, state: State, following: State) -> Snapshot | None:
    """From the win of one stage, to where the screen looks like the following one's start."""
    starts = []
    for start in (state, following):
        tracer.begin(start)
        starts.append(Picture.of(tracer.screen()))
    tracer.restore(won)
    for inputs in break_inputs(tracer):
        tracer.play(inputs)
        if find_alike([Picture.of(tracer.screen())], starts) == 1:
            return Snapshot(following.path, tracer.emulator.zeroed_snapshot())
    return None


@dataclass
class Tries:
    """At one stage. It was `put_back` to its start that many times."""

    state: str
    won: bool = False
    tries: int = 0
    put_back: int = 0


@dataclass
class StagePlay:
    """Plays as `evaluate_player` asks. `report` has each stage's tries."""

    most_stages: int | None
    outputs: Outputs
    report: list[Tries] = field(default_factory=list)

    def __str__(self) -> str:
        won, back = sum(t.won for t in self.report), sum(t.put_back for t in self.report)
        return f"It passed {won} of {len(self.report)} stages. Times put back to a start: {back}."

    def _states(self, spec: Spec) -> list[State]:
        if not isinstance(spec, GameSpec):
            raise UserError(f"--stages is for console games, not {spec.name}. Drop it.")
        game, files = spec.integration, StageFiles(spec.integration.folder)
        if not (passed := files.passed()[: self.most_stages]) or not game.settings.win:
            solve = command("solve", game.folder.as_game, "--stages", "all")
            raise UserError(f"{spec.name} has no stages, or no 'win'. Find them with: {solve}")
        return [find_state(game, files.state(number).absolute()) for number in range(len(passed))]

    def __call__(self, spec: Spec, player: Player, most_tries: int, seed: int) -> Score:
        states, episodes = self._states(spec), list[Episode]()
        assert isinstance(spec, GameSpec)
        with ExitStack() as opened:
            pool = opened.enter_context(TracerPool(spec.integration.rom, states[0]))
            envs = opened.enter_context(VectorEnv(spec, 1))
            viewers, has_quit = open_viewers(spec, self.outputs, opened)
            camera = Camera(envs, viewers, player.value_kind, has_quit, _RUN_ON_SECONDS)
            arrived: State | None = states[0]
            for stage, state in enumerate(states, 1):
                self.report.append(tries := Tries(state.path.stem))
                while not (tries.won or tries.tries == most_tries or has_quit()):
                    if not arrived:
                        log.info("It is put back to the start of stage %d.", stage)
                        tries.put_back += 1
                    start, arrived = Start(state=arrived or state), None
                    games = Games(seed, 1, len(episodes), start=start, films=bool(viewers))
                    for episode in play_episodes(envs, player, games, [camera], has_quit)[
                        0
                    ].episodes:
                        log.info("Stage %d: %s", stage, episode)
                        episodes.append(episode)
                        tries.tries, tries.won = tries.tries + 1, bool(episode.won)
                if tries.won and stage < len(states):
                    arrived = pool.call(_go_on, envs.call(0, _snapshot), state, states[stage])
        return Score(episodes, {})
