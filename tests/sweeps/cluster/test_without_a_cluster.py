import socket
import sys
from pathlib import Path

import pytest

needs_ray = pytest.mark.skipif(sys.version_info < (3, 11), reason="our Ray needs Python 3.11")


def test_without_ray_sweep_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    result = cli("sweep", "any.yaml")
    assert result.status == 1 and 'pip install ".[cluster]"' in result.err


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("127.0.0.1:{}", "no Ray answers"),
        ("ray://127.0.0.1:{}", "HOST:PORT"),
        ("head", "HOST:PORT"),
    ],
)
@needs_ray
def test_a_wrong_address_is_refused_at_once(cli, address, words):
    Path("mine.yaml").write_text("seeds: [1]")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = cli("sweep", "mine.yaml", "--address", address.format(deaf.getsockname()[1]))
    assert result.status == 1 and words in result.err
