"""Start a Ray that stays off the network, or join a cluster.

Ray reads its settings when it is first imported, so nothing here imports it before they are set.
"""

import logging
import os
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from retro_dqn.errors import UserError
from retro_dqn.sweeps.cluster.watchdog import watchdog
from retro_dqn.system.machine import usable_cores

_OBJECT_STORE_BYTES = 256 << 20  # it holds only the games and configs
_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the newer output has no silent level
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}
_JOIN = "Run the sweep on a node of the cluster, or join it: ray start --address=HOST:PORT"


def require_ray() -> None:
    if not all(map(find_spec, ("ray", "pandas", "pyarrow"))):
        raise UserError(
            "sweep needs Ray Tune, and so Python 3.11 or later. In retro-dqn's folder, run: "
            'pip install ".[cluster]"'
        )


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def private_settings(home: Path) -> dict[str, str]:
    """The environment of a Ray that listens on loopback alone, and contacts nothing."""
    # Without this file in its home, a head asks three clouds' metadata services where it is.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return _QUIET | {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(home),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, loopback on Linux too
        "RAY_AUTH_MODE": "token",  # the machine's other users can reach loopback
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def _session(address: str, **options: object) -> Iterator[None]:
    import ray

    try:
        try:
            ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            reason = str(error).strip().rstrip(".")
            if address == "local":
                raise UserError(f"Ray could not start: {reason}.") from None
            raise UserError(f"--address {address}: {reason}. {_JOIN}") from None
        yield
    finally:
        ray.shutdown()


@contextmanager
def local_ray() -> Iterator[None]:
    assert "ray" not in sys.modules, "it would have read its settings already"
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        watchdog(home),
        _environment(private_settings(Path(home))),
        _session(
            "local",
            num_cpus=usable_cores(),
            resources={"TPU": 0},  # on finding one, Ray asks a metadata service about it
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
        ),
    ):
        yield


def _require_answer(address: str) -> None:
    """Ray itself would retry for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if "://" in address or not host or not port:
        raise UserError(f"--address {address}: should be the head's HOST:PORT, or auto. {_JOIN}")
    try:
        socket.create_connection((host, port), timeout=10).close()
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"--address {address}: no Ray answers there ({error}). Give the address that "
            "'ray start --head' printed."
        ) from None


@contextmanager
def cluster(address: str) -> Iterator[None]:
    if address != "auto":
        _require_answer(address)
    with _environment(_QUIET), _session(address):
        yield
