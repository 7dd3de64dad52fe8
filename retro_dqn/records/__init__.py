"""Plain records that pass between layers."""

from retro_dqn.records.steps import Episode, StepView

Moment = StepView  # its name in the first release

__all__ = ["Episode", "Moment"]
