"""Everything that can be found out about an integration before training on it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from retro_dqn.config.layers import game_choice
from retro_dqn.envs.game import Start
from retro_dqn.envs.probe import probe
from retro_dqn.envs.process import WorkerLost
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.integration.finder import find_game
from retro_dqn.integration.findings import Findings
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.records.spaces import is_vector, pixel_shape
from retro_dqn.setup.games import OpenGame
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import configure, needs_reward
from retro_dqn.workbench.explain import explain_scenario
from retro_dqn.workbench.pictures import frame_as_rgb, save_png
from retro_dqn.workbench.trials import Trial, run_trials


@dataclass
class CheckReport:
    findings: Findings = field(default_factory=Findings)
    integration: Integration | None = None
    spec: GameSpec | None = None
    variables: dict[str, int] = field(default_factory=dict)
    explanation: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    @property
    def never_moved(self) -> list[str]:
        moved = {name for trial in self.trials for name in trial.moved}
        return [name for name in self.variables if self.trials and name not in moved]


def _run_trials(spec: GameSpec, steps: int, findings: Findings) -> list[Trial]:
    integration = spec.integration
    with findings.catching():
        try:
            return run_trials(spec, steps)
        except WorkerLost as lost:
            suspect = ", ".join(map(str, integration.scripts)) or integration.rom.path
            fix = "Look for a loop that never ends." if integration.scripts else "Is the ROM whole?"
            findings.error(suspect, f"the emulator {lost.how} during play. {fix}")
    return []


def _review_trials(report: CheckReport, integration: Integration) -> None:
    if report.trials and not any(trial.was_paid for trial in report.trials):
        still = [
            name for name in report.never_moved if name in integration.scenario.payment.variables
        ]
        cause = f" {', '.join(map(repr, still))} never moved: 'retro-dqn ram' finds addresses."
        report.findings.warning(
            integration.scenario_path,
            f"reward: none in {sum(trial.steps for trial in report.trials):,} steps of random and "
            f"single-action play, which is fine only if it is hard to earn.{cause * bool(still)}",
        )


def _load(request: Request, report: CheckReport) -> None:
    findings = report.findings
    try:
        folder = find_game(request.game or "", request.integrations)
    except UserError as error:
        findings.error(request.game or "", str(error))
        return
    layers = request.over()
    integration = read_integration(
        folder, game_choice(layers), findings, needs_reward(layers, request.hooks)
    )
    if integration is None:
        return
    report.integration = integration
    probed = probe(integration, findings)
    report.variables = probed.variables if probed else {}
    with findings.catching():
        if probed:
            game = OpenGame(integration, probed)
            report.spec = cast(GameSpec, configure(game, layers, None, request.hooks, ())[1])


def check_game(request: Request, steps: int, picture: Path | None = None) -> CheckReport:
    report = CheckReport()
    _load(request, report)
    integration, spec = report.integration, report.spec
    if integration and spec and not report.findings.errors:
        report.explanation = explain_scenario(integration.scenario, integration.settings.win)
        report.trials = _run_trials(spec, steps, report.findings) if steps else []
        _review_trials(report, integration)
    if picture and spec and not report.findings.errors:
        with VectorEnv(spec, 1) as envs:
            frame, screen = envs.reset({0: Start(0)}).first_frames[0], envs.screen(0)
        frame = (
            frame[:, : pixel_shape(frame.shape, spec.packed_variables)[1]]
            if frame.ndim > 1
            else frame
        )
        save_png(picture, screen, *([] if is_vector(frame.shape) else [frame_as_rgb(frame)]))
    return report
