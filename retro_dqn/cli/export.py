from pathlib import Path
from typing import Annotated

from typer import Option

from retro_dqn.cli import options
from retro_dqn.cli.output import Outcome


def export(
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.")],
    model: options.Model = None,
    game: options.Game = None,
    hooks: options.HooksFile = None,
) -> Outcome:
    """Write a model as ONNX, from frames to action values."""
    from retro_dqn.config.hooks import NO_HOOKS, read_hooks
    from retro_dqn.playback.onnx_export import export_onnx
    from retro_dqn.runs.folder import find_weights
    from retro_dqn.setup.request import Request
    from retro_dqn.setup.rom_folders import with_known_folder

    path = find_weights(model, with_known_folder(Request(game)).game_name())
    print(f"Model: {path}")
    report = export_onnx(path, out, read_hooks(hooks.expanduser()) if hooks else NO_HOOKS)
    inputs = " and ".join(f"{name} {shape}" for name, shape in report["inputs"].items())
    print(
        f"Wrote {out}, from {inputs} to values for {', '.join(report['metadata']['action_names'])}."
    )
    return Outcome({"model": str(path), "file": str(out)} | report)
