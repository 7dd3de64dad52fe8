"""Models whose choices a test knows."""

from dataclasses import replace

import torch

from retro_dqn.runs.weights import load_weights, save_weights


def always_choose(run, action):
    """Rewrite the best weights of a run of the default preset."""
    weights = load_weights(path := run / "weights/best.safetensors")
    count, online = len(weights.config.env.actions), dict(weights.online)
    online["head.weight"] = torch.zeros_like(online["head.weight"])
    bias = online["head.bias"] = torch.zeros_like(online["head.bias"])
    atoms = len(bias) // (count + 1)
    bias.view(-1, atoms)[action, -1] = 20
    save_weights(path, replace(weights, online=online, steps=weights.steps + 1, score=None))
