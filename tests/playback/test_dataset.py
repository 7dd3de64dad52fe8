import json
from pathlib import Path

import av
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import retro_dqn
from retro_dqn.playback import dataset
from retro_dqn.system.opencv import cv2
from tests.support import FIXTURES, QUICK, ROOT
from tests.survival.runs import RUN, same_weights

SHORT = ("--out", "data", "--episodes", 2, "--set", "env.max_steps=60", "--json")


def frames_of(folder):
    return [cv2.imread(str(path))[..., ::-1] for path in sorted(folder.glob("*.png"))]


def test_the_stored_actions_replay_to_the_stored_frames(cli):
    report = cli("dataset", *SHORT).json
    about, seen = json.loads(Path("data/dataset.json").read_text()), []
    assert (about["version"], about["epsilon"], report["steps"]) == (1, 0.3, 120)
    for episode, total in zip(about["episodes"], report["returns"], strict=True):
        folder = Path("data", episode["folder"])
        frames, steps = frames_of(folder), np.load(folder / "steps.npz")
        seen += frames
        assert steps["rewards"].sum() == episode["return"] == total
        with retro_dqn.make_env(
            about["game"], settings={"env": about["env"]}, render_mode="rgb_array"
        ) as env:
            env.reset(seed=episode["seed"])
            assert np.array_equal(env.render(), frames[0])
            columns = (steps[name] for name in ("actions", "rewards", "terminated", "truncated"))
            for frame, action, *outcome in zip(frames[1:], *columns, strict=True):
                assert list(env.step(action)[1:4]) == outcome
                assert np.array_equal(env.render(), frame)
    assert seen[0].shape == (160, 240, 3) and sum(report["returns"]) > 0
    assert np.allclose(np.load("data/mean.npy"), np.mean(seen, axis=0), atol=1e-3)
    assert "not empty" in cli("dataset", *SHORT).err

    example = (ROOT / "docs/runs.md").read_text().split("```python\n")[1].split("```")[0]
    exec(example, names := {})
    assert len(names["Steps"]("data")) == 120 and names["before"].shape == (32, 3, 160, 240)


def test_a_dataset_is_still_written_as_version_1_was(cli):
    stored = FIXTURES / "formats/v1/dataset"
    options = ("--set", "env.max_steps=2", "--set", "env.size=[8, 8]", "--out", "data")
    cli("dataset", "--policy", "random", "--seed", 1, "--episodes", 1, *options)
    then, now = (json.loads((root / "dataset.json").read_text()) for root in (stored, Path("data")))
    assert then.pop("env").items() <= now["env"].items() and then.items() <= now.items()
    then, now = stored / "episode_000000", Path("data/episode_000000")
    assert len(frames_of(now)) == 3 and np.array_equal(frames_of(then), frames_of(now))
    np.testing.assert_equal(*(dict(np.load(folder / "steps.npz")) for folder in (then, now)))


def test_a_dataset_is_the_same_on_any_number_of_workers(cli):
    options = ("--policy", "random", "--seed", 1, "--episodes", 5, "--set", "env.max_steps=12")
    for workers in (1, 3):
        cli("dataset", *options, "--set", f"env.workers={workers}", "--out", workers)
    alone, shared = (
        {path.relative_to(root): path.read_bytes() for path in Path(root).rglob("*.*")}
        for root in "13"
    )
    assert alone == shared and len(alone) == 5 * (13 + 1) + 3


def test_an_interrupted_dataset_keeps_its_whole_episodes(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(dataset.log, "info", interrupt)  # as the first episode is announced
    assert cli("dataset", "--policy", "random", *SHORT).status == 130
    assert len(json.loads(Path("data/dataset.json").read_text())["episodes"]) == 1
    assert [path.name for path in Path("data").iterdir() if path.is_dir()] == ["episode_000000"]


def test_each_evaluation_can_leave_a_video_and_changes_nothing_by_it(quick_run):
    settings = QUICK | {"evaluation.every_steps": 300, "evaluation.video_seconds": 1}
    retro_dqn.train(steps=601, seed=3, device="cpu", settings=settings, run_dir=RUN)
    videos = sorted(RUN.glob("videos/*.mp4"))
    shown = EventAccumulator(str(RUN)).Reload().Images("TestPerformance/video")
    assert [int(path.stem) for path in videos] == [image.step for image in shown] == [300, 600, 601]
    assert shown[0].encoded_image_string.startswith(b"GIF")
    with av.open(videos[0]) as video:
        assert len(list(video.decode(video=0))) == pytest.approx(60, abs=1)
    assert same_weights(RUN, quick_run.run_dir)
