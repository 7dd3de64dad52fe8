"""The GPU path. `make gpu` runs those marked cuda; the others hold what a CPU can of it."""

import contextlib
import gc
import weakref
from unittest import mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import retro_dqn
from retro_dqn.agents import device as devices
from retro_dqn.agents.cuda_graph import Graphed
from retro_dqn.agents.device import choose_device
from retro_dqn.config.hooks import HookError
from retro_dqn.config.layers import Layer, file_layer, merge_layers
from retro_dqn.setup.parts.agents import build_agent
from retro_dqn.setup.parts.memory import require_memory
from tests.support import QUICK, as_loaded, begin_episode, config_with, observe

FRAME = (1, 40, 60)
SETTINGS = {
    "seed": 0,
    "warmup_steps": 0,
    "env.workers": 1,
    "env.actions": ["LEFT", "RIGHT", "A"],
    "agent.steps_per_update": 1,
    "agent.target_sync_updates": 6,
    "agent.learning_rate": [[0, 0.0002], [12, 0.00001]],
    "agent.optimiser_epsilon": 0.001,
    "agent.precision": "fp32",
    "replay.capacity_steps": 300,
}
FRAMES = np.random.default_rng(0).integers(256, size=(201, *FRAME), dtype=np.uint8)

EVERY_CHOICE = {
    "network.value": "iqn",
    "network.noisy": True,
    "network.heads": 3,
    "network.torso": "impala",
    "network.spectral_norm": True,
    "network.convolutions": [{"channels": 8, "kernel": 4, "stride": 4}],
    "network.pool_to": 2,
    "network.centre_from": "running",
    "agent.double": False,
    "agent.munchausen": True,
    "agent.optimiser": "centred_rmsprop",
    "agent.batch_size": 16,
    "replay.prioritised": True,
}


def agent_with_replay(device, settings=None):
    agent = build_agent(config_with(SETTINGS | (settings or {})), FRAME, choose_device(device))
    begin_episode(agent, FRAMES[0])
    for n in range(1, len(FRAMES)):
        observe(agent, [n % 3], [(n % 3, n % 20 == 0, False)], FRAMES[n : n + 1])
    return agent


def change_in_q(agent):
    """Over updates that span the capture, two target copies and a falling rate."""
    observations = FRAMES[:32].reshape(8, 4, *FRAME[1:])
    agent.update(1)
    before = agent.policy.q_values(observations)
    for step in range(2, 16):
        agent.update(step)
    change = agent.policy.q_values(observations) - before
    assert np.abs(change).mean() > 0.02
    return change


@pytest.fixture
def exact_convolutions(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.cuda
@pytest.mark.parametrize(
    "settings", [{}, {"agent.optimiser": "rmsprop"}, {"agent.precision": "bf16"}, EVERY_CHOICE]
)
def test_the_graphed_update_equals_the_eager_one(settings, exact_convolutions):
    graphed = agent_with_replay("cuda", settings)
    eager = agent_with_replay("cuda", settings | {"agent.cuda_graph": False})
    tolerance = 0.03 if "agent.precision" in settings else 0.002
    assert change_in_q(graphed) == pytest.approx(change_in_q(eager), abs=tolerance)
    assert graphed.learn.graph is not None
    assert graphed.take_metrics(0) == pytest.approx(eager.take_metrics(0), rel=0.02)


@pytest.mark.parametrize(
    ("device", "devices"),
    [
        ("cpu", ["cpu", "cpu"]),
        *(pytest.param("cuda", [name], marks=pytest.mark.cuda) for name in ("cuda", "cpu")),
    ],
)
def test_acting_follows_the_frames_and_the_weights(device, devices, exact_convolutions):
    agent = agent_with_replay(device, {"replay.devices": devices, "agent.weight_averaging": 0})
    assert agent.replay.is_on_learner == (devices[0] == device)
    for n in range(12):
        observe(agent, [0], [(1, False, False)], FRAMES[n : n + 1])
        agent.update(n)
        obs = FRAMES[np.arange(n - 3, n + 1)].reshape(1, 4, *FRAME[1:])
        assert agent.act(obs, [0], n)[1] == pytest.approx(agent.policy.q_values(obs), abs=1e-4)
    assert device == "cpu" or agent.values_for(1).graph is not None


@pytest.mark.cuda
def test_cuda_learns_what_the_cpu_does(exact_convolutions):
    on_cuda, on_cpu = (change_in_q(agent_with_replay(device)) for device in ("cuda", "cpu"))
    assert on_cuda == pytest.approx(on_cpu, abs=0.005)


@pytest.mark.cuda
def test_a_gpu_run_loads_on_a_cpu():
    result = retro_dqn.train(steps=1000, device="cuda", settings=QUICK)
    on_cpu, on_cuda = (retro_dqn.load(result.run_dir, device=name) for name in ("cpu", "cuda"))
    frames = np.zeros((1, *on_cpu.observation_shape), np.uint8)
    assert result.updates > 4
    assert on_cpu.q_values(frames) == pytest.approx(on_cuda.q_values(frames), abs=0.02)


@pytest.mark.parametrize("settings", [{}, {"agent.optimiser": "rmsprop"}, EVERY_CHOICE])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_restored_agent_learns_on_as_the_saved_one(device, settings, exact_convolutions):
    def as_stored(part):
        if isinstance(part, dict):
            return {key: as_stored(value) for key, value in part.items()}
        return part.cpu().contiguous().clone() if isinstance(part, torch.Tensor) else part

    settings = settings | {"agent.target_sync_updates": 4}
    saved, restored = agent_with_replay(device, settings), agent_with_replay("cpu", settings)
    saved.update(6)
    restored.load_state_dict(as_stored(saved.state_dict()) | {"replay": as_loaded(saved.replay)}, 6)
    assert change_in_q(restored) == pytest.approx(change_in_q(saved), abs=0.005 * (device != "cpu"))


def test_replay_shared_between_devices_learns_the_same():
    sharded = agent_with_replay("cpu", {"replay.devices": ["cpu", "cpu"]})
    assert np.array_equal(change_in_q(sharded), change_in_q(agent_with_replay("cpu")))


class OperationLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.names.add(operation.overloadpacket.__name__)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "settings", [{}, EVERY_CHOICE | {"agent.optimiser": "adam", "agent.precision": "bf16"}]
)
def test_storing_acting_and_an_update_read_nothing_to_the_host(settings):
    on_device = {"replay.devices": ["cpu", "cpu"], "reward.life_loss_ends_return": True}
    settings = settings | on_device | {"agent.batch_size": 8, "reward.life_loss_delay": 3}
    agent = agent_with_replay("cpu", settings)
    agent.update(1)
    with OperationLog() as log:
        observe(agent, [0], [(0, False, True)], FRAMES[:1])
        agent.replay.sync()
        agent.values_for(1)(torch.from_numpy(FRAMES[:4]).view(1, 4, *FRAME[1:]))
        agent.learn(agent.draw_for_update())
    assert {"convolution_backward", "_fused_adam_"} <= log.names
    assert not log.names & {"_local_scalar_dense", "item", "nonzero", "masked_select", "equal"}


@pytest.mark.parametrize("error", [RuntimeError, HookError])
def test_a_failed_capture_warns_once_and_loses_no_update(monkeypatch, caplog, error):
    for name in ("Stream", "current_stream", "CUDAGraph"):
        monkeypatch.setattr(torch.cuda, name, mock.Mock())
    monkeypatch.setattr(torch.cuda, "stream", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "graph", mock.Mock(side_effect=error("old driver")))
    total = torch.zeros(())
    update = Graphed(total.add_, torch.device("cuda"))
    for number in range(1, 9):
        update(torch.tensor(number))
    assert total == 36 and caplog.text.count("old driver") == 1


def test_a_gpu_that_this_build_cannot_run_on_is_passed_over_with_the_reason(monkeypatch, caplog):
    for name in ("_best_device", "_why_it_cannot_run"):
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=RuntimeError("no kernel image\nmore")))
    assert choose_device("auto").type == "cpu" and "(no kernel image)" in caplog.text
    with pytest.raises(retro_dqn.UserError, match="no kernel image"):
        choose_device("cuda")


def test_the_gpus_memory_check_frees_a_dead_agent_and_counts_ppos_rollout(monkeypatch):
    gc.disable()
    try:
        dead = weakref.ref(agent_with_replay("cpu"))
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (0 if dead() else 300 << 20, 0))
        config = config_with(SETTINGS | {"ppo.rollout_steps": 1024}, "cpu")
        config = merge_layers([Layer("", config.model_dump()), file_layer("ppo")])
        require_memory(config, FRAME, torch.device("cuda"))
    finally:
        gc.enable()
    large = config.model_copy(
        update={"ppo": config.ppo.model_copy(update={"rollout_steps": 20_000})}
    )
    with pytest.raises(retro_dqn.UserError, match=r"ppo\.rollout_steps.*cuda has room"):
        require_memory(large, FRAME, torch.device("cuda"))


@pytest.mark.cuda
def test_a_batch_from_the_gpu_has_arrived_when_the_host_reads_it():
    agent = agent_with_replay("cpu", {"replay.devices": ["cuda"]})
    fractions = torch.linspace(0, 0.99, 64, dtype=torch.float64, device="cuda")
    on_host = agent_with_replay("cpu").replay
    on_host.sync()
    agent.replay.sync()
    expected = on_host.batch_at(fractions.cpu()).returns
    assert torch.allclose(agent.replay.batch_at(fractions).returns, expected)
