"""The finder's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from retro_dqn.finder.evidence.suspect import Suspect
from retro_dqn.finder.findings import FAILURES, WRONG_ENDINGS, Finding
from retro_dqn.finder.proof import Proof
from retro_dqn.finder.scorer import Ranking
from retro_dqn.finder.traces.recordings import Recording
from retro_dqn.integration.written import Verdict


@dataclass(frozen=True)
class Found:
    """`suspects` are by role. With no sure one for the goal, the rules reward time."""

    goal: str
    reason: str
    suspects: Mapping[str, Ranking[Suspect]]
    proof: Proof
    findings: Sequence[Finding]
    actions: Sequence[str]
    demo: Recording | None = None  # the episode of a recording that the rules count as won

    @property
    def verdict(self) -> Verdict:
        # An unusable folder is written with no reward, so only its ending can be wrong.
        failing = FAILURES if self.is_usable else WRONG_ENDINGS
        return Verdict(
            failures=[str(finding) for finding in self.findings if finding.code in failing],
            doubts=[str(finding) for finding in self.findings if finding.code not in failing],
        )

    @property
    def is_trainable(self) -> bool:
        return self.is_usable and not self.verdict.failures

    @property
    def is_usable(self) -> bool:
        rules = self.proof.rules
        return bool(rules.losses if self.goal == "survive" else rules.reward)
