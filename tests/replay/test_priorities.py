import numpy as np
import pytest

from retro_dqn.replay.frame_replay import FrameReplay
from retro_dqn.replay.sum_tree import SumTree
from tests.support import as_loaded


@pytest.mark.parametrize("slots", [1, 16, 17, 300, 5000])
def test_the_tree_finds_what_a_running_sum_does(slots):
    rng, tree, weights = np.random.default_rng(slots), SumTree(slots), np.zeros(slots)
    for _ in range(20):
        changed = np.unique(rng.integers(slots, size=8))
        tree[changed] = weights[changed] = rng.random(len(changed)) * (rng.random() < 0.8)
        if weights.any():
            fractions = np.append(rng.random(50), 0)
            expected = np.searchsorted(weights.cumsum(), fractions * weights.sum(), side="right")
            assert tree.find(fractions).tolist() == expected.tolist()
            assert weights[tree.find(np.ones(1))] > 0


def numbered_replay(steps, **options):
    """Of vectors that hold their own step's number."""
    replay = FrameReplay(5000, 1, (1,), 1, 1, 0.9, seed=0, **options)
    replay.begin_episode(0, np.zeros(1))
    for number in range(1, steps + 1):
        replay.add(*(np.array([part]) for part in (0, 0, 0, False, [number])))
    return replay


def draw(replay, count, importance=1):
    batch = replay.sample(count, importance)
    return batch.stacks[0, :, 0].long().numpy(), batch.weights.numpy()


def test_frequencies_follow_the_errors_and_the_weights_undo_them():
    replay = numbered_replay(4, priority_exponent=0.5)
    replay.priorities.revise(np.array([1.0, 4, 9, 16])[draw(replay, 4)[0]])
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
    replay.priorities.revise(np.array([5.0, 0, 1])[draw(replay, 3)[0]])
    replay.add(*(np.array([part]) for part in (0, 0, 0, False, [4])))
    assert replay.priorities.tree[np.arange(5)].tolist() == [5, 1e-6, 1, 5, 0]
    replay.priorities.revise(np.full(3, np.nan))
    assert np.isfinite(replay.priorities.tree.total)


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
