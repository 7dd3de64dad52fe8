"""What a command needs installed."""

import shlex
import subprocess
import sys

from tests.support import ROOT, without_packages

DEVELOPMENT = ("selenium", "ray", "ale_py", "stable_baselines3", "onnx", "onnxruntime", "xdist")


def run_without(packages, command, **options):
    """In each process that the command starts, too."""
    env = without_packages(*packages) | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_training_begins_with_no_library_for_windows_videos_or_reports():
    modules = "retro_dqn.tools.training, retro_dqn.training.trainer, retro_dqn.playback.show"
    libraries = ("pygame", "av", "matplotlib", "plotly", "jinja2")
    script = f"import retro_dqn.playback.progress, {modules}; print('imported')"
    assert "imported" in run_without(libraries, [sys.executable, "-c", script])


def test_make_gpu_needs_only_the_product_and_pytest():
    recipe = ["make", "--dry-run", "--no-print-directory", "gpu", f"GPU_PYTHON={sys.executable}"]
    lines = subprocess.check_output(recipe, cwd=ROOT, text=True).splitlines()
    (tests,) = (shlex.split(line) for line in lines if "pytest" in line)
    # As a plugin, the benchmarks' command is imported by the same process.
    options = "--collect-only", "-q", "-p", "benchmarks.__main__"
    collected = run_without(DEVELOPMENT, [*tests, *options], cwd=ROOT)
    assert collected.count("::") >= 36
