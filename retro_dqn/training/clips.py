"""A short video of an evaluation, for the run's folder and for TensorBoard."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice, zip_longest

from retro_dqn.envs.spec import Spec
from retro_dqn.records.steps import StepView
from retro_dqn.runs.folder import RunFolder
from retro_dqn.runs.gif import GifWriter
from retro_dqn.runs.metrics import Metrics
from retro_dqn.runs.video import Mp4Writer
from retro_dqn.system.atomic import replacing, writing
from retro_dqn.system.opencv import enlarged
from retro_dqn.training.filming import Viewer

_TAG = "TestPerformance/video"


@contextmanager
def filming(
    spec: Spec, seconds: float, run: RunFolder, metrics: Metrics, step: int
) -> Iterator[Viewer]:
    """A viewer that films the first `seconds` of the first episode that it is given."""
    shape, rate = spec.screen_shape, spec.frames_per_second
    gif = io.BytesIO()
    frames_left, has_filmed = max(round(seconds * rate), 1), False

    def film(view: StepView) -> None:
        nonlocal frames_left, has_filmed
        for screen, sound in islice(zip_longest(view.screens, view.sounds), frames_left):
            for_folder.add(enlarged(screen, (2 * shape[1], 2 * shape[0])), sound)
            for_board.add(enlarged(screen, (shape[1], shape[0])))
        frames_left = 0 if view.episode else max(frames_left - len(view.screens), 0)
        has_filmed = True

    with writing(run.videos), tempfile.TemporaryFile() as mp4:
        with (
            closing(Mp4Writer(mp4, rate, spec.sound_rate, spec.pixel_ratio)) as for_folder,
            closing(GifWriter(gif, rate, False)) as for_board,
        ):
            yield film
        if has_filmed:
            run.follow()
            mp4.seek(0)
            with replacing(run.videos / f"{step:013}.mp4") as file:
                shutil.copyfileobj(mp4, file)
            metrics.animation(step, _TAG, gif.getvalue(), shape)
