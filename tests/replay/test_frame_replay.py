import random
from collections import Counter

import numpy as np
import pytest
import torch

from retro_dqn.replay.frame_replay import Batch, FrameReplay
from tests.support import as_loaded, replay_frames

DISCOUNT = 0.9


def frame_of(number, channels):
    """Every frame differs from all others, and says its number."""
    frame = np.zeros((channels, 2, 3), np.uint8)
    frame[:, 0, :2] = divmod(number, 256)
    frame[:, 1, 2] = np.arange(channels)
    return frame


def number_of(stack):
    return int(stack[0, 0, -1]) * 256 + int(stack[0, 1, -1])


def sample(replay, count):
    return Batch(*(part.cpu().numpy() for part in replay.sample(count)))


class NaiveReplay:
    """Keeps every whole stack of every episode, and walks forward for each return."""

    def __init__(self, depth, n_step):
        self.depth, self.n_step = depth, n_step
        self.running, self.by_frame = {}, {}

    def begin_episode(self, worker, frame, earlier):
        stack = [*earlier, frame] if earlier else [frame] * self.depth
        self.running[worker] = {"stacks": [stack], "steps": []}

    def add(self, worker, action, reward, terminal, frame):
        episode = self.running[worker]
        stack = episode["stacks"][-1]
        self.by_frame[number_of(stack[-1].transpose(1, 2, 0))] = episode, len(episode["steps"])
        episode["steps"].append((action, reward, terminal))
        episode["stacks"].append([*stack[1:], frame])

    def terminate_earlier(self, worker, count):
        steps = self.running[worker]["steps"]
        first = max(len(steps) - 1 - count, self.running[worker].get("open", 0))
        steps[first] = (steps[first][0], sum(step[1] for step in steps[first:]), True)
        steps[first + 1 :] = [None] * (len(steps) - first - 1)
        self.running[worker]["open"] = len(steps)

    def transition(self, number):
        episode, start = self.by_frame[number]
        total, discount, end = 0.0, 1.0, start
        for _, reward, terminal in episode["steps"][start : start + self.n_step]:
            total, discount, end = total + discount * reward, discount * DISCOUNT, end + 1
            if terminal:
                discount = 0.0
                break
        stacks = [np.concatenate(episode["stacks"][at]).transpose(1, 2, 0) for at in (start, end)]
        return np.array(stacks), episode["steps"][start][0], total, discount


@pytest.mark.parametrize("seed", range(40))
@torch.inference_mode()
def test_samples_equal_a_naive_twins(seed):
    rng = random.Random(seed)
    workers, depth, n_step, channels = (rng.randint(1, most) for most in (4, 4, 6, 3))
    capacity, end_chance = rng.choice([30, 100, 5000]), rng.choice([0.02, 0.2, 0.9])
    layout = (workers, (channels, 2, 3), depth, n_step, DISCOUNT, seed)
    exponents = [None, 0.5] if seed % 2 else [None]
    replay = FrameReplay(capacity, *layout, priority_exponent=exponents[-1])
    naive = NaiveReplay(depth, n_step)
    frames = (frame_of(number, channels) for number in range(60_000))

    def begin(starting):
        """All at once, and some in mid-game."""
        midgame = [worker for worker in starting if rng.random() < 0.4]
        earlier = {worker: [next(frames) for _ in range(depth - 1)] for worker in midgame}
        first_frames = [next(frames) for _ in starting]
        replay.begin_episodes(starting, first_frames, earlier)
        for worker, frame in zip(starting, first_frames, strict=True):
            naive.begin_episode(worker, frame, earlier.get(worker))

    begin(range(workers))
    compared = 0
    for _ in range(220):
        moving = sorted(rng.sample(range(workers), rng.randint(1, workers)))
        # A terminal step that ends no episode is a lost life; the reverse is a truncation.
        steps = [
            (rng.randrange(8), rng.uniform(-1, 1), rng.random() < 0.15, next(frames))
            for _ in moving
        ]
        replay.add(np.array(moving), *map(np.array, zip(*steps, strict=True)))
        for worker, step in zip(moving, steps, strict=True):
            naive.add(worker, *step)
            if seed % 3 == 0 and step[2]:
                for each in (replay, naive):
                    each.terminate_earlier(worker, n_step)
        begin([worker for worker in moving if rng.random() < end_chance])
        if rng.random() < 0.03:  # a resume, perhaps with another capacity
            saved, capacity = replay, rng.choice([30, 100, 5000])
            replay = FrameReplay(capacity, *layout, priority_exponent=rng.choice(exponents))
            replay.load_state_dict(as_loaded(saved))
            begin(range(workers))
        if not replay.can_sample or rng.random() < 0.2:  # changes may pile up on the host
            continue
        batch = sample(replay, 6)
        replay.priorities.revise(torch.tensor([rng.expovariate(1) for _ in range(6)]))
        for row in range(6):
            stacks, action, total, discount = naive.transition(number_of(batch.stacks[0, row]))
            assert np.array_equal(batch.stacks[:, row], stacks)
            assert batch.actions[row] == action
            assert abs(batch.returns[row] - total) <= 1e-5
            assert abs(batch.discounts[row] - discount) <= 1e-5
            compared += 1
    assert compared > 500


@pytest.mark.parametrize(
    ("learner", "devices"),
    [
        *(("cpu", ["cpu"] * count) for count in (2, 3, 8)),
        *(
            pytest.param("cuda", devices, marks=pytest.mark.cuda)
            for devices in (["cuda"], ["cpu"], ["cuda", "cpu", "cuda"])
        ),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_a_sharded_replay_samples_as_the_plain_one(learner, devices, channels):
    rng, shape = np.random.default_rng(0), (channels, 7, 5)
    places = (torch.device(learner), [*map(torch.device, devices)])
    plain, sharded = (FrameReplay(60, 2, shape, 3, 2, DISCOUNT, 0, *p) for p in ((), places))
    for turn in range(100):
        frames = rng.integers(256, size=(3, *shape), dtype=np.uint8)
        step = (np.arange(2), rng.integers(8, size=2), rng.random(2), rng.random(2) < 0.1)
        for replay in (plain, sharded):
            for worker in {0: [0, 1], 40: [1]}.get(turn % 50, []):
                replay.begin_episodes([worker], [frames[2]])
            replay.add(*step, frames[:2])
        if plain.can_sample:
            assert all(map(np.array_equal, sample(plain, 9), sample(sharded, 9)))
    assert replay_frames(plain) == replay_frames(sharded)
    assert sharded.sample(1).stacks.device.type == learner


def test_a_stack_may_have_more_channels_than_opencv_merges():
    frames = np.random.default_rng(0).integers(256, size=(2, 48, 2, 3), dtype=np.uint8)
    replay = FrameReplay(20, 1, frames.shape[1:], 4, 1, DISCOUNT, seed=0)
    replay.begin_episodes([0], frames[:1])
    replay.add(*(np.array([part]) for part in (0, 0, 0, False, frames[1])))
    after = np.concatenate(frames[[0, 0, 0, 1]]).transpose(1, 2, 0)
    assert np.array_equal(sample(replay, 1).stacks[1, 0], after)


def two_episodes(first_is_terminal):
    """Frames 0 to 2 with rewards 1 and 10, then frames from 100 with rewards of 1000."""
    replay = FrameReplay(100, 1, (1, 2, 3), 3, 3, 0.5, seed=0)

    def add(number, reward, terminal):
        step = (0, 0, reward, terminal, frame_of(number, 1))
        replay.add(*(np.array([part]) for part in step))

    replay.begin_episodes([0], [frame_of(0, 1)])
    add(1, 1, False)
    add(2, 10, first_is_terminal)
    replay.begin_episodes([0], [frame_of(100, 1)])
    for number in range(101, 110):
        add(number, 1000, False)
    batch = sample(replay, 300)
    return {
        number_of(before): (before[0, 1].tolist(), after[0, 1].tolist(), total, discount)
        for before, after, total, discount in zip(*batch.stacks, *batch[2:4], strict=True)
    }


def test_a_terminated_episode_counts_its_last_reward_and_is_not_bootstrapped():
    samples = two_episodes(first_is_terminal=True)
    assert samples[0][2:] == (1 + 0.5 * 10, 0)
    assert samples[1][2:] == (10, 0)


def test_a_truncated_episode_bootstraps_from_its_own_final_frame():
    samples = two_episodes(first_is_terminal=False)
    assert samples[0][1:] == ([0, 1, 2], 1 + 0.5 * 10, 0.25)
    assert samples[1][1:] == ([0, 1, 2], 10, 0.5)
    assert 2 not in samples


def test_no_stack_reaches_into_the_episode_before():
    samples = two_episodes(first_is_terminal=False)
    assert [samples[n][0] for n in (100, 101, 102)] == [[100] * 3, [100, 100, 101], [100, 101, 102]]


def test_sampling_is_uniform_over_the_newest_steps_of_unequal_workers():
    replay = FrameReplay(80, 2, (1, 2, 3), 1, 1, DISCOUNT, seed=0)
    for worker, numbers in enumerate([range(100), range(200, 211)]):
        replay.begin_episodes([worker], [frame_of(numbers[0], 1)])
        for number in numbers[1:]:
            replay.add(*(np.array([part]) for part in (worker, 0, 0, False, frame_of(number, 1))))
    counts = Counter(map(number_of, sample(replay, 49_000).stacks[0]))
    assert sorted(counts) == [*range(60, 99), *range(200, 210)]
    assert min(counts.values()) > 850 and max(counts.values()) < 1150
