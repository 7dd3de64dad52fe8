import numpy as np
import pytest
import torch

from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.replay.priorities import find
from tests.support import as_loaded


@pytest.mark.parametrize("shape", [(1, 1), (1, 16), (17, 1), (20, 15), (20, 256)])
def test_the_blocks_find_what_a_running_sum_does(shape):
    rng, weights = np.random.default_rng(shape), np.zeros(shape, np.float32).reshape(-1)
    for _ in range(20):
        changed = np.unique(rng.integers(weights.size, size=8))
        weights[changed] = rng.random(len(changed)) * (rng.random() < 0.8)
        if weights.any():
            fractions, ends = np.append(rng.random(50), [0, 1]), weights.cumsum(dtype=float)
            *found, last = find(torch.tensor(weights).view(shape), torch.tensor(fractions)).tolist()
            assert found == np.searchsorted(ends, fractions[:-1] * ends[-1], side="right").tolist()
            assert last == np.flatnonzero(weights)[-1]


@pytest.mark.parametrize("exponent", [None, 0.5])
def test_a_replay_with_no_usable_step_teaches_nothing(exponent):
    replay = numbered_replay(0, priority_exponent=exponent)
    assert not replay.sample(4).weights.any()
    replay.priorities.revise(torch.ones(4))
    assert not replay.can_sample


def numbered_replay(steps, **options):
    """Of vectors that hold their own step's number."""
    replay = FrameReplay(5000, 1, (1,), 1, 1, 0.9, seed=0, **options)
    replay.begin_episodes([0], [np.zeros(1)])
    for number in range(1, steps + 1):
        replay.add(*(np.array([part]) for part in (0, 0, 0, False, [number])))
    return replay


def draw(replay, count, importance=1):
    batch = replay.sample(count, importance)
    return batch.stacks[0, :, 0].long().numpy(), batch.weights.numpy()


def test_frequencies_follow_the_errors_and_the_weights_undo_them():
    replay = numbered_replay(4, priority_exponent=0.5)
    replay.priorities.revise(torch.tensor([1.0, 4, 9, 16])[draw(replay, 4)[0]])
    restored = numbered_replay(0, priority_exponent=0.5)
    restored.load_state_dict(as_loaded(replay))
    for sampled in (replay, restored):
        numbers = np.concatenate([draw(sampled, 3)[0] for _ in range(1500)])
        assert np.bincount(numbers) / len(numbers) == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.02)
    for importance in (0, 0.4, 1):
        numbers, weights = draw(replay, 50, importance)
        assert weights[:, 0] == pytest.approx((numbers + 1.0) ** -importance)


def test_a_new_step_is_as_likely_as_the_likeliest_and_no_error_silences_one():
    replay = numbered_replay(3, priority_exponent=1)
    replay.priorities.revise(torch.tensor([5.0, 0, 1])[draw(replay, 3)[0]])
    replay.add(*(np.array([part]) for part in (0, 0, 0, False, [4])))
    replay.sync()
    assert replay.priorities.values[:5].tolist() == pytest.approx([5, 1e-6, 1, 5, 0])
    replay.priorities.revise(torch.full((3,), torch.nan))
    assert replay.priorities.values.isfinite().all()


def test_a_steps_masks_are_drawn_once_and_kept():
    replay = numbered_replay(1000, heads=10, mask_prob=0.4)
    restored = numbered_replay(0, heads=10, mask_prob=0.4)
    restored.load_state_dict(as_loaded(replay))
    masks = {}
    for sampled in (replay, restored):
        for number, mask in zip(*draw(sampled, 3000), strict=True):
            assert masks.setdefault(number, mask.tolist()) == mask.tolist()
    table = np.array(list(masks.values()))
    assert table.mean(axis=0) == pytest.approx([0.4] * 10, abs=0.05)
    assert np.corrcoef(table.T) == pytest.approx(np.eye(10), abs=0.12)
