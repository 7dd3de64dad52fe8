"""Where the package's own data and its dependencies' data live."""

from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the data inside the package; a checkout keeps it beside it.
_DATA = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

PRESETS = _DATA / "configs"
INTEGRATIONS = _DATA / "integrations"
MODELS = _DATA / "models"
RUNS = Path("runs")

DEFAULT_GAME = "CryptWarden-GbAdvance"


def package_folder(name: str) -> Path | None:
    """The folder of an installed package, found without importing it."""
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def stable_retro_folder() -> Path:
    folder = package_folder("stable_retro")
    assert folder, "stable-retro is a required dependency"
    return folder
