"""What MP4s and GIFs hold, and the sound of the window."""

import io
import json
import time
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest

from retro_dqn.playback.speaker import Speaker
from retro_dqn.playback.video import recording_video
from retro_dqn.records.steps import StepView
from retro_dqn.runs.gif import GifWriter
from retro_dqn.runs.video import Mp4Writer
from tests.support import game_copy, spec_of, state_with_boss_health

GBA_RATE = 59.7275
MARKED = (248, 208, 80)


def frames(file):
    with av.open(file) as video:
        return list(video.decode(video=0))


def rgb(frame):
    return frame.to_ndarray(format="rgb24").astype(np.int16)


def sound(file):
    """The left channel, at 48 kHz."""
    with av.open(file) as video:
        return np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=0)])


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("clips/a.GIF", "gif")])
def test_a_video_shows_the_game_at_its_true_speed_and_runs_on(cli, name, codec):
    result = cli("play", "--video", name, "--set", "env.max_steps=60", "--scale", 2, "--json")
    assert result.json["files"] == [name]
    with av.open(name) as video:
        assert video.streams.video[0].codec.name == codec
    first, *_, last = frames(name)
    assert last.time == pytest.approx(240 / GBA_RATE + 3, abs=0.06)
    first, last = rgb(first), rgb(last)
    assert first.shape == (320, 480, 3) and np.abs(first - last).max() > 100
    assert first[16, 40] == pytest.approx([232, 64, 64], abs=16)  # the hero's health bar


def test_a_video_of_another_kind_is_refused(cli):
    assert ".mp4 or .gif" in cli("play", "--video", "a.avi").err


def test_a_real_games_sound_lasts_as_long_as_its_picture_and_filming_changes_no_score(cli):
    play = ("play", "--game", "Airstriker-Genesis", "--set", "env.max_steps=120", "--seed", 1)
    plain, filmed = (
        cli(*play, *more, "--json").json for more in ((), ("--video", "a.mp4", "--scale", 1))
    )
    assert plain["returns"] == filmed["returns"] != [0] and plain["lengths"] == filmed["lengths"]
    samples = sound("a.mp4")
    assert np.abs(samples).max() > 0.02
    assert len(samples) / 48_000 == pytest.approx(len(frames("a.mp4")) / 59.92, abs=0.05)


def test_a_beep_sounds_with_its_flash_though_the_sound_comes_in_bursts():
    file = Path("a.mp4").open("w+b")  # noqa: SIM115
    writer, due = Mp4Writer(file, GBA_RATE, 32768), 0
    for frame in range(1200):
        count = (int((frame + 1) * 32768 / GBA_RATE) - due) // 1024 * 1024
        tone = 9000 * np.sin(np.arange(due, due + count) / 9) * (frame >= 1100)
        writer.add(
            np.full((15, 15, 3), 255 * (frame >= 1100), np.uint8),
            np.repeat(tone.astype(np.int16)[:, None], 2, 1),
        )
        due += count
    writer.close()
    file.close()
    flash = np.argmax([frame.to_ndarray()[0, 0] > 128 for frame in frames("a.mp4")])
    beep = np.argmax(np.abs(sound("a.mp4")) > 0.1)
    assert flash == 1100 and beep / 48_000 == pytest.approx(flash / GBA_RATE, abs=0.04)


def test_a_gif_that_scrolls_is_shrunk_to_its_budget():
    rng = np.random.default_rng(0)
    scenery = rng.integers(0, 256, (16, 3), np.uint8)[rng.integers(0, 16, (50, 400))]
    scenery = scenery.repeat(4, axis=0).repeat(4, axis=1)
    writer = GifWriter(file := io.BytesIO(), 25, may_halve=True)
    for frame in range(250):
        writer.add(scenery[:, 4 * frame : 4 * frame + 300])
    writer.close()
    with av.open(io.BytesIO(file.getvalue())) as video:
        assert video.duration / 1e6 == pytest.approx(10, abs=0.2)
    assert len(file.getvalue()) < 2e6 / 3
    assert np.array_equal(rgb(frames(io.BytesIO(file.getvalue()))[0]), scenery[::2, :300:2])


def test_the_best_of_several_is_filmed_with_its_pad_and_its_win(cli):
    game = game_copy(Path("g"), {"Fight.state": state_with_boss_health(24)})
    play = ("play", "--game", game, "--seed", 2, "--epsilon", 0.2, "--json")
    model = Path(__file__).parents[2] / "models/CryptWarden-GbAdvance.safetensors"
    result = cli(*play, model, "--best-of", 4, "--overlay", "--video", "a.mp4", "--scale", 2)
    lengths, hits, shown = (result.json[key] for key in ("lengths", "hits_taken", "shown"))
    assert len(set(lengths)) > 1 and "best of 4" in result.err
    assert (hits[shown], lengths[shown]) == min(zip(hits, lengths, strict=True))
    film = frames("a.mp4")
    first, last = rgb(film[0]), rgb(film[-1])
    assert len(film) == pytest.approx(4 * lengths[shown] + 180, abs=4)
    assert first.shape == (340, 670, 3) and first[320:].max() > 150  # the caption
    pads = np.array([frame.to_ndarray(format="rgb24")[40:110, 480:].copy() for frame in film])
    pressed = (np.abs(pads - np.int16(MARKED)) < 40).all(axis=3).sum(axis=(1, 2))
    assert max(pressed) > 200 and max(pressed[-180:]) == 0
    assert np.abs(last[60:140, 60:420] - first[60:140, 60:420]).mean() > 15  # the banner


def test_a_run_is_filmed_from_random_play_to_its_best(cli, quick_run):
    kept = sorted((quick_run.run_dir / "evaluations").glob("*.json"))
    assert len(kept) == 3 and max(path.stat().st_size for path in kept) < 20_000
    report = cli("report", quick_run.run_dir, "--video", "a.gif", "--json").json
    first, *between, last = report["chapters"]
    assert first == "Random play" and last.startswith("Best, at ")
    steps = [f"{json.loads(path.read_text())['step']:,} steps" for path in kept]
    assert [caption.split(", ")[0] for caption in between] == steps[: len(between)]
    # Each is 40 steps and a second more, and the last runs on for three.
    seconds = len(report["chapters"]) * (160 / GBA_RATE + 1) + 2
    assert len(frames("a.gif")) / 25 == pytest.approx(seconds, abs=0.3)


def test_the_window_plays_what_it_is_given(monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", "heard.raw")
    ramp, speaker = np.arange(1, 4001, dtype=np.int16)[:, None].repeat(2, 1), Speaker(32768)
    for part in np.split(ramp, 4):
        speaker.play([part])
    for _ in range(600):
        speaker.play([])
        time.sleep(0.05)
        if 4000 in (heard := np.fromfile("heard.raw", np.int16)[::2]):
            break
    speaker.close()
    assert heard[heard != 0].tolist() == ramp[:, 0].tolist()


def test_an_mp4_has_its_index_first_and_says_its_colours():
    with Path("a.mp4").open("w+b") as file, closing(Mp4Writer(file, 60)) as writer:
        writer.add(np.full((32, 32, 3), (30, 200, 60), np.uint8))
    content = Path("a.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open("a.mp4") as video:
        frame, codec = next(video.decode(video=0)), video.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (
            1,
        ) * 4
    luma = 16 + 219 / 255 * (0.2126 * 30 + 0.7152 * 200 + 0.0722 * 60)  # BT.709's
    assert frame.to_ndarray()[0, 0] == pytest.approx(luma, abs=2)


@pytest.mark.parametrize("overlay", [False, True])
def test_an_mp4_has_the_shape_of_the_consoles_screen(overlay):
    spec = spec_of("Pong-Atari2600")
    with recording_video(Path("a.mp4"), spec, 2, overlay) as film:
        film(StepView([np.full(spec.screen_shape, 255, np.uint8)], 0, np.zeros(3), 0, None))
    with av.open("a.mp4") as video:
        pixel = video.streams.video[0].sample_aspect_ratio or 1
    top_row = rgb(frames("a.mp4")[0])[0, :, 0]
    assert (top_row > 200).sum() * pixel / 420 == pytest.approx(4 / 3, abs=0.01)
    assert (pixel == 1) == overlay
