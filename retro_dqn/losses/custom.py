"""A user's own loss, in place of `dqn_loss`."""

from torch import Tensor

from retro_dqn.config.hooks import HookError, LossHook, calling
from retro_dqn.losses.dqn import Loss, Network
from retro_dqn.losses.td import Transitions

_HOOK = "The loss hook"


def hooked_loss(online: Network, target: Network, batch: Transitions, hook: LossHook) -> Loss:
    """The hook's networks give Q-values [batch, action]."""
    with calling(_HOOK):
        losses = hook(lambda obs: online(obs)[..., 0], lambda obs: target(obs)[..., 0], batch)
    wanted = tuple(batch.actions.shape)
    if not isinstance(losses, Tensor) or losses.shape != wanted:
        gave = f"shape {tuple(losses.shape)}" if isinstance(losses, Tensor) else f"{losses!r:.60}"
        raise HookError(
            f"{_HOOK} gave {gave}. Return a tensor of shape {wanted}, with a loss for each row, "
            "as with reduction='none'."
        )
    if not losses.requires_grad:
        raise HookError(
            f"{_HOOK}'s result does not depend on `online`, so nothing would be learned. Call "
            "online(batch.obs) outside torch.no_grad()."
        )
    return Loss(losses, losses.detach().abs(), online(batch.obs))
