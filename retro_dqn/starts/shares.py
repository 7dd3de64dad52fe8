"""Share the training envs among the choosers of starts."""

from retro_dqn.envs.spec import Spec
from retro_dqn.envs.start_chooser import StartChooser
from retro_dqn.starts.rewinding import Rewinder, roaming_player, why_no_rewinding

# Of the envs that play from the true start, these go on doing so when stuck, for the run's log.
_ONE_STAYS_IN = 3


def assign_choosers(spec: Spec, count: int, curriculum: StartChooser) -> list[StartChooser]:
    """One for each env. Each takes its share of the envs that are left, spread evenly.

    A share below 1 never holds the first env, which viewers show.
    """
    rewind_share = 0 if why_no_rewinding(spec) else spec.env.rewind_share
    rewinder = Rewinder(rewind_share, spec.reward.delay_steps)
    assigned: dict[int, StartChooser] = {}
    for chooser in (curriculum, rewinder):
        for n, env in enumerate([env for env in range(count) if env not in assigned]):
            if int((n + 1) * chooser.share) > int(n * chooser.share):
                assigned[env] = chooser
    for n, env in enumerate([env for env in range(count) if env not in assigned]):
        assigned[env] = StartChooser()
        if n % _ONE_STAYS_IN and rewind_share and roaming_player(spec):
            assigned[env].once_stuck = rewinder
    return [assigned[env] for env in range(count)]
