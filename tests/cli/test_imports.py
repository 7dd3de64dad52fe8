"""What a command needs installed."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support import COMMAND, QUICK_SETS, ROOT

DEVELOPMENT = ("selenium", "ray", "ale_py", "stable_baselines3", "onnx", "onnxruntime", "xdist")


def run_without(packages, command, **options):
    """In each process that the command starts, too."""
    Path("site").mkdir(exist_ok=True)
    Path("site/sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({packages}))"
    )
    env = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_run_and_its_report_need_no_window_library():
    run_without(("pygame",), [*COMMAND, "train", "--steps", "20", "--run-dir", "run", *QUICK_SETS])
    assert Path("run/report.html").exists()


def test_training_begins_with_no_library_for_windows_videos_or_reports():
    modules = "retro_dqn.tools.training, retro_dqn.training.trainer, retro_dqn.playback.show"
    libraries = ("pygame", "av", "matplotlib", "plotly", "jinja2")
    script = f"import retro_dqn.playback.progress, {modules}; print('imported')"
    assert "imported" in run_without(libraries, [sys.executable, "-c", script])


def test_make_gpu_needs_only_the_product_and_pytest():
    recipe = ["make", "--dry-run", "--no-print-directory", "gpu", f"GPU_PYTHON={sys.executable}"]
    lines = subprocess.check_output(recipe, cwd=ROOT, text=True).splitlines()
    (tests,) = (shlex.split(line) for line in lines if "pytest" in line)
    collected = run_without(DEVELOPMENT, [*tests, "--collect-only", "-q"], cwd=ROOT)
    assert collected.count("::") >= 36
    run_without(DEVELOPMENT, [sys.executable, "-c", "import benchmarks.__main__"], cwd=ROOT)
