"""Everything that can be found out about an integration before training on it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from retro_dqn.config.schema import Config
from retro_dqn.envs.games.game import Start
from retro_dqn.envs.spec import GameSpec
from retro_dqn.envs.vector.vector_env import VectorEnv
from retro_dqn.errors import UserError
from retro_dqn.experiments.trials import Trial, run_trials
from retro_dqn.integration.folders import find_game
from retro_dqn.integration.loader import Integration, read_integration
from retro_dqn.integration.problems import Problems
from retro_dqn.integration.written import require_proof
from retro_dqn.playback.pictures import frame_as_rgb, side_by_side
from retro_dqn.records.spaces import is_vector
from retro_dqn.setup.choose.by_name import choose_game
from retro_dqn.setup.games.console import OpenGame, probe_game
from retro_dqn.setup.games.folder_gaps import notes_on_folder
from retro_dqn.setup.request import Request
from retro_dqn.setup.resolve import configure, merged_config, needs_reward
from retro_dqn.setup.settings.challenges import challenge_settings
from retro_dqn.setup.settings.ignored import warn_of_ignored
from retro_dqn.setup.settings.rewards import describe_reward, describe_terms, settle_reward
from retro_dqn.system.outputs import write_output
from retro_dqn.tools.check.review import all_rewards, review_trials
from retro_dqn.tools.explain import explain_scenario
from retro_dqn.workers.process import WorkerLost


@dataclass
class CheckReport:
    findings: Problems = field(default_factory=Problems)
    integration: Integration | None = None
    config: Config | None = None
    spec: GameSpec | None = None
    variables: dict[str, int] = field(default_factory=dict)
    explanation: list[str] = field(default_factory=list)
    learned_from: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    @property
    def never_moved(self) -> list[str]:
        moved = {name for trial in self.trials for name in trial.moved}
        return [name for name in self.variables if self.trials and name not in moved]


def _run_trials(spec: GameSpec, steps: int, findings: Problems) -> list[Trial]:
    integration = spec.integration
    with findings.catching():
        try:
            return run_trials(spec, steps)
        except WorkerLost as lost:
            suspect = ", ".join(map(str, integration.scripts)) or integration.rom.path
            fix = "Look for a loop that never ends." if integration.scripts else "Is the ROM whole?"
            raise lost.blamed_on(suspect, "during play", fix) from None
    return []


def _load(request: Request, report: CheckReport) -> None:
    findings = report.findings
    try:
        folder = find_game(request.game or "", request.integrations)
    except UserError as error:
        findings.error(request.game or "", str(error))
        return
    layers = [*challenge_settings(request.layers), *request.layers]
    files = choose_game(request).files
    integration = read_integration(folder, files, findings, needs_reward(layers, request.hooks))
    if integration is None:
        return
    integration, probed = probe_game(integration, findings)
    report.integration = integration
    with findings.catching():
        require_proof(integration.proof, integration.folder.path)
    if not probed:
        return
    report.variables, game = probed.variables, OpenGame(integration, probed, files)
    with findings.catching():
        if findings.errors:  # the config's mistakes are listed too, but no experiment may run
            game.plain_spec(merged_config(game, layers))
            return
        config, spec = configure(game, layers, None, request.hooks, (), trains=True)
        warn_of_ignored(request.layers, config, spec)
        report.config, report.spec = config, cast(GameSpec, spec)
        report.notes = notes_on_folder(report.spec, config)


def _play(report: CheckReport, config: Config, spec: GameSpec, steps: int) -> None:
    integration, findings = spec.integration, report.findings
    report.explanation = explain_scenario(integration.scenario, integration.settings.win)
    report.trials = _run_trials(spec, steps, findings) if steps else []
    if report.trials:
        review_trials(integration, report.trials, findings)
    if not findings.errors:
        config, settled = settle_reward(config, spec, warns=False)
        report.learned_from = [describe_reward(config, settled)]
        if "reward" not in config.hooks:
            report.learned_from += describe_terms(
                cast(GameSpec, settled), all_rewards(report.trials)
            )


def check_game(request: Request, steps: int, picture: Path | None = None) -> CheckReport:
    report = CheckReport()
    _load(request, report)
    config, spec = report.config, report.spec
    if config and spec and not report.findings.errors:
        _play(report, config, spec, steps)
    if picture and spec and not report.findings.errors:
        with VectorEnv(spec, 1) as envs:
            frame, screen = envs.reset({0: Start(0)}).first_frames[0], envs.screen(0)
        seen = [] if is_vector(frame.shape) else [frame_as_rgb(frame, spec.env)]
        write_output(picture, side_by_side(screen, *seen))
    return report
