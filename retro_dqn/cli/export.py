from pathlib import Path
from typing import Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome
from retro_dqn.config.hooks import read_hooks


def export(
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    model: options.Model = None,
    game: options.Game = None,
    hooks: options.HooksFile = None,
) -> Outcome:
    """Write a model as ONNX, from frames to action values."""
    from retro_dqn.playback.onnx_export import export_onnx
    from retro_dqn.runs.folder import find_weights
    from retro_dqn.setup.arguments import make_request
    from retro_dqn.setup.choose.by_name import game_name

    path = find_weights(model, game_name(make_request(game)))
    print(f"Model: {path}")
    report = export_onnx(path, out, read_hooks(hooks))
    inputs = " and ".join(f"{name} {shape}" for name, shape in report["inputs"].items())
    print(
        f"Wrote {out}, from {inputs} to values for {', '.join(report['metadata']['action_names'])}."
    )
    return Outcome({"model": str(path), "file": str(out)} | report)
